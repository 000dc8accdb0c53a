#include "lockstep/cli/fuzz_command.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "lockstep/cli/wording.h"
#include "lockstep/fuzz/campaign/case_files.h"
#include "lockstep/fuzz/campaign/stop_signals.h"
#include "lockstep/fuzz/conform/hunt.h"
#include "lockstep/fuzz/declaration/needs.h"
#include "lockstep/spec/check.h"

namespace lockstep::cli {
namespace {

using fuzz::Origin;
using fuzz::Seconds;

constexpr Seconds kDefaultTime(10);
constexpr int kShrinkingDeadlines = 5;  // So that a slow backend gets more time.
constexpr const char* kDefaultFolder = "lockstep-cases";

// Those that this process may use, which under a batch system are not all that there are.
int Processors() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof(allowed), &allowed) == 0) return CPU_COUNT(&allowed);
  return std::max<int>(sysconf(_SC_NPROCESSORS_ONLN), 1);
}

std::string ShellWord(const std::string& word) {
  const bool is_plain = std::ranges::all_of(word, [](char c) {
    return absl::ascii_isalnum(c) || std::string_view("+,-./:@_").find(c) != std::string_view::npos;
  });
  return is_plain ? word : "'" + absl::StrReplaceAll(word, {{"'", "'\\''"}}) + "'";
}

std::string ReplayCommand(const FuzzRequest& request, const std::string& file) {
  const std::optional<double> deadline = request.demands.deadline_seconds;
  return absl::StrCat(ShellWord(request.program), " replay ",
                      ShellWord(file.starts_with('-') ? "./" + file : file), " --backend ",
                      ShellWord(request.backend), request.demands.strict ? " --strict" : "",
                      deadline ? absl::StrCat(" --deadline ", *deadline) : "");
}

absl::StatusOr<fuzz::CampaignOptions> Options(const FuzzRequest& request,
                                              std::vector<std::string>& notes) {
  fuzz::CampaignOptions options = {.cases = request.cases,
                                   .jobs = request.jobs.value_or(Processors()),
                                   .shard = request.shard.value_or(fuzz::Shard())};
  if (request.seconds) options.time = Seconds(*request.seconds);
  if (!request.seconds && !request.cases) options.time = kDefaultTime;
  if (request.shard) return options;
  LOCKSTEP_ASSIGN_OR_RETURN(const auto launched, fuzz::ShardFromEnvironment());
  if (launched) {
    options.shard = launched->shard;
    notes.push_back(absl::StrCat("shard ", options.shard.index, "/", options.shard.count,
                                 " was taken from ", launched->variables));
  }
  return options;
}

void Summarize(const fuzz::Schedule& schedule, const fuzz::CampaignResult& result,
               FuzzReport& report) {
  const fuzz::Tally& tally = result.tally;
  const auto space = [&](Origin origin) {
    return FuzzReport::Space{tally[origin], schedule.SpaceSize(origin)};
  };
  report.seconds = result.time.count();
  report.cases = tally.Total();
  report.traces = tally[Origin::kTrace] + tally[Origin::kEnumeratedTrace];
  report.races = tally[Origin::kRace];
  report.programs = tally[Origin::kProgram] + tally[Origin::kEnumeratedProgram];
  report.unknown = tally.unknown;
  report.enumerated_traces = space(Origin::kEnumeratedTrace);
  report.enumerated_programs = space(Origin::kEnumeratedProgram);
  for (const RuleInfo& info : AllRules()) {
    report.rules_exercised.emplace_back(info.rule,
                                        tally.rules_exercised[static_cast<int>(info.rule)]);
  }
  if (tally.unknown > 0) {
    report.notes.push_back(absl::StrCat(Counted(tally.unknown, "case"),
                                        " had no verdict, such as: ", result.unknown_because));
  }
}

void NoteKnownFailures(const fuzz::KnownFailures& known, const fuzz::HuntResult& hunt,
                       FuzzReport& report) {
  for (const auto& [entry, count] : hunt.known) {
    report.known_failures += count;
    report.notes.push_back(
        absl::StrCat(entry->place, ": this known failure was met in ", Counted(count, "case")));
  }
  const std::vector<std::string> avoided = fuzz::Lacking(known.avoided, {});
  if (avoided.empty()) return;
  report.notes.push_back("as the known failures ask, no case has: " + absl::StrJoin(avoided, ", "));
}

std::string CoverageText(const FuzzReport& report) {
  std::vector<std::string> spaces;
  for (const auto& [space, noun] : {std::pair(report.enumerated_traces, "trace"),
                                    std::pair(report.enumerated_programs, "program")}) {
    if (space.size == 0) continue;
    spaces.push_back((space.tried == space.size ? "all " : absl::StrCat(space.tried, " of ")) +
                     Counted(space.size, noun));
  }
  std::vector<std::string> exercised;
  std::vector<std::string> idle;
  for (const auto& [rule, count] : report.rules_exercised) {
    if (count > 0) exercised.push_back(absl::StrCat(Label(rule), " (", count, ")"));
    if (count == 0) idle.emplace_back(Label(rule));
  }
  return WrappedList("enumerated", spaces) + WrappedList("rules exercised", exercised) +
         WrappedList("never exercised", idle);
}

}  // namespace

