#include "bindings/valkey/bloom_commands.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <optional>
#include <string>
#include <string_view>

#include "absl/strings/numbers.h"
#include "bindings/valkey/node.h"
#include "bindings/valkey/set_type.h"
#include "bindings/valkey/settings.h"
#include "bindings/valkey/store/error.h"

namespace winnow::valkey {
namespace {

// Clients look for these words.
constexpr char kExists[] = "item exists";
constexpr char kNotFound[] = "not found";

void CheckErrorRate(const String* argument) {
  double rate = 0;
  if (!absl::SimpleAtod(std::string(BytesOf(argument)), &rate) || !(rate > 0 && rate < 1)) {
    throw Error("the error rate must be a number between 0 and 1");
  }
}

uint64_t CapacityIn(const String* argument) {
  return ParseNumber("the capacity", BytesOf(argument), 1, INT64_MAX);
}

// Takes EXPANSION or NONSCALING off the front of `words`, and returns whether it was there.
bool TakeGrowth(Arguments& words, Reservation& reservation) {
  if (IsWord(BytesOf(words[0]), "nonscaling")) {
    reservation.expansion = 0;
    words = words.subspan(1);
    return true;
  }
  if (!IsWord(BytesOf(words[0]), "expansion") || words.size() < 2) return false;
  reservation.expansion = ParseNumber("EXPANSION", BytesOf(words[1]), 0, INT64_MAX);
  words = words.subspan(2);
  return true;
}

void Reserve(Context* context, SetKey& key, String* name, const Reservation& reservation) {
  const std::string piece = reservation.Encode();
  node->store.PutPiece(key.FindOrMake(), Piece::kReservation, piece, IfPresent::kKeep);
  server.Replicate(context, "SEEN.LOAD", "sbl", name, piece.data(), piece.size(),
                   static_cast<long long>(Piece::kReservation));
  key.NoteChange("seen.add");
}

struct Figure {
  void Reply(Context* context) const {
    value ? server.ReplyWithLongLong(context, static_cast<long long>(*value))
          : server.ReplyWithNull(context);
  }

  const char* word;
  const char* label;
  std::optional<uint64_t> value;
};

}  // namespace

void BloomReserve(Context* context, Arguments arguments) {
  CheckErrorRate(arguments[1]);
  Reservation reservation = {.capacity = CapacityIn(arguments[2])};
  for (Arguments words = arguments.subspan(3); !words.empty();) {
    if (!TakeGrowth(words, reservation)) {
      throw Error("syntax error; only EXPANSION and a number, or NONSCALING, may follow");
    }
  }
  SetKey key(context, arguments[0], kRead | kWrite);
  if (key.Find() != nullptr) throw Error(kExists);
  Reserve(context, key, arguments[0], reservation);
  server.ReplyWithSimpleString(context, "OK");
}

void BloomAdd(Context* context, Arguments arguments) {
  AddItems(context, {Request::Kind::kAdd, "SEEN.ADD", arguments.first(1), /*wants_array=*/false},
           arguments.subspan(1));
}

void BloomInsert(Context* context, Arguments arguments) {
  Reservation reservation;
  bool may_create = true;
  Arguments words = arguments.subspan(1);
  while (!words.empty() && !IsWord(BytesOf(words[0]), "items")) {
    if (TakeGrowth(words, reservation)) continue;
    const std::string_view word = BytesOf(words[0]);
    words = words.subspan(1);
    if (IsWord(word, "nocreate")) {
      may_create = false;
      continue;
    }
    if (IsWord(word, "capacity") && !words.empty()) {
      reservation.capacity = CapacityIn(words[0]);
    } else if (IsWord(word, "error") && !words.empty()) {
      CheckErrorRate(words[0]);
    } else {
      throw Error(
          "syntax error; the options are CAPACITY, ERROR, EXPANSION, NOCREATE and NONSCALING");
    }
    words = words.subspan(1);
  }
  if (words.size() < 2) throw Error("syntax error; ITEMS and at least one item must come last");

  if (SetKey key(context, arguments[0], kRead | kWrite); key.Find() == nullptr) {
    if (!may_create) throw Error(kNotFound);
    Reserve(context, key, arguments[0], reservation);
  }
  AddItems(context, {Request::Kind::kAdd, "SEEN.ADD", arguments.first(1)}, words.subspan(1));
}

void BloomExists(Context* context, Arguments arguments) {
  FindItems(context, {.arguments = arguments.first(1), .wants_array = false}, arguments.subspan(1));
}

void BloomInfo(Context* context, Arguments arguments) {
  const SetKey key(context, arguments[0], kRead);
  const StoredSet* const set = key.Find();
  if (set == nullptr) throw Error(kNotFound);
  const uint64_t count = CountOf(set);
  const uint64_t expansion = set->reservation.expansion;
  const Figure figures[] = {
      {"capacity", "Capacity", std::max(set->reservation.capacity, count)},
      {"size", "Size", sizeof(StoredSet)},
      {"filters", "Number of filters", 1},
      {"items", "Number of items inserted", count},
      {"expansion", "Expansion rate", expansion == 0 ? std::nullopt : std::optional(expansion)},
  };
  if (arguments.size() == 1) {
    server.ReplyWithMap(context, std::size(figures));  // An array, for a client of RESP2.
    for (const Figure& figure : figures) {
      server.ReplyWithSimpleString(context, figure.label);
      figure.Reply(context);
    }
    return;
  }
  for (const Figure& figure : figures) {
    if (!IsWord(BytesOf(arguments[1]), figure.word)) continue;
    server.ReplyWithArray(context, 1);
    return figure.Reply(context);
  }
  throw Error("syntax error; CAPACITY, SIZE, FILTERS, ITEMS or EXPANSION may follow the key");
}

}  // namespace winnow::valkey
