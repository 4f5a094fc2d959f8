#include "util/folder.h"

#include "util/status.h"

namespace winnow {

absl::StatusOr<Folder> Folder::Open(std::shared_ptr<FileSystem> files, const Path& path) {
  WINNOW_ASSIGN_OR_RETURN(std::unique_ptr<Directory> directory, files->OpenDirectory(path));
  return Folder(std::move(files), std::move(directory));
}

absl::Status RemoveFolder(FileSystem& files, const Path& path) {
  WINNOW_ASSIGN_OR_RETURN(const std::shared_ptr<Directory> folder, files.OpenDirectory(path));
  WINNOW_ASSIGN_OR_RETURN(const std::vector<std::string> names, files.List({folder, ""}));
  absl::Status status;
  for (const std::string& name : names) status.Update(files.Remove({folder, name}));
  status.Update(files.Remove(path));
  return status;
}

}  // namespace winnow
