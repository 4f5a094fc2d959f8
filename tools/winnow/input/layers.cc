#include "tools/winnow/input/layers.h"

#include <archive.h>
#include <archive_entry.h>
#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <new>

#include "tools/common/text.h"

namespace winnow::tools {
namespace {

using std::string_view_literals::operator""sv;

class Unpacker : public Layer {
 public:
  Unpacker(Layer& below, const Packing& packing, std::string_view file)
      : below_(below), packing_(packing), file_(file) {}

 protected:
  Layer& below_;
  const Packing& packing_;
  const std::string_view file_;
};

// libarchive skips gzip's checksums, and so would give a damaged file's garbage.
class Gzip final : public Unpacker {
 public:
  using Unpacker::Unpacker;
  ~Gzip() override { inflateEnd(&stream_); }

 private:
  absl::StatusOr<std::string_view> Produce() override {
    constexpr int kWindowBitsOfGzip = MAX_WBITS + 16;
    if (stream_.state == nullptr && inflateInit2(&stream_, kWindowBitsOfGzip) != Z_OK)
      throw std::bad_alloc();
    stream_.next_out = reinterpret_cast<Bytef*>(buffer_.data());
    for (stream_.avail_out = sizeof buffer_; stream_.avail_out == sizeof buffer_;) {
      WINNOW_ASSIGN_OR_RETURN(std::string_view in, below_.Next());
      if (has_ended_) {
        if (in.empty()) break;
        in.remove_prefix(std::min(in.find_first_not_of('\0'), in.size()));  // Padding.
        if (in.empty()) continue;
        inflateReset(&stream_);
      }
      stream_.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(in.data()));
      stream_.avail_in = static_cast<uInt>(in.size());
      const int result = inflate(&stream_, Z_NO_FLUSH);
      if (result == Z_MEM_ERROR) throw std::bad_alloc();
      has_ended_ = result == Z_STREAM_END;
      if (result != Z_OK && !has_ended_) return packing_.Damaged(file_, stream_.msg);
      below_.put_back = in.substr(in.size() - stream_.avail_in);
    }
    return std::string_view(buffer_.data(), sizeof buffer_ - stream_.avail_out);
  }

  z_stream stream_ = {};
  bool has_ended_ = false;
};

// libarchive refuses the large windows of `zstd --long`.
class Zstd final : public Unpacker {
  using Unpacker::Unpacker;

  absl::StatusOr<std::string_view> Produce() override {
    if (context_ == nullptr) throw std::bad_alloc();
    // This has an effect only between frames.
    ZSTD_DCtx_setParameter(context_.get(), ZSTD_d_windowLogMax,
                           ZSTD_dParam_getBounds(ZSTD_d_windowLogMax).upperBound);
    ZSTD_outBuffer out = {buffer_.data(), sizeof buffer_, 0};
    while (out.pos == 0) {
      WINNOW_ASSIGN_OR_RETURN(const std::string_view bytes, below_.Next());
      if (bytes.empty() && wanted_bytes_ == 0) break;
      ZSTD_inBuffer in = {bytes.data(), bytes.size(), 0};
      wanted_bytes_ = ZSTD_decompressStream(context_.get(), &out, &in);
      if (ZSTD_isError(wanted_bytes_) != 0)
        return packing_.Damaged(file_, ZSTD_getErrorName(wanted_bytes_));
      if (bytes.empty() && out.pos == 0) return packing_.Damaged(file_, nullptr);
      below_.put_back = bytes.substr(in.pos);
    }
    return std::string_view(buffer_.data(), out.pos);
  }

  const std::unique_ptr<ZSTD_DCtx, size_t (*)(ZSTD_DCtx*)> context_{ZSTD_createDCtx(),
                                                                    ZSTD_freeDCtx};
  size_t wanted_bytes_ = 0;  // 0 after a whole frame.
};

// What libarchive reads: the one file of an archive, or else a compressed stream.
template <bool kIsArchive>
class Archive final : public Unpacker {
  using Unpacker::Unpacker;

  absl::StatusOr<std::string_view> Produce() override {
    if (archive_ == nullptr) WINNOW_RETURN_IF_ERROR(Open());
    if (has_ended_) return "";
    const la_ssize_t count = archive_read_data(archive_.get(), buffer_.data(), sizeof buffer_);
    if (count < 0 || !below_status_.ok()) return Error();
    if (count > 0) return std::string_view(buffer_.data(), static_cast<size_t>(count));

    const std::string first_name = entry_name;
    WINNOW_RETURN_IF_ERROR(NextFile());
    if (!has_ended_) {
      return BadInput(file_, ": the ", packing_.name, " file holds ", Quoted(first_name),
                      " and also ", Quoted(entry_name), "; unpack it, and name the files");
    }
    // The layers below check their sums at their ends.
    const void* unused = nullptr;
    while (Supply(nullptr, this, &unused) > 0) continue;
    // libarchive stops without a word at bytes that start no further stream.
    const bool is_whole = kIsArchive || archive_filter_bytes(archive_.get(), -1) == bytes_supplied_;
    if (!is_whole || !below_status_.ok()) return Error();
    return "";
  }

