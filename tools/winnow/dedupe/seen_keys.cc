#include "tools/winnow/dedupe/seen_keys.h"

#include "util/status.h"

namespace winnow::tools {

absl::StatusOr<SeenKeys::Answers> SeenKeys::Ask(const std::vector<std::string_view>& keys,
                                                const std::vector<std::string_view>& ids) {
  if (claims_ && !claim_) claim_ = std::visit([](auto& set) { return set.NewClaim(); }, set_);
  Answers answers;
  if (NearSet* const near = std::get_if<NearSet>(&set_)) {
    WINNOW_ASSIGN_OR_RETURN(answers.matches,
                            claim_ ? near->AddMany(keys, ids, &*claim_) : near->FindMany(keys));
    for (const auto& match : answers.matches) answers.is_new.push_back(!match);
  } else if (claim_) {
    WINNOW_ASSIGN_OR_RETURN(answers.is_new, claim_->AddMany(keys));
  } else {
    WINNOW_ASSIGN_OR_RETURN(answers.is_new, std::get<Set>(set_).ContainsMany(keys));
    for (uint8_t& flag : answers.is_new) flag = flag == 0;
  }
  return answers;
}

absl::Status SeenKeys::Commit() {
  return claim_ ? std::exchange(claim_, std::nullopt)->Commit() : absl::OkStatus();
}

}  // namespace winnow::tools
