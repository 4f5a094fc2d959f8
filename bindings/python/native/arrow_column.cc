#include "bindings/python/native/arrow_column.h"

#include <charconv>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

namespace winnow::python {
namespace {

// The interface fixes the order and the types of these three structures' fields.
struct ArrowType {
  const char* format;
  const char* name;
  const char* metadata;
  int64_t flags;
  int64_t child_count;
  ArrowType** children;
  ArrowType* dictionary;
  void (*release)(ArrowType*);
  void* producer;
};

struct ArrowChunk {
  int64_t length;
  int64_t null_count;
  int64_t offset;
  int64_t buffer_count;
  int64_t child_count;
  const void** buffers;
  ArrowChunk** children;
  ArrowChunk* dictionary;
  void (*release)(ArrowChunk*);
  void* producer;
};

struct ArrowChunks {
  int (*get_type)(ArrowChunks*, ArrowType*);
  int (*get_next)(ArrowChunks*, ArrowChunk*);
  const char* (*get_error)(ArrowChunks*);
  void (*release)(ArrowChunks*);
  void* producer;
};

// One that is released, if it has been filled, when its last share goes.
template <typename Part>
std::shared_ptr<Part> NewArrowPart() {
  struct Owned : Part {
    ~Owned() {
      if (this->release != nullptr) this->release(this);
    }
  };
  return std::make_shared<Owned>();
}

template <typename Part>
std::shared_ptr<Part> TakeFromCapsule(py::handle capsule, const char* name) {
  auto* const given = static_cast<Part*>(PyCapsule_GetPointer(capsule.ptr(), name));
  if (given == nullptr) throw py::error_already_set();
  if (given->release == nullptr) throw py::value_error("the Arrow column has been read already");
  std::shared_ptr<Part> taken = NewArrowPart<Part>();
  *taken = *given;
  given->release = nullptr;
  return taken;
}

// The metadata is a count of pairs, and then each name and value after its size.
bool IsUuidType(const ArrowType& type) {
  const char* next = type.metadata;
  const auto take_size = [&] { return NumberAt<int32_t>(std::exchange(next, next + 4), 0); };
  const auto take_text = [&] {
    const int32_t size = take_size();
    return std::string_view(std::exchange(next, next + size), size);
  };
  for (int32_t pairs = next == nullptr ? 0 : take_size(); pairs > 0; --pairs) {
    const std::string_view name = take_text();
    if (take_text() == "arrow.uuid" && name == "ARROW:extension:name") return true;
  }
  return false;
}

// Reads the rows of chunks of one type.
class ArrowReader {
 public:
  ArrowReader(const ArrowType& type, ViewList& items) : items_(items), format_(type.format) {
    constexpr std::string_view kIntegers = "cCsSiIlL";
    if (const size_t place = kIntegers.find(format_);
        format_.size() == 1 && place != format_.npos) {
      layout_ = type.dictionary != nullptr ? Layout::kDictionary : Layout::kIntegers;
      width_ = size_t{1} << (place / 2);
      is_signed_ = place % 2 == 0;
      if (type.dictionary != nullptr)
        inner_ = std::make_unique<ArrowReader>(*type.dictionary, items);
    } else if (format_ == "u" || format_ == "z") {
      layout_ = Layout::kShortOffsets;
    } else if (format_ == "U" || format_ == "Z") {
      layout_ = Layout::kLongOffsets;
    } else if (format_ == "vu" || format_ == "vz") {
      layout_ = Layout::kViews;
    } else if (format_.starts_with("w:")) {
      std::from_chars(format_.data() + 2, format_.data() + format_.size(), width_);
      layout_ = width_ == 16 && IsUuidType(type) ? Layout::kUuids : Layout::kFixedWidth;
    } else if (format_ == "+s") {
      if (type.child_count != 1) {
        throw py::type_error("expected one column, not a table of " +
                             std::to_string(type.child_count));
      }
      layout_ = Layout::kTable;
      inner_ = std::make_unique<ArrowReader>(*type.children[0], items);
    }
  }

  void ReadAll(const std::shared_ptr<ArrowChunk>& chunk) {
    items_.Keep(chunk);
    if (items_.views().empty()) items_.Reserve(chunk->length);
    for (int64_t row = 0; row < chunk->length; ++row) Read(*chunk, row);
  }

 private:
  enum class Layout {
    kOther,
    kShortOffsets,
    kLongOffsets,
    kViews,
    kFixedWidth,
    kUuids,
    kIntegers,
    kDictionary,
    kTable,
  };

  [[noreturn]] void Refuse(const std::string& what) const {
    throw py::type_error(RowRefusal(items_.views().size(), what));
  }

