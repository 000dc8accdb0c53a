#include "lockstep/cli/conform_command.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "lockstep/cli/conform_table.h"
#include "lockstep/cli/rules_command.h"
#include "lockstep/cli/wording.h"
#include "lockstep/fuzz/campaign/case_files.h"
#include "lockstep/fuzz/campaign/stop_signals.h"
#include "lockstep/fuzz/conform/examination.h"
#include "lockstep/fuzz/conform/sequence.h"
#include "lockstep/fuzz/conform/suite.h"
#include "lockstep/fuzz/declaration/needs.h"
#include "lockstep/spec/check.h"
#include "lockstep/spec/files.h"

namespace lockstep::cli {
namespace {

using fuzz::KnownFailure;
using fuzz::SuiteCase;
using CaseResult = ConformReport::Result;

constexpr int64_t kGeneratedCases = 300;
constexpr double kGeneratedSeconds = 10;
constexpr int kTriesOfASavedTrace = 20;  // It may be a race.

bool IsFiltered(const ConformRequest& request) {
  return !request.rules.empty() || !request.cases.empty();
}

bool MatchesAnyCase(const std::string& pattern, const std::vector<SuiteCase>& suite) {
  return std::ranges::any_of(
      suite, [&](const SuiteCase& one) { return fuzz::NameMatches(pattern, one.name); });
}

absl::Status NoSuchCase(const std::string& place, const std::string& pattern) {
  return absl::InvalidArgumentError(absl::StrCat(place, "no case of the suite matches '", pattern,
                                                 "'; `lockstep conform --list` names them"));
}

std::string NameOfSaved(const KnownFailure& entry) { return "saved/" + entry.text; }

// The cases that the filters leave. A saved case has no rule until it has been run.
struct Selection {
  std::vector<SuiteCase> suite;
  std::vector<const KnownFailure*> saved;
};

absl::StatusOr<Selection> Select(std::vector<SuiteCase> suite, const fuzz::KnownFailures& known,
                                 const ConformRequest& request) {
  std::set<Rule> rules;
  for (const std::string& label : request.rules) {
    LOCKSTEP_ASSIGN_OR_RETURN(const RulesReport named, Rules(label));
    for (const RuleInfo& info : named.rules) rules.insert(info.rule);
  }
  std::set<std::string> unused(request.cases.begin(), request.cases.end());
  const auto is_wanted = [&](const std::string& name, std::optional<Rule> rule) {
    bool is_named = request.cases.empty();
    for (const std::string& pattern : request.cases) {
      if (!fuzz::NameMatches(pattern, name)) continue;
      is_named = true;
      unused.erase(pattern);
    }
    return is_named && (rules.empty() || (rule && rules.contains(*rule)));
  };
  Selection selection;
  for (const KnownFailure& entry : known.entries) {
    if (entry.kind == KnownFailure::Kind::kSuite && !MatchesAnyCase(entry.text, suite)) {
      return NoSuchCase(entry.place + ": ", entry.text);
    }
    if (entry.saved && is_wanted(NameOfSaved(entry), std::nullopt)) {
      selection.saved.push_back(&entry);
    }
  }
  for (SuiteCase& one : suite) {
    if (is_wanted(one.name, one.rule)) selection.suite.push_back(std::move(one));
  }
  if (!unused.empty()) return NoSuchCase("", *unused.begin());
  if (!selection.suite.empty() || !selection.saved.empty()) return selection;
  return absl::InvalidArgumentError(
      "the filters leave no case; rules that bind callers or programs have none");
}

class ConformCommand {
 public:
  ConformCommand(const ConformRequest& request, const fuzz::Subject& subject,
                 const fuzz::KnownFailures& known, const ProgressLine& progress)
      : request_(request), subject_(subject), known_(known), progress_(progress) {
    report_.backend = request.search.backend;
    report_.declared = subject.declared;
    report_.suite_version = fuzz::kSuiteVersion;
    report_.strict = subject.strict;
    report_.deadline_seconds = fuzz::Seconds(subject.deadline).count();
  }

