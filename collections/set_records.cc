#include "collections/set_records.h"

#include <bit>

#include "collections/key_rules.h"
#include "collections/near/signature.h"
#include "util/coding.h"
#include "util/status.h"

namespace winnow {
namespace {

// The parts of a key rule. One that a reader does not know makes it refuse the set.
enum Part : uint64_t {
  kColumnsPart = 1,
  kAllColumnsPart,
  kTextLinesPart,
  kExactLinesPart,
  kUrlPart,
  kCasePart,
  kSpacePart,
  kHashPart,
  kNearPart,
};

absl::Status MalformedError() { return absl::DataLossError("the record of a set is malformed"); }

}  // namespace

absl::StatusOr<SetDescription> SetDescription::Parse(std::string_view bytes) {
  Decoder in(bytes);
  SetDescription description = {in.Varint()};
  for (KeyRule& rule = description.key_rule; !in.empty();) {
    const uint64_t part = in.Varint();
    if (part == kColumnsPart || part == kAllColumnsPart) {
      rule.has_all_columns = part == kAllColumnsPart;
      rule.columns.emplace();
      for (uint64_t left = in.Varint(); left > 0 && in.ok(); --left)
        rule.columns->emplace_back(in.Sized());
    } else if (part == kTextLinesPart || part == kExactLinesPart) {
      rule.exact_lines = part == kExactLinesPart;
    } else if (part == kUrlPart || part == kCasePart || part == kSpacePart) {
      Normalization& how = rule.normalize ? *rule.normalize : rule.normalize.emplace();
      (part == kUrlPart ? how.url : part == kCasePart ? how.letter_case : how.space) = true;
    } else if (part == kHashPart) {
      rule.hash = true;
    } else if (part == kNearPart) {
      rule.near = std::bit_cast<double>(in.Fixed<uint64_t>());
      description.band_places = in.Varint();
      if (!rule.is_near() || !CheckKeyRule(rule).ok() || description.band_places == 0 ||
          description.band_places > kSignaturePlaces)
        return MalformedError();
    } else {
      return absl::UnimplementedError("the set's keys are made in a way that needs a newer Winnow");
    }
  }
  if (!in.finished()) return MalformedError();
  return description;
}

std::string SetDescription::Encode() const {
  std::string out;
  AppendVarint(out, number);
  if (key_rule.columns) {
    AppendVarint(out, key_rule.has_all_columns ? kAllColumnsPart : kColumnsPart);
    AppendVarint(out, key_rule.columns->size());
    for (const std::string& column : *key_rule.columns) AppendSized(out, column);
  }
  if (key_rule.exact_lines)
    AppendVarint(out, *key_rule.exact_lines ? kExactLinesPart : kTextLinesPart);
  const Normalization how = key_rule.normalize.value_or(Normalization());
  if (how.url) AppendVarint(out, kUrlPart);
  if (how.letter_case) AppendVarint(out, kCasePart);
  if (how.space) AppendVarint(out, kSpacePart);
  if (key_rule.hash == true) AppendVarint(out, kHashPart);
  if (key_rule.is_near()) {
    AppendVarint(out, kNearPart);
    AppendFixed(out, std::bit_cast<uint64_t>(*key_rule.near));
    AppendVarint(out, band_places);
  }
  return out;
}

absl::StatusOr<SetTally> SetTally::Parse(std::string_view bytes) {
  Decoder in(bytes);
  SetTally tally;
  if (const uint64_t count = in.Varint(); count > 0) tally.count = count - 1;
  if (const auto micros = static_cast<int64_t>(in.Varint()); micros > 0)
    tally.ttl = absl::Microseconds(micros);
  tally.last_repair = in.Sized();
  if (!in.finished()) return MalformedError();
  return tally;
}

std::string SetTally::Encode() const {
  std::string out;
  AppendVarint(out, count ? *count + 1 : 0);
  AppendVarint(out, ttl == absl::InfiniteDuration()
                        ? 0
                        : absl::ToInt64Microseconds(absl::Ceil(ttl, absl::Microseconds(1))));
  AppendSized(out, last_repair);
  return out;
}

}  // namespace winnow