  void Read(const ArrowChunk& chunk, uint64_t row) {
    if (row >= static_cast<uint64_t>(chunk.length)) Refuse("outside its dictionary");
    const size_t at = row + chunk.offset;
    if (layout_ == Layout::kOther) RefuseType();
    if (chunk.null_count != 0 && chunk.buffers[0] != nullptr &&
        (NumberAt<uint8_t>(chunk.buffers[0], at / 8) >> (at % 8) & 1) == 0)
      Refuse("null");
    if (layout_ == Layout::kTable) return inner_->Read(*chunk.children[0], at);

    const auto* const values = static_cast<const char*>(chunk.buffers[1]);
    switch (layout_) {
      case Layout::kShortOffsets:
        return ReadBetweenOffsets<int32_t>(chunk, at);
      case Layout::kLongOffsets:
        return ReadBetweenOffsets<int64_t>(chunk, at);
      case Layout::kViews:
        return ReadView(chunk, values + 16 * at);
      case Layout::kFixedWidth:
        return items_.AddView({values + width_ * at, width_});
      case Layout::kUuids:
        return ReadUuid(values + width_ * at);
      default:
        return WithIntegerAt(values, at, width_, is_signed_, [&](auto number) {
          inner_ ? inner_->Read(*chunk.dictionary, number) : items_.AddDecimal(number);
        });
    }
  }

  [[noreturn]] void RefuseType() const {
    Refuse(format_ == "n"                                       ? "null"
           : format_ == "e" || format_ == "f" || format_ == "g" ? "a float"
           : format_ == "b"                                     ? "a bool"
                            : "of the Arrow type \"" + std::string(format_) + "\"");
  }

  template <typename Offset>
  void ReadBetweenOffsets(const ArrowChunk& chunk, size_t at) {
    const auto* const bytes = static_cast<const char*>(chunk.buffers[2]);
    items_.AddView({bytes + NumberAt<Offset>(chunk.buffers[1], at),
                    bytes + NumberAt<Offset>(chunk.buffers[1], at + 1)});
  }

  // A view is a size, and then either the bytes or their start, a buffer's number and an offset.
  void ReadView(const ArrowChunk& chunk, const char* view) {
    constexpr size_t kMostInlineBytes = 12;
    const size_t size = NumberAt<uint32_t>(view, 0);
    if (size <= kMostInlineBytes) return items_.AddView({view + 4, size});
    const auto* const bytes =
        static_cast<const char*>(chunk.buffers[2 + NumberAt<int32_t>(view, 2)]);
    items_.AddView({bytes + NumberAt<int32_t>(view, 3), size});
  }

  // As Python writes one.
  void ReadUuid(const char* bytes) {
    constexpr std::string_view kDigits = "0123456789abcdef";
    char text[] = "00000000-0000-0000-0000-000000000000";
    for (char* next = text; *next != '\0'; ++bytes) {
      if (*next == '-') ++next;
      *next++ = kDigits[static_cast<uint8_t>(*bytes) >> 4];
      *next++ = kDigits[*bytes & 15];
    }
    items_.AddCopy(text);
  }

  ViewList& items_;
  const std::string_view format_;
  Layout layout_ = Layout::kOther;
  size_t width_ = 0;
  bool is_signed_ = false;
  std::unique_ptr<ArrowReader> inner_;  // Of a dictionary's values, or of a table's column.
};

}  // namespace

void ReadArrowArray(py::handle schema_capsule, py::handle array_capsule, ViewList& items) {
  const auto type = TakeFromCapsule<ArrowType>(schema_capsule, "arrow_schema");
  const auto chunk = TakeFromCapsule<ArrowChunk>(array_capsule, "arrow_array");
  WithoutGil([&] { ArrowReader(*type, items).ReadAll(chunk); });
}

void ReadArrowStream(py::handle stream_capsule, ViewList& items) {
  const auto stream = TakeFromCapsule<ArrowChunks>(stream_capsule, "arrow_array_stream");
  const auto type = NewArrowPart<ArrowType>();
  const int error = WithoutGil([&] {
    if (const int failed = stream->get_type(stream.get(), type.get())) return failed;
    for (ArrowReader reader(*type, items);;) {
      const auto chunk = NewArrowPart<ArrowChunk>();
      const int failed = stream->get_next(stream.get(), chunk.get());
      if (failed != 0 || chunk->release == nullptr) return failed;
      reader.ReadAll(chunk);
    }
  });
  if (error == 0) return;
  const char* const reason = stream->get_error(stream.get());
  Raise(absl::InvalidArgumentError(
      "the Arrow stream failed: " +
      (reason != nullptr ? reason : std::generic_category().message(error))));
}

}  // namespace winnow::python