  absl::StatusOr<ConformReport> Run(const Selection& selection) && {
    for (const SuiteCase& one : selection.suite) Ask(one);
    for (const KnownFailure* entry : selection.saved) Ask(*entry);
    LOCKSTEP_ASSIGN_OR_RETURN(
        answers_, fuzz::Examine(questions_, subject_,
                                [&](const std::string& doing) { progress_.Show(doing); }));
    for (size_t i = 0; i < answers_.size(); ++i) RecordAnswer(i);
    FindUnexpectedPasses();
    LOCKSTEP_RETURN_IF_ERROR(AddFindings());
    LOCKSTEP_RETURN_IF_ERROR(AddGeneratedRun());
    report_.interrupted = fuzz::StopRequested();
    AddRuleRows(IsFiltered(request_), report_);
    AddOutOfReach(subject_, report_);
    AddNotes();
    return std::move(report_);
  }

 private:
  // Beside each question.
  struct Asked {
    size_t row;
    const KnownFailure* entry;
  };

  ConformReport::CaseRow& RowOf(size_t question) { return report_.cases[asked_[question].row]; }

  void Ask(fuzz::Question question, const KnownFailure* entry) {
    question.is_expected_to_fail = entry != nullptr;
    questions_.push_back(std::move(question));
    asked_.push_back({report_.cases.size() - 1, entry});
  }

  void Ask(const SuiteCase& one) {
    ConformReport::CaseRow& row =
        report_.cases.emplace_back(ConformReport::CaseRow{one.name, one.rule});
    if (one.rule == Rule::kLogicalBuffers && subject_.insight != fuzz::Subject::Insight::kWhole) {
      row.result = CaseResult::kUnsupported;
      row.message = "no call shows a backend's logical buffers";
    } else if (Info(one.rule).force == RuleInfo::Force::kHabit && !subject_.strict) {
      row.result = CaseResult::kSkipped;
      row.message = "a habit, which only --strict checks";
    } else {
      Ask({one.name, one.Variations(subject_.insight),
           [&one](int number) { return one.Variation(number); }},
          known_.OfSuiteCase(one.name));
    }
  }

  void Ask(const KnownFailure& entry) {
    const std::string& name =
        report_.cases.emplace_back(ConformReport::CaseRow{NameOfSaved(entry)}).name;
    Ask({name, entry.saved()->IsProgram() ? 1 : kTriesOfASavedTrace,
         [&entry](int) { return entry.saved(); }},
        &entry);
  }

  void RecordAnswer(size_t question) {
    const fuzz::Answer& answer = answers_[question];
    ConformReport::CaseRow& row = RowOf(question);
    if (answer.passed()) return;
    if (!answer.failure) {
      row.result = answer.unsupported ? CaseResult::kUnsupported : CaseResult::kUnknown;
      row.message = answer.no_verdict_because;
      return;
    }
    row.result = ResultOf(*answer.failure);
    row.message = absl::StrCat(Label(answer.failure->rule), ": ", answer.failure->summary);
    const KnownFailure* entry = asked_[question].entry;
    if (entry == nullptr) return;
    row.result = CaseResult::kKnown;
    if (!entry->reason.empty()) row.message = absl::StrCat(entry->reason, "; ", row.message);
    if (!row.rule) row.rule = RuleHeldAgainstABackend(answer.failure->rule);
  }

  // An entry is out of date once all the cases that it stands for pass.
  void FindUnexpectedPasses() {
    const std::string version = subject_.declared ? subject_.declared->version : report_.backend;
    for (const KnownFailure& entry : known_.entries) {
      CaseResult worst = CaseResult::kUnsupported;
      for (size_t i = 0; i < asked_.size(); ++i) {
        if (asked_[i].entry == &entry) worst = std::max(worst, RowOf(i).result);
      }
      const bool saw_only_some = IsFiltered(request_) && absl::StrContains(entry.text, '*');
      if (worst != CaseResult::kPass || entry.is_flaky || saw_only_some) continue;
      if (absl::StrContains(version, entry.version)) {
        report_.unexpected_passes.push_back({entry.place, entry.text});
      } else {
        report_.notes.push_back(absl::StrCat(entry.place, ": ", entry.text, " failed with ",
                                             entry.version, ", and passes with this version"));
      }
    }
  }

