#include "filter/filter_file.h"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <filesystem>
#include <utility>

#include "util/running_checksum.h"
#include "util/status.h"

namespace winnow {
namespace {

constexpr uint32_t kFilterFileVersion = 1;
constexpr uint8_t kFilterFileXxh3 = 1;
constexpr uint64_t kFilterFileHeaderBytes = 14;
constexpr uint64_t kFilterFileChecksumBytes = 8;

absl::Status WriteAndSync(WritableFile& file, std::span<const std::string_view> pieces) {
  for (const std::string_view piece : pieces) WINNOW_RETURN_IF_ERROR(file.Append(piece));
  return file.Sync();
}

}  // namespace

FilterFileWriter::FilterFileWriter(uint8_t kind) {
  Borrow(kFilterFileMagic);
  Fixed(kFilterFileVersion);
  Fixed(kind);
  Fixed(kFilterFileXxh3);
}

std::span<const std::string_view> FilterFileWriter::Finish() {
  RunningChecksum checksum;
  for (const std::string_view piece : pieces_) checksum.Add(piece);
  Fixed(checksum.Value());
  return pieces_;
}

FilterFileReader::FilterFileReader(Source source, uint64_t size)
    : source_(std::move(source)),
      size_(size),
      body_end_(size - std::min(size, kFilterFileChecksumBytes)),
      checksum_(std::make_unique<RunningChecksum>()) {}

FilterFileReader::~FilterFileReader() = default;

absl::StatusOr<uint8_t> FilterFileReader::ReadHeader() {
  std::string magic(std::min<uint64_t>(size_, kFilterFileMagic.size()), '\0');
  WINNOW_RETURN_IF_ERROR(source_(0, magic));
  if (magic.empty() || !kFilterFileMagic.starts_with(magic)) {
    return absl::InvalidArgumentError("not a Winnow filter");
  }
  if (size_ < kFilterFileHeaderBytes + kFilterFileChecksumBytes) {
    return absl::DataLossError("the filter is cut short");
  }
  Read(magic);
  const auto version = Fixed<uint32_t>();
  const auto kind = Fixed<uint8_t>();
  const auto hash = Fixed<uint8_t>();
  WINNOW_RETURN_IF_ERROR(read_error_);
  if (version > kFilterFileVersion) {
    return absl::UnimplementedError(Cat("the filter has format version ", version,
                                        ", which is newer than this build's ", kFilterFileVersion));
  }
  if (version == 0) return absl::DataLossError("the filter is damaged: its format version is 0");
  if (hash != kFilterFileXxh3) {
    return Finish(absl::UnimplementedError(Cat("unknown filter hash ", hash)));
  }
  return kind;
}

bool FilterFileReader::Read(std::span<char> buffer) {
  if (buffer.size() > remaining()) overran_ = true;
  if (buffer.size() > remaining() || !read_error_.ok()) return false;
  read_error_ = source_(offset_, buffer);
  offset_ += buffer.size();
  checksum_->Add({buffer.data(), buffer.size()});
  return read_error_.ok();
}

absl::StatusOr<filter_internal::Array> FilterFileReader::ReadArray(uint64_t bytes) {
  if (bytes > remaining()) return absl::DataLossError("the filter is shorter than it says");
  WINNOW_ASSIGN_OR_RETURN(auto array, filter_internal::Array::Allocate(bytes));
  if (!Read({array.data(), array.size()})) return read_error_;
  return array;
}

absl::Status FilterFileReader::Finish(const absl::Status& body) {
  const bool exact = remaining() == 0 && !overran_;
  std::string rest(std::min<uint64_t>(remaining(), 1 << 20), '\0');
  while (remaining() > 0 && read_error_.ok()) {
    Read({rest.data(), std::min<uint64_t>(remaining(), rest.size())});
  }
  WINNOW_RETURN_IF_ERROR(read_error_);
  char stored[kFilterFileChecksumBytes];
  WINNOW_RETURN_IF_ERROR(source_(body_end_, stored));
  if (LoadFixed<uint64_t>(stored) != checksum_->Value()) {
    return absl::DataLossError("checksum mismatch: the filter is damaged or cut short");
  }
  if (body.ok() && !exact) return absl::DataLossError("the filter is not as long as it says");
  return body;
}

absl::Status ReplaceFileAtomically(FileSystem& files, const std::string& path,
                                   std::span<const std::string_view> pieces,
                                   const std::function<absl::Status(const std::string&)>& prepare) {
  static std::atomic<uint64_t> next_number = 0;
  const std::string directory = ParentDirectory(path);
  std::string temporary;
  absl::StatusOr<std::unique_ptr<WritableFile>> file;
  do {  // A process that died may have left one of the same name.
    temporary = Cat(directory, "/winnow-", getpid(), "-", next_number++, ".tmp");
    file = files.CreateFile(temporary);
  } while (absl::IsAlreadyExists(file.status()));
  WINNOW_RETURN_IF_ERROR(InFile(path, file.status()));

  absl::Status status = prepare ? prepare(temporary) : absl::OkStatus();
  if (status.ok()) status = WriteAndSync(**file, pieces);
  if (status.ok()) status = files.Rename(temporary, path);
  if (status.ok()) return SyncDirectory(files, directory);
  files.Remove(temporary).IgnoreError();
  return InFile(path, status);
}

absl::Status ReplaceRegularFile(std::string_view path, std::span<const std::string_view> pieces) {
  if (path.empty()) return absl::InvalidArgumentError("the filter's path is empty");
  std::error_code error;
  const std::filesystem::file_status old = std::filesystem::status(path, error);
  if (!exists(old)) return ReplaceFileAtomically(*PosixFileSystem(), std::string(path), pieces);
  if (!is_regular_file(old)) {
    return absl::FailedPreconditionError(Cat(path, ": not a regular file"));
  }

  const std::filesystem::path target = std::filesystem::canonical(path, error);
  if (error) return FileError(path, "resolve", error.value());
  return ReplaceFileAtomically(*PosixFileSystem(), target, pieces, [&](const std::string& made) {
    std::filesystem::permissions(made, old.permissions(), error);
    return error ? FileError(made, "set permissions", error.value()) : absl::OkStatus();
  });
}

}  // namespace winnow
