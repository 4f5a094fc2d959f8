#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "db/read/reader.h"
#include "winnow/transaction.h"

namespace winnow {

// One run of a transaction's body. It turns the body's writes into a batch, and each of its reads
// into an expectation of that batch. If those still hold at the commit, the body would have done
// just the same had it run then, which makes transactions serializable.
class TransactionRun final : public Transaction {
 public:
  // `scope` has a fixed time.
  TransactionRun(Reader& reader, const ReadScope& scope, WriteBatch& batch)
      : reader_(reader), scope_(scope), batch_(batch) {}

  absl::StatusOr<std::optional<std::string>> Get(std::string_view key) override;
  absl::StatusOr<bool> Contains(std::string_view key) override;
  void Put(std::string_view key, std::string_view value,
           std::optional<absl::Duration> ttl) override;
  void Delete(std::string_view key) override;
  void Add(std::string_view key, int64_t delta) override;

  // The first error of any read. The run must not commit then, even if the body went on.
  const absl::Status& status() const { return status_; }

 private:
  // A key as this run sees it.
  struct Key {
    bool is_known = false;  // Whether it was read or overwritten.
    std::optional<std::string> value = {};
    std::vector<int64_t> deltas = {};     // Still to be added to that.
    std::optional<bool> is_present = {};  // In the store, which may be known without the value.
  };

  Key& KeyOf(std::string_view key);
  // The key with its value worked out.
  absl::StatusOr<const Key*> Settle(std::string_view name);
  absl::Status Read(std::string_view name, Key& key, bool wants_value);

  Reader& reader_;
  const ReadScope& scope_;
  WriteBatch& batch_;
  std::map<std::string, Key, std::less<>> keys_;
  absl::Status status_;
};

}  // namespace winnow