  // The first failure of each rule goes first, in case the time runs out.
  std::vector<size_t> ShrinkingOrder() {
    std::vector<size_t> firsts;
    std::vector<size_t> others;
    std::set<std::optional<Rule>> rules;
    for (size_t i = 0; i < answers_.size(); ++i) {
      if (RowOf(i).result < CaseResult::kFail) continue;
      (rules.insert(RowOf(i).rule).second ? firsts : others).push_back(i);
    }
    firsts.insert(firsts.end(), others.begin(), others.end());
    return firsts;
  }

  absl::Status AddFindings() {
    const fuzz::Clock::time_point start = fuzz::Clock::now();
    int unshrunk = 0;
    for (const size_t question : ShrinkingOrder()) {
      fuzz::Answer& answer = answers_[question];
      const fuzz::Seconds left =
          fuzz::Seconds(request_.shrinking_seconds) - (fuzz::Clock::now() - start);
      fuzz::Shrunk shrunk = {.recurrence = {answer.failure},
                             .original_size = answer.failing->Size()};
      if (left > fuzz::Seconds::zero() && !fuzz::StopRequested()) {
        progress_.Show("shrinking " + RowOf(question).name);
        LOCKSTEP_ASSIGN_OR_RETURN(
            shrunk, fuzz::Shrink(std::move(answer.failing), answer.failure.value(), subject_,
                                 std::min(left, ShrinkingBudget(subject_))));
      } else {
        shrunk.smallest = std::move(answer.failing);
        ++unshrunk;
      }
      FailedCase failed = SaveFinding(request_.search, shrunk, report_.notes);
      ConformReport::CaseRow& row = RowOf(question);
      // Shrinking may have shown that a rare failure needs no past after all.
      row.only_after_others = fuzz::IsSequence(failed.search.value().text);
      if (row.only_after_others) row.message.insert(0, "only after other cases: ");
      row.finding = AddFinding(std::move(failed));
    }
    if (unshrunk > 0) {
      report_.notes.push_back(absl::StrCat("no time was left to shrink ",
                                           Counted(unshrunk, "failure"), "; see --shrink-seconds"));
    }
    return absl::OkStatus();
  }

  size_t AddFinding(FailedCase failed) {
    const auto [entry, is_new] =
        finding_numbers_.try_emplace(failed.search.value().text, report_.findings.size());
    if (is_new) report_.findings.push_back(std::move(failed));
    return entry->second;
  }

  absl::Status AddGeneratedRun() {
    FuzzRequest search = request_.search;
    const char* obstacle = nullptr;
    if (IsFiltered(request_) && !search.cases && !search.seconds) obstacle = "a filter was given";
    if (search.cases == 0) obstacle = "--cases is 0";
    if (fuzz::StopRequested()) obstacle = "the suite was interrupted";
    if (!search.cases && !search.seconds) {
      search.cases = kGeneratedCases;
      search.seconds = kGeneratedSeconds;
    }
    // Every process of a parallel job would otherwise take a share, and call that a verdict.
    search.shard = fuzz::Shard();
    search.jobs = 1;
    absl::StatusOr<FuzzReport> run = obstacle != nullptr
                                         ? absl::UnknownError(obstacle)
                                         : Search(search, subject_, known_, progress_);
    if (absl::IsUnknown(run.status())) {
      report_.notes.push_back(absl::StrCat("no case was generated: ", run.status().message()));
      return absl::OkStatus();
    }
    LOCKSTEP_RETURN_IF_ERROR(run.status());
    for (FailedCase& failed : std::exchange(run->findings, {})) {
      report_.generated_finding = AddFinding(std::move(failed));
    }
    for (const std::string& note : run->notes) report_.notes.push_back("generated: " + note);
    report_.generated = *std::move(run);
    return absl::OkStatus();
  }

