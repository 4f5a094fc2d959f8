#include "table/cell_builder.h"

#include <algorithm>
#include <span>

#include "util/assert.h"
#include "util/coding.h"
#include "util/keys.h"

namespace winnow {

void CellBuilder::AddText(std::string_view key, size_t start) {
  const size_t most_bytes = text_bytes_ + 2 * (key.size() - start);
  if (most_bytes > texts_.size()) texts_.resize(2 * most_bytes);
  char* const out = texts_.data() + text_bytes_;
  const char* const end =
      coder_ != nullptr ? coder_->Code(key, start, out) : CopyKey(key.substr(start), out);
  text_bytes_ += static_cast<size_t>(end - out);
  plain_text_bytes_ += key.size() - start;
}

void CellBuilder::Add(const Entry& entry, size_t shared, bool is_new_key) {
  WINNOW_ASSERT(count_ < kGroupEntries);
  const size_t i = count_++;
  if (i == 0) {
    flags_ = (coder_ != nullptr ? kCellIsCoded : 0) | (is_new_key ? 0 : kCellContinues);
    AddText(entry.key, 0);
    first_key_bytes_ = text_bytes_;
  } else {
    shared_[i - 1] = is_new_key ? shared : shared + 1;
    differing_[i - 1] = is_new_key ? entry.key[shared] : '\0';
    if (is_new_key) AddText(entry.key, shared + 1);
    rest_ends_[i - 1] = text_bytes_ - first_key_bytes_;
  }
  sequences_[i] = entry.sequence;
  kinds_[i] = static_cast<uint64_t>(entry.kind);
  expiries_[i] = static_cast<uint64_t>(entry.expiry);
  claims_[i] = entry.claim;
  if (entry.kind != EntryKind::kPut) flags_ |= kCellHasKinds;
  if (IsExpiring(entry.kind)) flags_ |= kCellHasExpiries;
  if (entry.claim != 0) flags_ |= kCellHasClaims;
  if (!entry.value.empty()) {
    flags_ |= kCellHasValues;
    values_.append(entry.value);
  }
  value_ends_[i] = values_.size();
}

std::string_view CellBuilder::EncodeHead(const PackedBytes& packed) {
  constexpr size_t kColumns = 7;
  const size_t room = 4 * kMaxVarintBytes + text_bytes_ + count_ +
                      kColumns * Column::MostBytes(count_) + Cell::kSlackBytes;
  char* const begin = head_.Take(room).data() + kMaxVarintBytes;
  char* out = begin;
  *out++ = static_cast<char>(flags_ | static_cast<uint8_t>(packed.compression));
  *out++ = static_cast<char>(count_);
  out = std::copy_n(texts_.data(), first_key_bytes_, StoreVarint(out, first_key_bytes_));
  if (count_ > 1) {
    // In whole bytes, which a search compares all at once.
    out = Column::Store({shared_.data(), count_ - 1}, out, /*least_bits=*/8);
    out = std::copy_n(differing_.data(), count_ - 1, out);
    out = Column::Store({rest_ends_.data(), count_ - 1}, out);
    out = std::copy(texts_.data() + first_key_bytes_, texts_.data() + text_bytes_, out);
  }
  out = Column::Store({sequences_.data(), count_}, out);
  if ((flags_ & kCellHasKinds) != 0) out = Column::Store({kinds_.data(), count_}, out);
  if ((flags_ & kCellHasExpiries) != 0) {
    // An entry of another kind takes the earliest time, which does not widen the column.
    const std::span<uint64_t> expiries(expiries_.data(), count_);
    const uint64_t earliest = std::ranges::min(expiries);
    for (size_t i = 0; i < count_; ++i) {
      if (!IsExpiring(static_cast<EntryKind>(kinds_[i]))) expiries[i] = earliest;
    }
    out = Column::Store(expiries, out);
  }
  if ((flags_ & kCellHasClaims) != 0) out = Column::Store({claims_.data(), count_}, out);
  if ((flags_ & kCellHasValues) != 0) {
    out = Column::Store({value_ends_.data(), count_}, out);
    out = StoreVarint(out, kCellCheckBytes + packed.bytes.size());
  }
  std::fill_n(out, Cell::kSlackBytes, '\0');
  char size[kMaxVarintBytes];
  return {std::copy_backward(size, StoreVarint(size, static_cast<uint64_t>(out - begin)), begin),
          out};
}

void CellBuilder::Clear() {
  constexpr size_t kKeptBytes = size_t{4} << 20;
  count_ = text_bytes_ = plain_text_bytes_ = 0;
  values_.clear();
  if (values_.capacity() > kKeptBytes) std::string().swap(values_);
}

}  // namespace winnow
