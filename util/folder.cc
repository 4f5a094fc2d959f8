#include "util/folder.h"

#include <sys/stat.h>
#include "util/status.h"

namespace winnow {

absl::StatusOr<Folder> Folder::Open(std::shared_ptr<FileSystem> files, const Path& path) {
  WINNOW_ASSIGN_OR_RETURN(std::unique_ptr<Directory> directory, files->OpenDirectory(path));
  return Folder(std::move(files), std::move(directory), path.permissions());
}

mode_t Folder::PermissionsForCopy(std::string_view name) const {
  const mode_t folder = files_->Permissions(*this / "").value_or(0);
  const mode_t file = files_->Permissions(*this / name).value_or(0);
  mode_t permissions = S_IRWXU;
  if ((folder & S_IXGRP) != 0 && (file & S_IRGRP) != 0) permissions |= folder & S_IRWXG;
  if ((folder & S_IXOTH) != 0 && (file & S_IROTH) != 0) permissions |= folder & S_IRWXO;
  return permissions;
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
