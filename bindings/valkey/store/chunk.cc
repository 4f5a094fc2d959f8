#include "bindings/valkey/store/chunk.h"

#include <algorithm>

#include "bindings/valkey/store/error.h"

namespace winnow::valkey {
namespace {

// A chunk is full once its items weigh this much.
constexpr size_t kFullWeight = 64 << 10;

constexpr uint64_t kHasValue = 2 * kMaxExpiry;

size_t WeightOf(const Member& member) { return member.item.size() + member.value.size() + 8; }

[[noreturn]] void FailOnDamage() { throw Error("a chunk of items is damaged"); }

void AppendVarint(std::string& out, uint64_t number) {
  for (; number >= 0x80; number >>= 7) out.push_back(static_cast<char>(number | 0x80));
  out.push_back(static_cast<char>(number));
}

uint64_t TakeVarint(std::string_view& in, uint64_t most) {
  uint64_t number = 0;
  for (int shift = 0; shift < 56 && !in.empty(); shift += 7) {
    const uint64_t byte = static_cast<uint8_t>(in.front());
    in.remove_prefix(1);
    number |= (byte & 0x7f) << shift;
    if (number > most) break;
    if (byte < 0x80) return number;
  }
  FailOnDamage();
}

std::string_view TakeBytes(std::string_view& in) {
  const size_t size = TakeVarint(in, in.size());
  if (size > in.size()) FailOnDamage();
  const std::string_view bytes = in.substr(0, size);
  in.remove_prefix(size);
  return bytes;
}

}  // namespace

absl::Time TimeOf(Expiry expiry) {
  return expiry == kNoExpiry ? absl::InfiniteFuture()
                             : absl::FromUnixMillis(static_cast<int64_t>(expiry));
}

Expiry ExpiryOf(const Member& member) {
  const absl::Time time = member.expiry.value_or(absl::InfiniteFuture());
  return time == absl::InfiniteFuture() ? kNoExpiry : static_cast<Expiry>(absl::ToUnixMillis(time));
}

void ChunkWriter::Add(const Member& member) {
  if (weight_ >= kFullWeight) Finish();
  const std::string_view item = member.item;
  const auto shared =
      static_cast<size_t>(std::ranges::mismatch(item, last_item_).in1 - item.data());
  AppendVarint(bytes_, ExpiryOf(member) + (member.value.empty() ? 0 : kHasValue));
  AppendVarint(bytes_, shared);
  AppendVarint(bytes_, item.size() - shared);
  bytes_.append(item.substr(shared));
  if (!member.value.empty()) {
    AppendVarint(bytes_, member.value.size());
    bytes_.append(member.value);
  }
  last_item_.assign(item.substr(0, kFullWeight));  // Nothing follows a longer one.
  weight_ += WeightOf(member);
}

void ChunkWriter::Finish() {
  if (!bytes_.empty()) sink_(bytes_);
  bytes_.clear();
  last_item_.clear();
  weight_ = 0;
}

void MemberList::Add(const Member& member, std::string_view prefix) {
  bytes_.append(prefix).append(member.item).append(member.value);
  shapes_.push_back({prefix.size() + member.item.size(), member.value.size(), member.expiry});
}

std::vector<Member> MemberList::members() const {
  std::vector<Member> members;
  members.reserve(size());
  std::string_view rest = bytes_;
  for (const Shape& shape : shapes_) {
    members.push_back({rest.substr(0, shape.item_bytes),
                       rest.substr(shape.item_bytes, shape.value_bytes), shape.expiry});
    rest.remove_prefix(shape.item_bytes + shape.value_bytes);
  }
  return members;
}

std::vector<std::string_view> MemberList::items() const {
  std::vector<std::string_view> items(size());
  std::ranges::transform(members(), items.begin(), &Member::item);
  return items;
}

MemberList ReadChunk(std::string_view chunk) {
  MemberList list;
  std::string item;
  for (size_t weight = 0; !chunk.empty();) {
    const uint64_t head = TakeVarint(chunk, kHasValue + kMaxExpiry);
    const Expiry expiry = head % kHasValue;
    if (expiry > kMaxExpiry || weight >= kFullWeight) FailOnDamage();
    item.resize(TakeVarint(chunk, item.size()));
    item.append(TakeBytes(chunk));
    const Member member = {item, head >= kHasValue ? TakeBytes(chunk) : "", TimeOf(expiry)};
    list.Add(member);
    weight += WeightOf(member);
  }
  return list;
}

}  // namespace winnow::valkey
