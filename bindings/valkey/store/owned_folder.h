#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <mutex>
#include <vector>

#include "winnow/db.h"

namespace winnow::valkey {

// The folder that a node keeps its store in. A store may have to go, and a mistyped path must not
// cost anybody their files. So the module takes only a folder that is missing, is empty, or has the
// marker file that it left there. It holds a lock on that file, and removes only what it made.
//
// The marker also says how far the next start may trust the store. Its space is taken in advance,
// since it matters just when the store cannot be written: the server deletes a key without asking,
// and the set must not come back. It is a state and then the ids of the sets in doubt, in words of
// 64 bits. An empty marker says that nothing can be trusted. Thread-safe.
class OwnedFolder {
 public:
  // Throws if the folder is somebody else's, or another server is using it.
  explicit OwnedFolder(const std::filesystem::path& path);
  OwnedFolder(const OwnedFolder&) = delete;
  ~OwnedFolder() { CloseMarker(); }

  // Opens the last store if it `may_keep` it and can trust it, and else an empty one. A damaged
  // store is set aside for repair, and `options.on_event` is told.
  std::unique_ptr<DB> OpenStore(const Options& options, bool may_keep);

  // The sets of which the store's records may be out of date.
  std::vector<uint64_t> doubts() const;
  void Doubt(uint64_t set) noexcept;
  void ClearDoubts() noexcept;
  void NoteDamage() noexcept;

  // For a forked child, which would otherwise keep the lock if it outlived the server.
  void CloseMarker();

 private:
  // Writes `count` words from `first` on, or else empties the marker.
  bool WriteWords(size_t first, size_t count) noexcept;
  void Reset();

  const std::filesystem::path path_;
  int marker_ = -1;
  mutable std::mutex mutex_;
  std::vector<uint64_t> words_;
  size_t used_words_ = 1;
  bool is_emptied_ = false;
};

}  // namespace winnow::valkey
