#include "util/running_checksum.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "util/hash.h"

namespace winnow {

struct RunningChecksum::State {
  XXH3_state_t hash;
};

RunningChecksum::RunningChecksum() : state_(std::make_unique<State>()) { Restart(); }
RunningChecksum::~RunningChecksum() = default;

void RunningChecksum::Restart() { XXH3_64bits_reset(&state_->hash); }

void RunningChecksum::Add(std::string_view bytes) {
  XXH3_64bits_update(&state_->hash, bytes.data(), bytes.size());
}

uint64_t RunningChecksum::Value(uint64_t salt) const {
  return XXH3_64bits_digest(&state_->hash) ^ Mix(salt);
}

}  // namespace winnow
