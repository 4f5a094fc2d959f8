#include "bindings/valkey/store/fork_feed.h"

#include <pthread.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <thread>
#include <utility>

#include "bindings/valkey/store/error.h"

namespace winnow::valkey {
namespace {

// One end of a stream socket. A message is its length and its bytes.
class Channel {
 public:
  explicit Channel(int descriptor = -1) : descriptor_(descriptor) {}
  Channel(Channel&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}
  Channel& operator=(Channel other) noexcept {
    std::swap(descriptor_, other.descriptor_);
    return *this;
  }
  ~Channel() {
    if (descriptor_ >= 0) close(descriptor_);
  }

  // Thrown once the other end has gone.
  struct Closed : Error {
    Closed() : Error("the server stopped sending the sets to its child") {}
  };

  void SendNumber(uint64_t number) const {
    SendBytes({reinterpret_cast<const char*>(&number), sizeof(number)});
  }
  uint64_t ReceiveNumber() const {
    uint64_t number = 0;
    ReceiveBytes({reinterpret_cast<char*>(&number), sizeof(number)});
    return number;
  }
  void Send(std::string_view message) const {
    SendNumber(message.size());
    SendBytes(message);
  }
  void Receive(std::string& message) const {
    message.resize(ReceiveNumber());
    ReceiveBytes(message);
  }

 private:
  static size_t BytesMoved(ssize_t result) {
    if (result > 0) return static_cast<size_t>(result);
    if (result < 0 && errno == EINTR) return 0;
    throw Closed();
  }
  void SendBytes(std::string_view bytes) const {
    while (!bytes.empty()) {
      bytes.remove_prefix(BytesMoved(send(descriptor_, bytes.data(), bytes.size(), MSG_NOSIGNAL)));
    }
  }
  void ReceiveBytes(std::span<char> bytes) const {
    while (!bytes.empty()) {
      bytes = bytes.subspan(BytesMoved(recv(descriptor_, bytes.data(), bytes.size(), 0)));
    }
  }

  int descriptor_;
};

// The handlers of a fork take no arguments.
struct {
  SetStore* store = nullptr;
  OwnedFolder* folder = nullptr;
  void (*report)(const std::exception&) = nullptr;
  std::optional<Channel> to_parent;  // Only in a child.
} feed;

// From one handler of a fork to the next.
thread_local Channel parent_end;
thread_local Channel child_end;

// A request is one of these, its kind or step, and a set or a stamp.
constexpr uint64_t kWantsChunks = 0;
constexpr uint64_t kTellsOfSave = 1;

void NoteSave(SaveStep step, uint64_t stamp) try {
  FileHistory& history = feed.store->history();
  step == SaveStep::kBegun ? history.NoteSaveBegun(stamp) : history.NoteOnDisk(stamp);
} catch (const std::exception& error) {
  feed.report(error);
}

// If this is cut short the channel closes, so that its chunks cannot pass for the next request's.
void AskParent(std::initializer_list<uint64_t> request, ChunkSink sink) {
  Channel parent = std::move(*feed.to_parent);
  for (const uint64_t number : request) parent.SendNumber(number);
  std::string chunk;
  for (parent.Receive(chunk); !chunk.empty(); parent.Receive(chunk)) sink(chunk);
  feed.to_parent.emplace(std::move(parent));
}

// An empty message ends an answer. After an error the channel closes, which fails the child's save.
void FeedChild(const Channel& child, const SetStore::Moment& moment) try {
  while (true) {
    const uint64_t request = child.ReceiveNumber();
    const uint64_t kind = child.ReceiveNumber();
    const uint64_t subject = child.ReceiveNumber();
    if (request == kTellsOfSave) {
      NoteSave(static_cast<SaveStep>(kind), subject);
    } else {
      feed.store->ReadChunks(subject, static_cast<Piece>(kind), &moment,
                             [&](std::string_view chunk) { child.Send(chunk); });
    }
    child.Send("");
  }
} catch (const Channel::Closed&) {
  return;
} catch (const std::exception& error) {
  feed.report(error);
}

void BeforeFork() try {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) FailWithErrno("socketpair");
  parent_end = Channel(ends[0]);
  child_end = Channel(ends[1]);
} catch (const std::exception& error) {
  feed.report(error);
}

// The only writer is the thread that is forking, so the store is still as the child knows it.
void AfterForkInParent() {
  const int fork_error = errno;
  try {
    feed.store->history().EndEpoch();
    child_end = Channel();
    Channel child = std::move(parent_end);
    std::thread(FeedChild, std::move(child), feed.store->GetMoment()).detach();
  } catch (const std::exception& error) {
    feed.report(error);
  }
  errno = fork_error;
}

void AfterForkInChild() {
  parent_end = Channel();
  feed.to_parent.emplace(std::move(child_end));
  feed.folder->CloseMarker();
}

}  // namespace

void FeedForkedChildren(SetStore& store, OwnedFolder& folder,
                        void (*report)(const std::exception&)) {
  feed.store = &store;
  feed.folder = &folder;
  feed.report = report;
  errno = pthread_atfork(BeforeFork, AfterForkInParent, AfterForkInChild);
  if (errno != 0) FailWithErrno("pthread_atfork");
}

void ReadChunksInAnyProcess(SetId set, Piece kind, ChunkSink sink) {
  if (!feed.to_parent) return feed.store->ReadChunks(set, kind, nullptr, sink);
  AskParent({kWantsChunks, static_cast<uint64_t>(kind), set}, sink);
}

void NoteSaveInAnyProcess(SaveStep step, uint64_t stamp) noexcept try {
  if (!feed.to_parent) return NoteSave(step, stamp);
  AskParent({kTellsOfSave, static_cast<uint64_t>(step), stamp}, [](std::string_view /*none*/) {});
} catch (const std::exception& error) {
  feed.report(error);
}

}  // namespace winnow::valkey
