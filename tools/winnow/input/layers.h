// The layers of a file that is compressed or archived. Each reads from the one below it.
#pragma once

#include <array>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/statusor.h"

struct archive;

namespace winnow::tools {

class Layer {
 public:
  virtual ~Layer() = default;

  // The next bytes, which last until the next call. Empty at the end.
  absl::StatusOr<std::string_view> Next() {
    return put_back.empty() ? Produce() : std::exchange(put_back, {});
  }

  std::string_view put_back;  // The end of the last bytes, for Next to give again.
  std::string entry_name;     // Of an archive's file, once Next has been called.

 protected:
  virtual absl::StatusOr<std::string_view> Produce() = 0;

  std::array<char, 64 << 10> buffer_;
};

struct Packing {
  // "rows.gz: the gzip file is cut short or damaged (`detail`)".
  absl::Status Damaged(std::string_view file, const char* detail) const;

  std::string_view name;
  std::string_view extension;
  size_t magic_offset;
  std::string_view magic;
  // Null for a format that the tool does not read. `below` and `file` must outlive the layer.
  std::unique_ptr<Layer> (*open)(Layer& below, const Packing&, std::string_view file) = nullptr;
  int (*enable)(archive*) = nullptr;  // For those that libarchive reads.
};

// The packing of a file that starts with these bytes, or null.
const Packing* PackingOf(std::string_view start);
// The one that a file's name promises, if `start` is too short to hold even its magic.
const Packing* PackingCutShort(std::string_view file, std::string_view start);

}  // namespace winnow::tools
