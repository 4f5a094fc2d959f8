// How a set's keys are made from the items that it is given.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace winnow {

// The differences between items that do not count. Normalising twice is the same as doing it once.
struct Normalization {
  bool operator==(const Normalization&) const = default;

  // With `has_parts`, tabs divide the item into parts that are normalised one by one. A tab or a
  // backslash inside a part has a backslash before it.
  std::string Apply(std::string_view item, bool has_parts = false) const;
  // Of "url", "case" and "space".
  std::vector<std::string_view> Names() const;

  // The steps of RFC 3986 that keep a URL's meaning, and no fragment unless it starts with / or !.
  // An item that is not a URL with a scheme and a host stays as it is.
  bool url = false;
  // Unicode's case folding, and then its composed form (NFC). An item that is not UTF-8 stays as it
  // is.
  bool letter_case = false;
  // Each run of Unicode's white space becomes one space, and none is left at either end.
  bool space = false;
};

// BLAKE2b with 16 bytes of output.
std::string DigestOf(std::string_view item);

// A set remembers this, so that no later run makes its keys in another way. A part that is left out
// says nothing, and is taken from the set.
struct KeyRule {
  bool operator==(const KeyRule&) const = default;

  bool changes_items() const {
    return normalize.value_or(Normalization()) != Normalization() || hash.value_or(false);
  }
  bool is_near() const { return near.value_or(0) != 0; }
  // What a set with this rule stores for an item.
  std::string KeyOf(std::string_view item) const;

  // The first three tell how a program makes items from its rows, and a set only remembers them.
  // The columns or fields of a key, in order. An empty list is the whole row.
  std::optional<std::vector<std::string>> columns = {};
  // Whether those columns were taken because they were all that the rows had.
  bool has_all_columns = false;
  // Whether lines are taken byte for byte, and not as text.
  std::optional<bool> exact_lines = {};

  // A set applies these two, in this order, to every item that it is given.
  std::optional<Normalization> normalize = {};
  std::optional<bool> hash = {};  // Whether the item's DigestOf stands for it.

  // The threshold of a NearSet, or 0 for an exact set.
  std::optional<double> near = {};
};

}  // namespace winnow
