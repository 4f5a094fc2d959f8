// Winnow's store: an ordered map from bytes to bytes, kept in one folder.
//
//   auto db = winnow::DB::Open("seen");
//   if (!db.ok()) return db.status();
//   absl::StatusOr<bool> is_new = (*db)->PutIfAbsent(url, "");
#pragma once

#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "winnow/backup.h"
#include "winnow/cause.h"
#include "winnow/filter.h"
#include "winnow/iterator.h"
#include "winnow/loader.h"
#include "winnow/options.h"
#include "winnow/path.h"
#include "winnow/snapshot.h"
#include "winnow/stats.h"
#include "winnow/transaction.h"
#include "winnow/verify.h"
#include "winnow/version.h"
#include "winnow/write_batch.h"

namespace winnow {

// Thread-safe. Keys order as unsigned bytes. An absent key is not an error. Ranges are
// [begin, end), and a reversed one is InvalidArgument. Use after Close, a write to a read-only
// store, another store's snapshot, and use in a forked child are FailedPrecondition.
class DB {
 public:
  using GetResult = absl::StatusOr<std::optional<std::string>>;

  // One writer may have a store open at a time, beside any number of read-only readers.
  static absl::StatusOr<std::unique_ptr<DB>> Open(std::string_view path,
                                                  const Options& options = {});
  static absl::StatusOr<std::unique_ptr<DB>> Open(const FilesystemPath auto& path,
                                                  const Options& options = {}) {
    return Open(path.native(), options);
  }

  // Made by Open.
  struct Parts;
  explicit DB(std::unique_ptr<Parts> parts);
  // Closes the store. Call Close first to learn of an error.
  ~DB();

  // A write that returned OK survives the death of the process. One that returned an I/O error may
  // or may not appear after reopening.
  absl::Status Put(std::string_view key, std::string_view value, const WriteOptions& options = {});
  absl::Status Delete(std::string_view key, const WriteOptions& options = {});
  // Costs the same however many keys the range holds.
  absl::Status DeleteRange(std::string_view begin, std::string_view end,
                           const WriteOptions& options = {});
  // InvalidArgument for a batch that has an expectation.
  absl::Status Write(const WriteBatch& batch, const WriteOptions& options = {});

  // These three return whether they wrote, and are atomic against every other write. With `sync`
  // they sync even when they return false. std::nullopt stands for "absent". A key that a Claim
  // holds is absent, except that PutIfAbsent and MultiPutIfAbsent leave it to the claim.
  absl::StatusOr<bool> WriteIf(const WriteBatch& batch, const WriteOptions& options = {});
  absl::StatusOr<bool> PutIfAbsent(std::string_view key, std::string_view value,
                                   const WriteOptions& options = {});
  absl::StatusOr<bool> CompareAndSwap(std::string_view key,
                                      std::optional<std::string_view> expected,
                                      std::optional<std::string_view> desired,
                                      const WriteOptions& options = {});

  // Puts each key that is absent, all at once, and returns 1 for each that it put. Of two equal
  // keys the first is put.
  using Flags = absl::StatusOr<std::vector<uint8_t>>;
  Flags MultiPutIfAbsent(std::span<const std::string_view> keys, std::string_view value = "",
                         const WriteOptions& options = {});
  Flags MultiPutIfAbsent(std::span<const std::string> keys, std::string_view value = "",
                         const WriteOptions& options = {});
  Flags MultiPutIfAbsent(std::initializer_list<std::string_view> keys, std::string_view value = "",
                         const WriteOptions& options = {});

  // WriteBatch::Add for one key. Returns the new value.
  absl::StatusOr<int64_t> Increment(std::string_view key, int64_t delta = 1,
                                    const WriteOptions& options = {});

  // Makes a key expire `ttl` from now, or with none never, and returns whether it was there.
  absl::StatusOr<bool> SetExpiry(std::string_view key, std::optional<absl::Duration> ttl,
                                 const WriteOptions& options = {});

  // Runs `body`, and applies its writes at once if the keys that it read are unchanged. If not, it
  // runs the body again. So transactions are serializable. After 8 conflicts other writers wait
  // while the body runs, so it must not wait for one. If the body returns an error or throws,
  // nothing is written.
  absl::Status Transact(absl::FunctionRef<absl::Status(Transaction&)> body,
                        const WriteOptions& options = {});

