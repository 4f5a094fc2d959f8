#include "tests/support/sim_disk.h"

#include <algorithm>
#include <cerrno>
#include <set>

namespace winnow::test {
namespace {

void ApplyChange(const std::vector<SimDisk::Place>& change, SimNode::Entries SimNode::*entries) {
  for (const SimDisk::Place& place : change) {
    if (place.node == nullptr) {
      (*place.directory.*entries).erase(place.name);
    } else {
      (*place.directory.*entries)[place.name] = place.node;
    }
  }
}

// Visits parents before their children, in the order of their names.
template <typename Visit>
void Walk(SimNode& node, std::set<SimNode*>& seen, const Visit& visit) {
  if (!seen.insert(&node).second) return;
  visit(node);
  for (const auto& [name, child] : node.entries) Walk(*child, seen, visit);
}

void ZeroRange(std::string& bytes, size_t begin, size_t end) {
  end = std::min(end, bytes.size());
  if (begin < end) bytes.replace(begin, end - begin, end - begin, '\0');
}

// The file's length reaches the disk apart from its pages. A page may also have been written back
// before its last append.
void KeepRandomPages(SimNode& file, SimRandom& random) {
  const size_t any_length = random.Between(file.synced_bytes, file.bytes.size());
  file.bytes.resize(random.Pick({file.synced_bytes, any_length, any_length, file.bytes.size()}));
  if (random.OneIn(3)) return;
  for (size_t begin = file.synced_bytes; begin < file.bytes.size();) {
    const size_t end = (begin / SimDisk::kPageBytes + 1) * SimDisk::kPageBytes;
    const size_t partly = random.Between(begin, end);
    ZeroRange(file.bytes, random.Pick({begin, partly, end, end}), end);
    begin = end;
  }
}

// Each sector is left as it was at a moment of its own.
void UndoOverwrites(SimNode& file, SimRandom& random, Survival survival) {
  constexpr size_t kSectorBytes = 64;  // Far less than a real one, so that a small ring has many.
  const std::vector<SimNode::Overwrite> all = std::exchange(file.overwrites, {});
  if (all.empty() || survival == Survival::kEverything) return;
  const size_t usual = random.Between(0, all.size());
  const uint64_t odd_one_in = random.Pick<uint64_t>({1, 4, 100});
  std::vector<size_t> kept(file.bytes.size() / kSectorBytes + 1);
  for (size_t& count : kept) {
    if (survival == Survival::kRandom)
      count = random.OneIn(odd_one_in) ? random.Between(0, all.size()) : usual;
  }
  for (size_t i = all.size(); i-- > 0;) {
    for (size_t at = all[i].offset; const char byte : all[i].old_bytes) {
      if (at < file.bytes.size() && i >= kept[at / kSectorBytes]) file.bytes[at] = byte;
      ++at;
    }
  }
}

void LoseUnsyncedBytes(SimNode& file, SimRandom& random, Survival survival) {
  const bool is_mapped = !file.overwrites.empty();
  UndoOverwrites(file, random, survival);
  if (is_mapped && survival == Survival::kRandom && !random.OneIn(4))
    file.synced_bytes = file.bytes.size();
  if (survival == Survival::kNothing) file.bytes.resize(file.synced_bytes);
  if (survival == Survival::kRandom) KeepRandomPages(file, random);
  for (const auto& [begin, end] : file.never_stored) ZeroRange(file.bytes, begin, end);
  file.never_stored.clear();
  file.synced_bytes = file.bytes.size();
}

}  // namespace

SimDisk::SimDisk() : root_(std::make_shared<SimNode>()) { root_->is_directory = true; }

SimDisk::Place SimDisk::Find(std::string_view path, const std::shared_ptr<SimNode>& base) const {
  Place place;
  if (path.empty()) place.error_number = ENOENT;
  if (!path.empty()) place.node = base != nullptr ? base : root_;
  while (!path.empty()) {
    const std::string_view name = path.substr(0, path.find('/'));
    path.remove_prefix(std::min(path.size(), name.size() + 1));
    if (name.empty() || name == ".") continue;
    if (place.node == nullptr || !place.node->is_directory) {
      return {place.node == nullptr ? ENOENT : ENOTDIR, nullptr, "", nullptr};
    }
    place.directory = std::move(place.node);
    place.name = name;
    const auto entry = place.directory->entries.find(name);
    place.node = entry == place.directory->entries.end() ? nullptr : entry->second;
  }
  return place;
}

void SimDisk::Set(const Place& place, const std::shared_ptr<SimNode>& node) {
  Make({{0, place.directory, place.name, node}});
}

void SimDisk::Move(const Place& from, const Place& to) {
  Make({{0, from.directory, from.name, nullptr}, {0, to.directory, to.name, from.node}});
}

void SimDisk::Make(Change change) {
  ApplyChange(change, &SimNode::entries);
  unsynced_.push_back(std::move(change));
}

void SimDisk::SyncDirectory(const SimNode& directory) {
  // A rename between two directories takes the earlier changes of both with it.
  std::set<const SimNode*> synced = {&directory};
  std::vector<Change> stored;
  std::vector<Change> left;
  for (auto change = unsynced_.rbegin(); change != unsynced_.rend(); ++change) {
    const SimNode* first = change->front().directory.get();
    const SimNode* second = change->back().directory.get();
    const bool is_synced = synced.contains(first) || synced.contains(second);
    if (is_synced) synced.insert({first, second});
    (is_synced ? stored : left).push_back(std::move(*change));
  }
  for (auto change = stored.rbegin(); change != stored.rend(); ++change) {
    ApplyChange(*change, &SimNode::durable_entries);
  }
  std::reverse(left.begin(), left.end());
  unsynced_ = std::move(left);
}

void SimDisk::LosePower(SimRandom& random, Survival survival) {
  for (const Change& change : std::exchange(unsynced_, {})) {
    if (survival == Survival::kEverything || (survival == Survival::kRandom && random.OneIn(2))) {
      ApplyChange(change, &SimNode::durable_entries);
    }
  }
  std::set<SimNode*> seen;
  Walk(*root_, seen, [&](SimNode& node) {
    node.entries = node.durable_entries;
    LoseUnsyncedBytes(node, random, survival);
  });
}

std::vector<SimNode*> SimDisk::Files() const {
  std::vector<SimNode*> files;
  std::set<SimNode*> seen;
  Walk(*root_, seen, [&](SimNode& node) {
    if (!node.is_directory) files.push_back(&node);
  });
  return files;
}

}  // namespace winnow::test
