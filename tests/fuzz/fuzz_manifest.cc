// A manifest is either refused, or keeps the rules and survives being stored again.
#include <cstdlib>

#include "db/format/manifest.h"
#include "table/file_header.h"
#include "tests/fuzz/edit_bytes.h"
#include "util/hash.h"

namespace winnow {
namespace {

// Without the header and the checksum.
std::vector<std::string> ValidBodies() {
  const Manifest full = {1,
                         300,
                         5000,
                         77,
                         {{4, 1, 900}, {9, 2}},
                         {{{}, 8, 3, 400, {"", "z"}},
                          {Place::InMergedRun(0), 5, 4, 70000, {"a", "m"}},
                          {Place::InMergedRun(0), 200, 5, 90, {"m", "\xff"}}}};
  Manifest with_features = full;
  with_features.tables.push_back({{Standing::kQuarantined}, 7, 6, 500, {"b", "c"}});
  with_features.value_files = {{6, 7, 80000}, {9, 8, kFileHeaderBytes}};
  std::vector<std::string> bodies;
  for (const Manifest& manifest : {Manifest(), full, with_features}) {
    const std::string bytes = EncodeManifest(manifest);
    bodies.push_back(bytes.substr(kFileHeaderBytes, bytes.size() - kFileHeaderBytes - 8));
  }
  return bodies;
}

void ReadManifest(std::string_view bytes) {
  const absl::StatusOr<Manifest> manifest = ParseManifest(bytes);
  if (!manifest.ok()) return;
  if (ParseManifest(EncodeManifest(*manifest)).value() != *manifest) std::abort();
}

}  // namespace
}  // namespace winnow

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const std::vector<std::string> bodies = winnow::ValidBodies();
  const std::string_view input(reinterpret_cast<const char*>(data), size);
  const std::string body = winnow::test::EditedBytes(bodies, winnow::Decoder(input));
  for (const uint32_t version : {uint32_t{2}, winnow::kFormatVersion}) {
    std::string bytes =
        winnow::EncodeFileHeader(winnow::FileType::kManifest, {.store = 1}, version) + body;
    winnow::AppendFixed(bytes, winnow::Checksum(bytes));
    winnow::ReadManifest(bytes);
  }
  winnow::ReadManifest(input);
  return 0;
}
