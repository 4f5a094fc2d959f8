#include <optional>
#include <string>

#include "tools/common/json.h"
#include "tools/winnow/commands.h"
#include "tools/winnow/input/row_file.h"
#include "tools/winnow/load/bulk_load.h"
#include "tools/winnow/store_flags.h"

namespace winnow::tools {
namespace {

struct DeleteFlags : StoreFlags {
  std::optional<std::string> key;
  RangeFlags range;
  bool all = false;
  std::optional<std::string> keys_from;
  RowReadOptions read;
};

// One slip must not delete more than was meant, so each way to choose keys stands alone, and whole.
absl::Status CheckChoice(const DeleteFlags& flags, const IteratorOptions& range) {
  const bool has_empty_prefix = range.prefix && range.prefix->empty();
  const int ways = flags.key.has_value() + flags.keys_from.has_value() + flags.all +
                   (range.prefix && !(has_empty_prefix && flags.all)) +
                   (range.lower_bound || range.upper_bound);
  if (ways == 0) return BadInput("KEY is required; see `winnow delete --help`");
  if (ways > 1) {
    return BadInput("give only one of KEY, --prefix, --from with --to, --keys-from and --all");
  }
  if (has_empty_prefix && !flags.all) {
    return BadInput(
        "the prefix is empty, and so matches every key; to delete them all, give --all");
  }
  if (range.lower_bound.has_value() != range.upper_bound.has_value()) {
    return BadInput("to delete a range, give both --from and --to");
  }
  if (!flags.keys_from && (flags.read.format || flags.read.has_columns())) {
    return BadInput("--key, --format and --header tell how to read the file of --keys-from");
  }
  return absl::OkStatus();
}

absl::Status DeleteFrom(OpenedSet& opened, const std::optional<std::string>& key,
                        const IteratorOptions& range, const DeleteFlags& flags) {
  if (key && (flags.set || key->size() >= kMaxKeyBytes)) return opened.set.Discard(*key).status();
  if (flags.set && flags.all) return opened.set.Clear();
  WriteBatch batch;
  if (key) {
    batch.Delete(*key);
  } else if (range.lower_bound && range.upper_bound) {
    batch.DeleteRange(*range.lower_bound, *range.upper_bound);
  } else {
    batch.DeletePrefix(range.prefix.value_or(""));
  }
  return WriteBatchTo(opened, batch, flags).status();
}

absl::StatusOr<ExitCode> RunDelete(const DeleteFlags& flags) {
  WINNOW_ASSIGN_OR_RETURN(const IteratorOptions range, flags.range.Decode(flags.hex));
  WINNOW_RETURN_IF_ERROR(CheckChoice(flags, range));
  if (flags.keys_from) {
    RowReadOptions read = flags.read;
    if (!read.format && !read.has_columns()) read.format = Format::kKeys;
    return BulkLoadFile(*flags.keys_from, read, BulkAction::kDelete, flags);
  }

  std::optional<std::string> key;
  if (flags.key) {
    WINNOW_ASSIGN_OR_RETURN(key, ArgumentBytes(*flags.key, flags.hex));
  }
  WINNOW_ASSIGN_OR_RETURN(OpenedSet opened, flags.OpenSet(Access::kWrite));
  if (key) key = StoredKeyOf(opened.set, *key, flags);
  WINNOW_RETURN_IF_ERROR(DeleteFrom(opened, key, range, flags));
  WINNOW_RETURN_IF_ERROR(opened.db->Close());
  if (flags.json) Json().Field("written", true).Print();
  return ExitCode::kSuccess;
}

}  // namespace

void AddDeleteCommand(Command& program) {
  Command command = program.AddCommand("delete", "Delete one key, a range, or the keys in a file");
  DeleteFlags& flags = BindAction(command, RunDelete);
  flags.AddWithHexTo(command);
  command.Add("KEY", &flags.key, "The key; put -- before one that starts with -");
  command.MakeOptional("KEY");
  flags.range.AddTo(command);
  command.Flag("--all", &flags.all, "Delete every key");
  command.Add("--keys-from FILE", &flags.keys_from,
              "A key on each line, as scan --keys-only writes\nthem; - is standard input");
  command.Repeated("--key COLUMN", &flags.read.key_columns,
                   "The file has rows, with keys as dedupe finds");
  command.Custom("--format FORMAT", OneOf<Format>(kFormatNames, &flags.read.format),
                 "The file is in one of load's formats");
  flags.AddRekeyTo(command);
  AddReadFlags(command, &flags.read);
  flags.AddWriterFlagsTo(command);
  command.Examples(
      {"winnow delete store greeting", "winnow delete store --hex ff00",
       "winnow delete store --prefix session:", "winnow delete store --from 2024-01 --to 2024-07",
       "winnow delete seen --keys-from failed.csv --key email"});
}

}  // namespace winnow::tools
