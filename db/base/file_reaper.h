#pragma once

#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <utility>

#include "db/base/bell.h"
#include "db/format/file_names.h"
#include "util/folder.h"

namespace winnow {

// Removes a store's dead files for as long as the store can be sure that they are dead.
// Thread-safe. A file that stays behind is removed by the next Open.
class FileReaper : public std::enable_shared_from_this<FileReaper> {
 public:
  // `bell` is rung as a file dies.
  FileReaper(Folder folder, std::shared_ptr<Bell> bell)
      : folder_(std::move(folder)), bell_(std::move(bell)) {}

  void Remove(const NumberedFile& file);

  // Shares out a table or a value file. It dies with its last user, unless the durable manifest
  // lists it then.
  template <typename File>
  std::shared_ptr<const File> Track(File file, const NumberedFile& name, bool is_listed) {
    const auto tracked = std::make_shared<Tracked<File>>(std::move(file), name, shared_from_this());
    const std::lock_guard lock(files_mutex_);
    is_listed_.emplace(&tracked->file, is_listed);
    return {tracked, &tracked->file};
  }
  // `file` is what Track returned.
  void SetListed(const void* file, bool is_listed);

  // A file's last user may be a reader, which must not wait while it is removed. So dead files stay
  // until this is called.
  void RemoveDeadFiles() noexcept;

  // For when the store gives up its lock, or no longer knows which manifest is durable.
  void Stop();

 private:
  template <typename File>
  struct Tracked {
    Tracked(File file, const NumberedFile& name, std::shared_ptr<FileReaper> reaper)
        : file(std::move(file)), name({name}), reaper(std::move(reaper)) {}
    ~Tracked() { reaper->Release(&file, name); }

    const File file;
    std::list<NumberedFile> name;  // A node, so that dying takes no memory.
    const std::shared_ptr<FileReaper> reaper;
  };

  void Release(const void* file, std::list<NumberedFile>& name);

  const Folder folder_;
  const std::shared_ptr<Bell> bell_;

  std::mutex files_mutex_;
  std::map<const void*, bool> is_listed_;
  std::list<NumberedFile> dead_;

  std::shared_mutex removal_mutex_;  // Held across a removal, so that none happens after Stop.
  bool stopped_ = false;
};

}  // namespace winnow
