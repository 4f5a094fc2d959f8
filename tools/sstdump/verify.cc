// Checks all of each table, and lists all that is wrong with it.
#include "table/table_check.h"
#include "tools/common/output.h"
#include "tools/common/text.h"
#include "tools/common/units.h"
#include "tools/sstdump/command.h"
#include "tools/sstdump/describe.h"

namespace winnow::sstdump {
namespace {

class VerifyTables final : public Command {
 public:
  using Command::Command;

  absl::Status Visit(const Table& table) override {
    WINNOW_ASSIGN_OR_RETURN(const TableCheck check, CheckTable(table));
    Report(table.path(), check);
    return absl::OkStatus();
  }

  void VisitUnopened(const std::string& path, const absl::Status& error) override {
    IsDamage(error) ? Report(path, {.damage = {{error}}}) : faults_.Note(error);
  }

  void Finish() override {
    if (request_.json || request_.table_count < 2) return;
    const size_t unchecked = request_.table_count - sound_ - damaged_;
    tools::Stdout().Line("\n", tools::CountOf(request_.table_count, "table"), ": ", sound_,
                         " sound, ", damaged_, " damaged",
                         unchecked > 0 ? Cat(", ", unchecked, " not checked") : "");
  }

  // The exit code must cover every table, even if nobody reads the output.
  bool done() const override { return false; }

 private:
  void Report(const std::string& path, const TableCheck& check) {
    ++(check.damage.empty() ? sound_ : damaged_);
    if (!check.damage.empty()) faults_.Raise(tools::ExitCode::kDamage);
    request_.json ? PrintJson(path, check) : PrintText(path, check);
  }

  void PrintText(const std::string& path, const TableCheck& check) const {
    tools::Output& out = tools::Stdout();
    const std::string entries = tools::CountOf(check.entries, "entry", "entries");
    if (check.damage.empty()) return out.Line(tools::Printable(path), ": sound, ", entries);
    out.Line(tools::Printable(path), ": DAMAGED, ", entries, " readable");
    for (const TableDamage& damage : check.damage) {
      std::string_view message = MessageOf(damage.error);
      if (message.starts_with(path + ": ")) message.remove_prefix(path.size() + 2);
      out.Line("  ", tools::Printable(message));
      if (damage.unreadable) out.Line("    keys ", RangeText(*damage.unreadable, request_.hex));
    }
  }

  void PrintJson(const std::string& path, const TableCheck& check) const {
    tools::Json json;
    json.Bytes("file", path).Field("ok", check.damage.empty());
    std::vector<tools::Json> faults;
    for (const TableDamage& damage : check.damage) {
      tools::Json& fault = faults.emplace_back().Field("message", MessageOf(damage.error));
      if (!damage.unreadable) continue;
      fault.Bytes("begin", damage.unreadable->begin, request_.hex);
      fault.Bytes("end", damage.unreadable->end, request_.hex);
    }
    tools::Stdout().Line(json.Field("entries", check.entries).Field("damage", faults).Text());
  }

  size_t sound_ = 0;
  size_t damaged_ = 0;
};

}  // namespace

std::unique_ptr<Command> MakeVerify(const Request& request, Faults& faults) {
  return std::make_unique<VerifyTables>(request, faults);
}

}  // namespace winnow::sstdump