  absl::Status Open() {
    archive_.reset(archive_read_new());
    if (archive_ == nullptr) throw std::bad_alloc();
    packing_.enable(archive_.get());
    if (!kIsArchive) {
      archive_read_support_format_raw(archive_.get());
      archive_read_support_format_empty(archive_.get());
    }
    // Without a whole header, libarchive takes a stream for one that is not compressed.
    if (archive_read_open(archive_.get(), this, nullptr, Supply, nullptr) != ARCHIVE_OK ||
        (!kIsArchive && archive_filter_code(archive_.get(), 0) == ARCHIVE_FILTER_NONE)) {
      return Error();
    }
    WINNOW_RETURN_IF_ERROR(NextFile());
    if (entry_name.ends_with(".xml") || entry_name.ends_with(".rels") || entry_name == "mimetype") {
      return BadInput(file_, ": this is a workbook, or a zip file of XML; save it as CSV");
    }
    return absl::OkStatus();
  }

  // It passes over folders, and the notes on each file that a Mac adds.
  absl::Status NextFile() {
    for (archive_entry* entry = nullptr;;) {
      const int result = archive_read_next_header(archive_.get(), &entry);
      has_ended_ = result == ARCHIVE_EOF;
      if (has_ended_) return absl::OkStatus();
      if (result < ARCHIVE_WARN) return Error();
      const char* const path = archive_entry_pathname(entry);
      const std::string name = kIsArchive && path != nullptr ? path : "";
      if (archive_entry_filetype(entry) != AE_IFREG ||
          name.substr(name.rfind('/') + 1).starts_with("._"))
        continue;
      entry_name = name;
      return absl::OkStatus();
    }
  }

  static la_ssize_t Supply(archive* /*archive*/, void* context, const void** bytes) {
    auto& self = *static_cast<Archive*>(context);
    const absl::StatusOr<std::string_view> piece = self.below_.Next();
    self.below_status_.Update(piece.status());
    if (!piece.ok()) return -1;
    *bytes = piece->data();
    self.bytes_supplied_ += std::ssize(*piece);
    return std::ssize(*piece);
  }

  absl::Status Error() const {
    return below_status_.ok() ? packing_.Damaged(file_, archive_error_string(archive_.get()))
                              : below_status_;
  }

  bool has_ended_ = false;
  la_int64_t bytes_supplied_ = 0;
  absl::Status below_status_;
  std::unique_ptr<archive, int (*)(archive*)> archive_ = {nullptr, archive_read_free};
};

template <typename Kind>
std::unique_ptr<Layer> New(Layer& below, const Packing& packing, std::string_view file) {
  return std::make_unique<Kind>(below, packing, file);
}

constexpr Packing kPackings[] = {
    {"gzip", ".gz", 0, "\x1f\x8b\x08", New<Gzip>},
    {"zstd", ".zst", 0, "\x28\xb5\x2f\xfd", New<Zstd>},
    {"zstd", ".zst", 0, "P*M\x18", New<Zstd>},  // As pzstd writes it.
    {"xz", ".xz", 0, "\xfd\x37zXZ\0"sv, New<Archive<false>>, archive_read_support_filter_xz},
    {"bzip2", ".bz2", 4, "1AY&SY", New<Archive<false>>, archive_read_support_filter_bzip2},
    {"bzip2", ".bz2", 4, "\x17rE8P\x90", New<Archive<false>>, archive_read_support_filter_bzip2},
    {"LZ4", ".lz4", 0, "\x04\x22\x4d\x18", New<Archive<false>>, archive_read_support_filter_lz4},
    {"LZ4", ".lz4", 0, "\x02\x21\x4c\x18", New<Archive<false>>, archive_read_support_filter_lz4},
    {"zip", ".zip", 0, "PK\x03\x04", New<Archive<true>>,
     archive_read_support_format_zip_streamable},
    {"tar", ".tar", 257, "ustar\0"sv, New<Archive<true>>, archive_read_support_format_tar},
    {"tar", ".tar", 257, "ustar  \0"sv, New<Archive<true>>, archive_read_support_format_tar},
    {"Parquet", ".parquet", 0, "PAR1\x15"},
    {"Arrow", ".arrow", 0, "ARROW1\0"sv},
    {"Avro", ".avro", 0, "Obj\x01"},
    {"SQLite", ".sqlite", 0, "SQLite format 3\0"sv},
    {"Excel 97", ".xls", 0, "\xd0\xcf\x11\xe0"},
    {"7-Zip", ".7z", 0, "7z\xbc\xaf"},
    {"RAR", ".rar", 0, "Rar!\x1a"},
};

}  // namespace

absl::Status Packing::Damaged(std::string_view file, const char* detail) const {
  return BadInput(file, ": the ", name, " file is cut short or damaged",
                  detail ? Cat(" (", detail, ")") : "");
}

const Packing* PackingOf(std::string_view start) {
  const auto* const found = std::ranges::find_if(kPackings, [&](const Packing& packing) {
    return start.substr(std::min(packing.magic_offset, start.size())).starts_with(packing.magic);
  });
  return found != std::end(kPackings) ? found : nullptr;
}

const Packing* PackingCutShort(std::string_view file, std::string_view start) {
  const auto* const found = std::ranges::find_if(kPackings, [&](const Packing& packing) {
    return file.ends_with(packing.extension) &&
           start.size() < packing.magic_offset + packing.magic.size();
  });
  return found != std::end(kPackings) ? found : nullptr;
}

}  // namespace winnow::tools