  // Puts all that `source` gives, however much that is, as one durable write at the end of the
  // call. It sorts in the memory of one write buffer, and writes tables directly. If the source
  // returns an error or throws, nothing is written. `ttl` is for the puts that have none of their
  // own.
  absl::Status Load(LoadSource source, std::optional<absl::Duration> ttl = {});

  GetResult Get(std::string_view key, const ReadOptions& options = {}) const;
  // These three return whether the key was found. GetInto reuses `*value`, and leaves it alone for
  // an absent key. Read lends the value to `use` without a copy.
  absl::StatusOr<bool> GetInto(std::string_view key, std::string* value,
                               const ReadOptions& options = {}) const;
  absl::StatusOr<bool> Contains(std::string_view key, const ReadOptions& options = {}) const;
  absl::StatusOr<bool> Read(std::string_view key, absl::FunctionRef<void(std::string_view)> use,
                            const ReadOptions& options = {}) const;

  // One result for each key, all from the same moment. Faster than a loop of Get.
  std::vector<GetResult> MultiGet(std::span<const std::string_view> keys,
                                  const ReadOptions& options = {}) const;
  std::vector<GetResult> MultiGet(std::span<const std::string> keys,
                                  const ReadOptions& options = {}) const;
  std::vector<GetResult> MultiGet(std::initializer_list<std::string_view> keys,
                                  const ReadOptions& options = {}) const;

  // 1 for each key that is present, all from the same moment.
  Flags MultiContains(std::span<const std::string_view> keys,
                      const ReadOptions& options = {}) const;
  Flags MultiContains(std::span<const std::string> keys, const ReadOptions& options = {}) const;
  Flags MultiContains(std::initializer_list<std::string_view> keys,
                      const ReadOptions& options = {}) const;

  // When the key expires: absl::InfiniteFuture() if it never does, and none if it is absent.
  absl::StatusOr<std::optional<absl::Time>> GetExpiry(std::string_view key,
                                                      const ReadOptions& options = {}) const;

  // From memory alone. An expired key counts until compaction has dropped it.
  absl::StatusOr<RangeEstimate> EstimateRange(std::string_view begin, std::string_view end) const;

  // Brings a read-only store up to a moment no earlier than the call, reading only what is new.
  // Iterators and snapshots keep their moments. After an error the store is as it was.
  absl::Status Refresh();

  // Never null: an error shows in the iterator's status().
  std::unique_ptr<Iterator> NewIterator(const IteratorOptions& options = {}) const;
  Snapshot GetSnapshot() const;

  // Moves all writes so far from memory into tables.
  absl::Status Flush();
  // Flushes, then rewrites every table, or those that touch a range, under the current options.
  // It goes a slice at a time, beside writers, and needs free disk space for only one slice. What
  // was deleted, overwritten or expired there leaves the files, unless a snapshot or iterator can
  // see it.
  absl::Status Compact();
  absl::Status Compact(std::string_view begin, std::string_view end);
  // Returns once no background work is due, or with the error of a job that fails.
  absl::Status WaitForCompaction();
  // Makes all writes durable, stops background work and releases the lock. Closing again is OK.
  absl::Status Close();

  // Makes `directory`, which must not exist, a store of its own that holds this moment's keys.
  // Tables are hard-linked where possible, and copied otherwise.
  absl::Status Checkpoint(std::string_view directory) const;
  absl::Status Checkpoint(const FilesystemPath auto& directory) const {
    return Checkpoint(directory.native());
  }

  // Looks `key` up, and tells what each memtable and table answered.
  absl::StatusOr<Explanation> Explain(std::string_view key, const ReadOptions& options = {}) const;
  // A filter of the keys that are live at one moment.
  absl::StatusOr<BloomFilter> ExportFilter(double false_positive_rate) const;
  Stats GetStats() const;

 private:
  friend const std::shared_ptr<Parts>& PartsOf(const DB& db);

  std::shared_ptr<Parts> parts_;  // Sets share in owning them, so that they may outlive this.
};

}  // namespace winnow