absl::StatusOr<fuzz::KnownFailures> PrepareSearch(const FuzzRequest& request) {
  if (request.out) LOCKSTEP_RETURN_IF_ERROR(fuzz::PrepareFolder(*request.out));
  if (!request.known_failures) return fuzz::KnownFailures();
  return fuzz::ReadKnownFailures(*request.known_failures);
}

fuzz::Seconds ShrinkingBudget(const fuzz::Subject& subject) {
  return kShrinkingDeadlines * subject.deadline;
}

FailedCase SaveFinding(const FuzzRequest& request, const fuzz::Shrunk& shrunk,
                       std::vector<std::string>& notes) {
  const absl::StatusOr<std::string> saved = fuzz::SaveCase(
      *shrunk.smallest, shrunk.recurrence.failure->rule, request.out.value_or(kDefaultFolder));
  if (!saved.ok()) {
    notes.push_back(absl::StrCat("the case was not saved: ", saved.status().message()));
  }
  FailedCase failed = Describe(*shrunk.smallest, shrunk.recurrence, saved.value_or(""));
  failed.search = {.original_size = shrunk.original_size,
                   .minimal = shrunk.minimal,
                   .text = shrunk.smallest->Text(),
                   .replay = saved.ok() ? ReplayCommand(request, *saved) : ""};
  return failed;
}

absl::StatusOr<FuzzReport> Search(const FuzzRequest& request, const fuzz::Subject& subject,
                                  const fuzz::KnownFailures& known, const ProgressLine& progress) {
  FuzzReport report = {.backend = request.backend, .seed = request.seed};
  LOCKSTEP_ASSIGN_OR_RETURN(fuzz::CampaignOptions options, Options(request, report.notes));
  if (!request.jobs) options.jobs = std::min(options.jobs, subject.useful_jobs);
  report.shard = options.shard;
  report.jobs = options.jobs;
  options.progress = [&](int64_t cases, Seconds elapsed) {
    progress.Show(
        absl::StrFormat("%s, %.0f a second", Counted(cases, "case"), cases / elapsed.count()));
  };
  const fuzz::Schedule schedule(request.seed, request.only, known.Reach(subject));
  if (schedule.empty()) {
    return absl::UnknownError("the backend declares too little to generate for");
  }
  const auto announce = [&](const fuzz::Failure& failure) {
    progress.Show(absl::StrCat("shrinking a case that breaks ", Label(failure.rule)));
  };
  const fuzz::KeepGoing save = [&](const fuzz::Detection& detection, const fuzz::Shrunk& shrunk) {
    FailedCase& failed = report.findings.emplace_back(SaveFinding(request, shrunk, report.notes));
    failed.search->number = detection.number;
    failed.search->cases = detection.cases;
    failed.search->seconds = detection.time.count();
  };
  fuzz::Subject wary = subject;
  if (subject.make_wary) wary.make = subject.make_wary;
  LOCKSTEP_ASSIGN_OR_RETURN(const fuzz::HuntResult hunt,
                            fuzz::Hunt(schedule, wary, options, known, ShrinkingBudget(subject),
                                       announce, request.keep_going ? save : nullptr));
  Summarize(schedule, hunt.campaign, report);
  NoteKnownFailures(known, hunt, report);
  if (std::string avoided = subject.avoided ? subject.avoided() : ""; !avoided.empty()) {
    report.notes.push_back(std::move(avoided));
  }
  if (hunt.shrunk) save(hunt.campaign.detection.value(), *hunt.shrunk);
  return report;
}

absl::StatusOr<FuzzReport> Fuzz(const FuzzRequest& request) {
  LOCKSTEP_ASSIGN_OR_RETURN(const fuzz::KnownFailures known, PrepareSearch(request));
  const fuzz::StopSignals stop_signals;
  const ProgressLine progress;
  progress.Show("opening " + request.backend);
  LOCKSTEP_ASSIGN_OR_RETURN(const fuzz::BackendInfo* backend,
                            fuzz::FindBackend(request.backend, request.demands));
  LOCKSTEP_ASSIGN_OR_RETURN(FuzzReport report, Search(request, backend->subject, known, progress));
  if (report.findings.empty() && report.unknown == report.cases) {
    return absl::UnknownError(report.cases == 0
                                  ? "no case was tried"
                                  : "nothing was judged: " + absl::StrJoin(report.notes, "; "));
  }
  report.interrupted = fuzz::StopRequested();
  if (report.interrupted) report.notes.emplace_back("interrupted by a signal");
  return report;
}

std::string ToText(const FuzzReport& report) {
  const std::string shard =
      report.shard.count > 1 ? absl::StrCat(", shard ", report.shard.index, "/", report.shard.count)
                             : "";
  const size_t count = report.findings.size();
  const std::string findings = count == 0   ? "no finding"
                               : count == 1 ? "a finding"
                                            : Counted(count, "finding");
  // The finding comes last, where a terminal leaves it in sight.
  std::string text = absl::StrFormat(
      "%s: %s in %s (seed %d%s, %s, %.1f s)\ncases: %s, %s, %s; %d with no verdict\n%s",
      report.backend, findings, Counted(report.cases, "case"), report.seed, shard,
      Counted(report.jobs, "job"), report.seconds, Counted(report.traces, "trace"),
      Counted(report.races, "race"), Counted(report.programs, "program"), report.unknown,
      CoverageText(report));
  text += NoteLines(report.notes);
  for (const FailedCase& failed : report.findings) text += "\n" + ToText(failed);
  return text;
}

}  // namespace lockstep::cli
