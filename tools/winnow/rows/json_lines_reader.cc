#include "tools/common/text.h"
#include "tools/winnow/rows/column_names.h"
#include "tools/winnow/rows/json_object.h"
#include "tools/winnow/rows/readers.h"

namespace winnow::tools {
namespace {

class JsonLinesReader final : public RowReader {
 public:
  JsonLinesReader(TextSource* source, RowReadOptions options)
      : source_(source), options_(std::move(options)) {}

  absl::StatusOr<bool> Next(Row* row) override {
    std::string_view line;
    if (!source_->NextFilled(&line)) {
      WINNOW_RETURN_IF_ERROR(source_->status());
      return false;
    }
    *row = {};
    absl::Status status = object_.Parse(line);
    if (status.ok()) status = options_.has_columns() ? ExtractNamed(row) : ExtractDumped(row);
    if (!status.ok()) return source_->Error(MessageOf(status));
    return true;
  }

 private:
  absl::Status ExtractNamed(Row* row) {
    WINNOW_ASSIGN_OR_RETURN(const size_t key,
                            Find(options_.key_column.value_or("key"), &key_spelling_));
    WINNOW_RETURN_IF_ERROR(TakeKey(key, options_.hex, row));
    if (!options_.value_column) return absl::OkStatus();
    WINNOW_ASSIGN_OR_RETURN(const size_t value, Find(*options_.value_column, &value_spelling_));
    return Take(value, options_.hex, &row->value, &value_);
  }

  // Any other field would be lost without a word, so it is refused.
  absl::Status ExtractDumped(Row* row) {
    const size_t absent = object_.names().size();
    size_t used = 0;
    const auto find = [&](std::string_view name) {
      const std::vector<size_t> found = FindName(object_.names(), name);
      used += found.empty() ? 0 : 1;
      return found.empty() ? absent : found.front();
    };
    const size_t plain_key = find("key");
    const size_t key = plain_key != absent ? plain_key : find("key_hex");
    const size_t plain_value = find("value");
    const size_t value = plain_value != absent ? plain_value : find("value_hex");
    const size_t expiry = used < object_.names().size() ? find("expiry") : absent;
    if (key == absent || value == absent || used != object_.names().size()) {
      return absl::InvalidArgumentError(
          Cat("the fields are ", ListNames(object_.names()),
              ", not a key, a value and perhaps an expiry; choose with --key and --value"));
    }
    WINNOW_RETURN_IF_ERROR(TakeKey(key, options_.hex || key != plain_key, row));
    WINNOW_RETURN_IF_ERROR(Take(value, options_.hex || value != plain_value, &row->value, &value_));
    if (expiry == absent || object_.is_null(expiry)) return absl::OkStatus();
    return ParseExpiry(object_.value(expiry), &row->expiry);
  }

  // The first object settles how the file spells a name. Otherwise, one that lacks its "id" would
  // be keyed by its "_id".
  absl::StatusOr<size_t> Find(const std::string& name, std::optional<std::string>* spelling) const {
    const std::vector<std::string_view>& names = object_.names();
    const std::vector<size_t> found = FindName(names, name);
    if (found.size() != 1) {
      return absl::InvalidArgumentError(Cat(found.empty() ? "no" : "more than one",
                                            " field is named ", Quoted(name), "; the fields are ",
                                            ListNames(names)));
    }
    const std::string_view here = names[found.front()];
    if (!spelling->has_value()) spelling->emplace(here);
    if (here == **spelling) return found.front();
    return absl::InvalidArgumentError(Cat("this object has ", Quoted(here), " where the first has ",
                                          Quoted(**spelling),
                                          "; every object must spell the field the same way"));
  }

  absl::Status TakeKey(size_t index, bool hex, Row* row) {
    if (object_.is_null(index)) return absl::InvalidArgumentError("the key is null");
    return Take(index, hex, &row->key, &key_);
  }

  absl::Status Take(size_t index, bool hex, std::string_view* bytes, std::string* storage) const {
    if (hex) WINNOW_RETURN_IF_ERROR(DecodeHex(object_.value(index), storage));
    *bytes = hex ? *storage : object_.value(index);
    return absl::OkStatus();
  }

  TextSource* source_;
  RowReadOptions options_;
  JsonObject object_;
  std::optional<std::string> key_spelling_;
  std::optional<std::string> value_spelling_;
  std::string key_;
  std::string value_;
};

}  // namespace

std::unique_ptr<RowReader> NewJsonLinesReader(TextSource* source, const RowReadOptions& options) {
  return std::make_unique<JsonLinesReader>(source, options);
}

}  // namespace winnow::tools