  void AddNotes() {
    std::vector<std::string> declined;
    const ConformReport::CaseRow* unknown = nullptr;
    for (size_t i = 0; i < answers_.size(); ++i) {
      const ConformReport::CaseRow& row = RowOf(i);
      if (row.result == CaseResult::kUnknown && unknown == nullptr) unknown = &row;
      if (answers_[i].declined) declined.push_back(row.name);
    }
    if (!declined.empty()) {
      report_.notes.push_back(absl::StrCat("declared, but answered with UNIMPLEMENTED: ",
                                           absl::StrJoin(declined, ", ")));
    }
    if (unknown != nullptr) {
      report_.notes.push_back(absl::StrCat(Counted(report_.Count(CaseResult::kUnknown), "case"),
                                           " had no verdict, such as ", unknown->name, ": ",
                                           unknown->message));
    }
    if (subject_.declared && !subject_.declared->capabilities.unknown_names.empty()) {
      report_.notes.push_back("declared, but unknown to this version: " +
                              absl::StrJoin(subject_.declared->capabilities.unknown_names, ", "));
    }
    if (report_.interrupted) report_.notes.emplace_back("interrupted by a signal");
  }

  const ConformRequest& request_;
  const fuzz::Subject& subject_;
  const fuzz::KnownFailures& known_;
  const ProgressLine& progress_;
  ConformReport report_;
  std::vector<fuzz::Question> questions_;
  std::vector<Asked> asked_;
  std::vector<fuzz::Answer> answers_;
  std::map<std::string, size_t> finding_numbers_;  // By the text of the case.
};

absl::StatusOr<ConformReport> JudgeBackend(const ConformRequest& request,
                                           const fuzz::Subject* given) {
  const fuzz::Clock::time_point start = fuzz::Clock::now();
  LOCKSTEP_ASSIGN_OR_RETURN(const fuzz::KnownFailures known, PrepareSearch(request.search));
  const fuzz::StopSignals stop_signals;
  const ProgressLine progress;
  if (given == nullptr) {
    progress.Show("opening " + request.search.backend);
    LOCKSTEP_ASSIGN_OR_RETURN(const fuzz::BackendInfo* backend,
                              fuzz::FindBackend(request.search.backend, request.search.demands));
    given = &backend->subject;
  }
  const fuzz::Subject& subject = *given;
  const fuzz::Capabilities& declared =
      subject.declared ? subject.declared->capabilities : fuzz::Capabilities::All();
  LOCKSTEP_ASSIGN_OR_RETURN(const Selection selection,
                            Select(fuzz::Suite(declared), known, request));
  LOCKSTEP_ASSIGN_OR_RETURN(ConformReport report,
                            ConformCommand(request, subject, known, progress).Run(selection));
  report.seconds = fuzz::Seconds(fuzz::Clock::now() - start).count();
  return report;
}

}  // namespace

absl::StatusOr<ConformReport> Conform(const ConformRequest& request, const fuzz::Subject* given) {
  absl::StatusOr<ConformReport> report = JudgeBackend(request, given);
  if (!request.junit) return report;
  // Also after an error, or a CI system would show the results of an earlier run.
  absl::Status written =
      WriteFile(*request.junit, report.ok() ? ToJunit(*report)
                                            : ErrorJunit(request.search.backend, report.status()));
  if (written.ok() || !report.ok()) return report;
  if (!report->HasFindings()) return written;
  report->notes.push_back(absl::StrCat("the JUnit file was not written: ", written.message()));
  return report;
}

absl::StatusOr<SuiteListing> ListSuite(const ConformRequest& request) {
  LOCKSTEP_ASSIGN_OR_RETURN(const Selection selection,
                            Select(fuzz::Suite(fuzz::Capabilities::All()), {}, request));
  SuiteListing listing = {fuzz::kSuiteVersion};
  for (const SuiteCase& one : selection.suite) {
    listing.cases.push_back({one.name, one.rule, fuzz::Lacking(one.Variation(0)->Needs(), {})});
  }
  return listing;
}

std::string ToText(const SuiteListing& listing) {
  std::string text;
  for (const SuiteListing::Entry& entry : listing.cases) {
    absl::StrAppend(&text, entry.name, "  ", absl::StrJoin(entry.needs, ", "), "\n");
  }
  return text;
}

}  // namespace lockstep::cli
