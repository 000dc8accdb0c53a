#include "lockstep/cli/conform_report.h"

#include <algorithm>
#include <array>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "lockstep/cli/wording.h"

namespace lockstep::cli {
namespace {

using ConformResult = ConformReport::Result;

// The others get their first line and their command.
constexpr size_t kFindingsShownInFull = 3;
constexpr size_t kMostCasesNamed = 6;

std::string RuleTable(const ConformReport& report) {
  std::string text;
  for (const ConformReport::RuleRow& row : report.rules) {
    absl::StrAppendFormat(&text, "%-13s %-12s %s\n", Label(row.rule), Name(row.result), row.remark);
  }
  return text;
}

std::string OutOfReachText(const ConformReport& report) {
  const ConformReport::OutOfReach& out = report.out_of_reach;
  return WrappedList("rules out of reach", out.rules) +
         WrappedList("calls not declared", out.calls) +
         WrappedList("features not declared", out.features) +
         WrappedList("opcodes not declared", out.opcodes) +
         WrappedList("element types not declared", out.element_types) +
         WrappedList("provocations not applied", out.provocations);
}

std::string GeneratedText(const FuzzReport& run) {
  return absl::StrFormat("generated: %s, %s, %s (seed %d); %d with no verdict\n",
                         Counted(run.traces, "trace"), Counted(run.races, "race"),
                         Counted(run.programs, "program"), run.seed, run.unknown);
}

std::string FindingText(const ConformReport& report, size_t number) {
  std::vector<std::string> names;
  size_t count = 0;
  for (const ConformReport::CaseRow& row : report.cases) {
    if (row.finding != number || ++count > kMostCasesNamed) continue;
    names.push_back(row.name + (row.only_after_others ? " (only after other cases)" : ""));
  }
  if (count > names.size()) names.push_back(absl::StrCat("and ", count - names.size(), " more"));
  const FailedCase& failed = report.findings[number];
  return absl::StrCat("\n", number < kFindingsShownInFull ? ToText(failed) : ToBriefText(failed),
                      names.empty() ? "it is a generated case\n" : WrappedList("cases", names));
}

std::string Conclusion(const ConformReport& report) {
  std::vector<std::string> counts;
  for (const ConformResult result :
       {ConformResult::kPass, ConformResult::kFail, ConformResult::kCrash, ConformResult::kHang,
        ConformResult::kKnown, ConformResult::kUnknown, ConformResult::kUnsupported,
        ConformResult::kSkipped}) {
    const int count = report.Count(result);
    if (count > 0) counts.push_back(absl::StrCat(count, " ", Name(result)));
  }
  std::string verdict = report.IsConclusive() ? "no finding" : "no verdict";
  if (!report.findings.empty()) {
    verdict = Counted(std::ssize(report.findings), "finding");
  } else if (report.HasFindings()) {
    verdict = "the known failures are out of date";
  }
  return absl::StrFormat("%s: %s; %s: %s (%.1f s)\n", report.backend, verdict,
                         Counted(std::ssize(report.cases), "case"), absl::StrJoin(counts, ", "),
                         report.seconds);
}

}  // namespace

int ConformReport::Count(Result result) const {
  return static_cast<int>(std::ranges::count(cases, result, &CaseRow::result));
}

bool ConformReport::IsConclusive() const {
  const bool judged_any = Count(Result::kPass) + Count(Result::kKnown) > 0 ||
                          (generated && generated->cases > generated->unknown);
  return judged_any && Count(Result::kUnknown) == 0 && !interrupted;
}

const char* Name(ConformReport::Result result) {
  constexpr std::array kNames = {"n/a",   "skipped", "unsupported", "pass", "unknown",
                                 "known", "fail",    "hang",        "crash"};
  return kNames[static_cast<size_t>(result)];
}

std::string ToText(const ConformReport& report) {
  const bool has_version = report.declared && !report.declared->version.empty();
  std::string text = absl::StrFormat(
      "%s%s, suite %d, %s\n\n%s\n%s%s", report.backend,
      has_version ? absl::StrCat(" (", report.declared->version, ")") : "", report.suite_version,
      report.strict ? "required rules and habits" : "required rules", RuleTable(report),
      report.generated ? GeneratedText(*report.generated) : "", OutOfReachText(report));
  text += NoteLines(report.notes);
  for (size_t i = 0; i < report.findings.size(); ++i) text += FindingText(report, i);
  text += "\n";
  for (const ConformReport::UnexpectedPass& pass : report.unexpected_passes) {
    absl::StrAppend(&text, pass.place, ": ", pass.name, " is a known failure, but passes\n");
  }
  return text + Conclusion(report);
}

}  // namespace lockstep::cli
