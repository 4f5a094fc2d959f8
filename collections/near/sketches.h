// What a set of near-duplicates stores for a text.
//
// Its record has a byte for each place of its signature, and then its id. Each of its bands is a
// key too, whose value is the key of the record. A band stays with the first text that had it, so
// the cost of a lookup is bounded however many texts share some boilerplate. The later ones are
// found by their other bands.
//
// These keys and values reach the disk. Each hash is XXH3_64, of places in little-endian order.
//
//   't' | hash of the signature (8)                    the low byte of Mix of each place | the id
//   'b' | hash of a band + its first place's index (8) the 't' key of the first text that had it
#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "collections/near/signature.h"

namespace winnow {

inline constexpr std::string_view kTextRecordPrefix = "t";

// The keys and signatures of some texts.
class Sketches {
 public:
  // As many as one write should hold.
  static constexpr size_t kMostTexts = 256;

  Sketches(std::span<const std::string_view> texts, size_t band_places);

  size_t size() const { return signatures_.size(); }
  // A text's first key is that of its record, and the others are its bands.
  size_t keys_per_text() const { return keys_per_text_; }
  std::span<const std::string_view> keys() const { return keys_; }
  std::span<const std::string_view> KeysOf(size_t text) const {
    return keys().subspan(text * keys_per_text_, keys_per_text_);
  }
  std::string_view RecordKeyOf(size_t text) const { return KeysOf(text).front(); }
  // As a record has it.
  std::string_view SignatureAt(size_t text) const {
    return {signatures_[text].data(), kSignaturePlaces};
  }

  // Whether a band's value can be the key of a record.
  static bool IsRecordKey(std::string_view value) {
    return value.size() == sizeof(Key) && value.starts_with(kTextRecordPrefix);
  }

 private:
  using Key = std::array<char, 9>;

  const size_t keys_per_text_;
  std::vector<std::array<char, kSignaturePlaces>> signatures_;
  std::vector<Key> key_bytes_;
  std::vector<std::string_view> keys_;
};

// The most similar to one text of the records that it is shown. Of equals it keeps the first.
class BestMatch {
 public:
  BestMatch(std::string_view signature, double threshold);

  // The id must outlive this.
  void Consider(std::string_view signature, std::string_view id);
  void Consider(std::string_view record) {
    if (record.size() < kSignaturePlaces) return;
    Consider(record.substr(0, kSignaturePlaces), record.substr(kSignaturePlaces));
  }
  bool has_match() const { return has_match_; }
  std::optional<std::string> id() const {
    return has_match_ ? std::optional<std::string>(id_) : std::nullopt;
  }

 private:
  std::string_view signature_;
  size_t places_needed_;
  bool has_match_ = false;
  std::string_view id_;
};

}  // namespace winnow
