#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/time/time.h"
#include "winnow/frontier.h"
#include "winnow/set.h"

namespace winnow::valkey {

// Names a set in this node's store, and means nothing on another node.
using SetId = uint64_t;

// One for each item of a call: 1 or 0.
using Flags = std::vector<uint8_t>;

// What a client has asked of a Bloom filter. It only shows in BF.INFO.
struct Reservation {
  bool operator==(const Reservation&) const = default;
  std::string Encode() const;
  static Reservation Take(std::string_view& in);

  uint64_t capacity = 100;
  uint64_t expansion = 2;  // 0 is NONSCALING.
};

// The value of one of the server's keys. Only the main thread uses it.
struct StoredSet {
  // What the store notes of it, so that a restart can make its key again. It is empty if the set
  // must not come back.
  std::string Record() const;
  void ReadRecord(std::string_view record);
  // Whether the stored record would bring it back under a key or an expiry that it no longer has.
  bool IsStoredRecordWrong() const;
  // Throws if the set is incomplete.
  void CheckComplete() const;

  SetId id = 0;
  std::optional<Set> members = {};        // None until its first change.
  std::optional<Frontier> frontier = {};  // Its members are then the keys that are done.
  std::vector<std::string> claims = {};   // Those that hold some of its items.
  Reservation reservation = {};

  // Its key, if it `has_key`, and else the last that it had or was loaded for.
  int database = 0;
  std::string name = {};
  int64_t key_expiry = -1;  // As PEXPIRETIME gives it.
  bool has_key = false;

  // Its key goes once it is empty, because items have expired from it or a claim made it.
  bool is_transient = false;
  // It lacks a change that this node was not free to refuse, so no answer from it can be trusted.
  bool is_incomplete = false;

  // The rest is for SetStore.
  std::string stored_record = {};
  absl::Time last_expiry = absl::InfinitePast();
  std::optional<absl::Time> next_look = {};
  StoredSet* next_released = nullptr;
};

// Any thread may let go of one, with no lock.
using SharedSet = std::shared_ptr<StoredSet>;

}  // namespace winnow::valkey
