#include "lockstep/cli/conform_table.h"

#include <algorithm>
#include <iterator>
#include <map>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "lockstep/cli/rules_command.h"
#include "lockstep/cli/wording.h"

namespace lockstep::cli {
namespace {

using TableResult = ConformReport::Result;

// A finding counts against it, besides the rules of its cases.
Rule RuleCitedBy(const FailedCase& finding) {
  return RuleHeldAgainstABackend(finding.failure.rule);
}

// A wrong status code ends a case, but says nothing against the case's own rule.
TableResult ResultForItsRule(const ConformReport::CaseRow& row, const ConformReport& report) {
  const bool is_only_a_code = row.finding && row.rule != Rule::kStatusCodes &&
                              RuleCitedBy(report.findings[*row.finding]) == Rule::kStatusCodes;
  return is_only_a_code ? TableResult::kUnknown : row.result;
}

// Such as "5 pass, 2 unsupported".
std::string CountsText(const std::map<TableResult, int>& counts) {
  std::vector<std::string> parts;
  for (auto count = counts.rbegin(); count != counts.rend(); ++count) {
    parts.push_back(absl::StrCat(count->second, " ", Name(count->first)));
  }
  return absl::StrJoin(parts, ", ");
}

// A long list of needs would not fit the table. Its case's row has all of it.
std::string Abridged(const std::string& list) {
  constexpr size_t kMostItems = 3;
  std::vector<std::string> items = absl::StrSplit(list, ", ");
  if (items.size() <= kMostItems + 1) return list;
  const size_t others = items.size() - kMostItems;
  items.resize(kMostItems);
  return absl::StrCat(absl::StrJoin(items, ", "), " and ", others, " more");
}

ConformReport::RuleRow RowOf(Rule rule, const ConformReport& report) {
  ConformReport::RuleRow row = {rule};
  std::map<TableResult, int> counts;
  std::string obstacle;  // The least that kept a case from being run.
  for (const ConformReport::CaseRow& of_case : report.cases) {
    if (of_case.rule != rule) continue;
    const TableResult result = ResultForItsRule(of_case, report);
    ++row.cases;
    ++counts[result];
    row.passed += result == TableResult::kPass;
    row.result = std::max(row.result, result);
    if (result < TableResult::kPass &&
        (obstacle.empty() || of_case.message.size() < obstacle.size())) {
      obstacle = of_case.message;
    }
  }
  row.remark = row.result < TableResult::kPass ? Abridged(obstacle) : CountsText(counts);
  int citations = 0;
  for (const FailedCase& finding : report.findings) {
    if (RuleCitedBy(finding) != rule) continue;
    ++citations;
    row.result = std::max(row.result, ResultOf(finding.failure));
  }
  if (citations > 0) {
    row.remark = absl::StrCat(CountsText(counts), counts.empty() ? "" : "; ", "cited by ",
                              Counted(citations, "finding"));
  }
  return row;
}

std::vector<std::string> NotDeclared(const fuzz::Capabilities& declared,
                                     fuzz::Capabilities::Kind kind) {
  std::vector<std::string> missing = fuzz::Capabilities::All().Names(kind);
  for (const std::string& name : declared.Names(kind)) std::erase(missing, name);
  return missing;
}

std::vector<std::string> ProvocationsNotApplied(const fuzz::Subject& subject) {
  using enum fuzz::BackendFeature;
  const fuzz::Capabilities& declared =
      subject.declared ? subject.declared->capabilities : fuzz::Capabilities::All();
  const auto has = [&](const char* call) { return declared.calls.contains(call); };
  const bool is_open = subject.insight == fuzz::Subject::Insight::kWhole;
  std::vector<std::string> missing;
  for (const auto& [is_applied, name] : {
           std::pair(is_open, "reordered tasks"),
           {is_open, "a device held back inside a run"},
           {is_open, "delayed transfers"},
           {is_open, "poisoned memory"},
           {is_open, "failing allocations"},
           {declared.Has(kThreads), "racing threads"},
           {declared.Has(kNestedCalls), "calls from callbacks"},
           {has(call::Cancel::kName), "cancels"},
           {has(call::AbortChannel::kName) || has(call::AbortPermute::kName), "aborts"},
           {has(call::Permute::kName), "ranks that arrive late"},
           {has(call::ReleaseBuffer::kName), "early releases"},
           {declared.Has(kAsyncExecute), "overlapping runs"},
           {declared.Has(kDonation), "donation"},
           {declared.Has(kHostTransfers), "failing hosts"},
           {declared.Has(kDeadlockDetection), "deadlocking programs"},
       }) {
    if (!is_applied) missing.emplace_back(name);
  }
  return missing;
}

}  // namespace

ConformReport::Result ResultOf(const fuzz::Failure& failure) {
  if (failure.kind == fuzz::Failure::Kind::kCrash) return TableResult::kCrash;
  return failure.hangs ? TableResult::kHang : TableResult::kFail;
}

Rule RuleHeldAgainstABackend(Rule cited) {
  return Info(cited).binds == RuleInfo::Binds::kBackend ? cited : Rule::kResults;
}

void AddRuleRows(bool is_filtered, ConformReport& report) {
  for (const RuleInfo& info : AllRules()) {
    ConformReport::RuleRow row = {.rule = info.rule,
                                  .remark = absl::StrCat("binds the ", Name(info.binds))};
    if (info.binds == RuleInfo::Binds::kBackend) row = RowOf(info.rule, report);
    if (report.generated) {
      row.generated = report.generated->rules_exercised.at(static_cast<size_t>(info.rule)).second;
    }
    if (!is_filtered || row.result != TableResult::kNotBinding) report.rules.push_back(row);
  }
}

void AddOutOfReach(const fuzz::Subject& subject, ConformReport& report) {
  using enum fuzz::Capabilities::Kind;
  ConformReport::OutOfReach& out = report.out_of_reach;
  for (const ConformReport::RuleRow& row : report.rules) {
    if (row.result == TableResult::kUnsupported) out.rules.emplace_back(Label(row.rule));
  }
  out.provocations = ProvocationsNotApplied(subject);
  if (!subject.declared) return;
  const fuzz::Capabilities& declared = subject.declared->capabilities;
  out.calls = NotDeclared(declared, kCall);
  out.features = NotDeclared(declared, kFeature);
  out.opcodes = NotDeclared(declared, kOpcode);
  out.element_types = NotDeclared(declared, kElementType);
}

}  // namespace lockstep::cli
