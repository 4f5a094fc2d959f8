#include "table/file_header.h"

#include "util/coding.h"
#include "util/hash.h"
#include "util/status.h"

namespace winnow {

std::string_view FileMagic(FileType type) {
  constexpr std::string_view kMagics[] = {"WNWTABLE", "WNWLOGFL", "WNWMANIF", "WNWVALUE",
                                          "WNWRINGF"};
  return kMagics[static_cast<size_t>(type)];
}

std::string EncodeFileHeader(FileType type, const FileId& id, uint32_t version) {
  std::string header(FileMagic(type));
  AppendFixed(header, version);
  AppendFixed(header, uint16_t{0});  // No required features.
  AppendFixed(header, id.reserved_prefix);
  AppendFixed(header, id.store);
  AppendFixed(header, id.number);
  AppendFixed(header, id.identity);
  AppendFixed(header, Checksum(header));
  return header;
}

FileId UncheckedFileId(std::string_view bytes) {
  Decoder in(bytes);
  in.Bytes(kReservedPrefixOffset);
  const auto reserved_prefix = in.Fixed<uint16_t>();
  return {in.Fixed<uint64_t>(), in.Fixed<uint64_t>(), in.Fixed<uint64_t>(), reserved_prefix};
}

absl::StatusOr<FileHeader> ParseFileHeader(FileType type, std::string_view bytes) {
  Decoder in(bytes);
  const std::string_view magic = in.Bytes(FileMagic(type).size());
  const auto version = in.Fixed<uint32_t>();
  const auto required_features = in.Fixed<uint16_t>();
  in.Bytes(sizeof(uint16_t) + 3 * sizeof(uint64_t));
  const auto checksum = in.Fixed<uint64_t>();
  if (!in.ok()) return absl::DataLossError("is cut short inside its header");
  if (magic != FileMagic(type)) return absl::DataLossError("has the wrong magic number");
  if (checksum != Checksum(bytes.substr(0, kFileHeaderBytes - sizeof checksum))) {
    return absl::DataLossError("checksum mismatch in the header");
  }
  if (version < kFirstFormatVersion || version > kFormatVersion) {
    return absl::UnimplementedError(Cat("has format version ", version, ", and this Winnow reads ",
                                        kFirstFormatVersion, " to ", kFormatVersion,
                                        "; use a newer one"));
  }
  // Before version 3, two features said that a manifest lists a quarantine, and value files.
  const uint32_t known_features = type == FileType::kManifest && version < 3 ? 3 : 0;
  if ((required_features & ~known_features) != 0) {
    return absl::UnimplementedError(Cat("needs features (0x", absl::Hex(required_features),
                                        ") that this Winnow lacks; use a newer one"));
  }
  return FileHeader{UncheckedFileId(bytes), version};
}

}  // namespace winnow
