#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <memory>
#include <span>

#include "absl/status/statusor.h"
#include "util/status.h"

namespace winnow::tools::bench {

// A zeroed array that is resident from the start, and leaves nothing behind in the heap. So the
// memory that dbbench itself holds is known exactly, and the rest is the engine's.
template <typename Element>
class MappedArray {
 public:
  static absl::StatusOr<MappedArray> Allocate(size_t count) {
    MappedArray array;
    if (count == 0) return array;
    const size_t bytes = count * sizeof(Element);
    void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    if (memory == MAP_FAILED) {
      return absl::ResourceExhaustedError(
          Cat("no room for ", bytes >> 20, " MiB of keys made in advance; lower --num or --reads"));
    }
    array.mapping_.reset(memory, [bytes](void* mapped) { munmap(mapped, bytes); });
    array.elements_ = {static_cast<Element*>(memory), count};
    return array;
  }

  std::span<Element> span() const { return elements_; }

 private:
  std::shared_ptr<void> mapping_;
  std::span<Element> elements_;
};

}  // namespace winnow::tools::bench
