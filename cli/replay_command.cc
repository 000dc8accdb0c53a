#include "lockstep/cli/replay_command.h"

#include <memory>

#include "absl/strings/str_cat.h"
#include "lockstep/cli/module_file.h"
#include "lockstep/cli/progress_line.h"
#include "lockstep/cli/report/case_pictures.h"
#include "lockstep/cli/wording.h"
#include "lockstep/fuzz/backends.h"
#include "lockstep/fuzz/campaign/case_files.h"
#include "lockstep/fuzz/campaign/stop_signals.h"
#include "lockstep/fuzz/programs/program.h"
#include "lockstep/spec/check.h"
#include "lockstep/spec/files.h"
#include "lockstep/spec/hlo/devices.h"
#include "lockstep/spec/hlo/parser.h"
#include "lockstep/spec/hlo/verifier.h"

namespace lockstep::cli {
namespace {

// Beyond what a campaign spends on seeing a case recur before it saves it.
constexpr fuzz::TryLimits kDefaultLimits = {
    .tries = 5000, .failures = 10, .time = fuzz::Seconds(3)};
// A case that a person wrote may be larger than any that is generated.
constexpr double kPatience = 2;

// A module that does not verify is a finding, as it is for `run`.
std::optional<FailedCase> FindBrokenRule(const std::string& text, const std::string& file,
                                         Page* page) {
  absl::StatusOr<hlo::Module> module = hlo::Parse(text, file);
  if (!module.ok() || !hlo::ResolveDevices(*module).ok()) return std::nullopt;
  const std::optional<Finding> finding = hlo::Verify(*module);
  if (!finding) return std::nullopt;
  const int line = finding->position.line;
  if (page) page->PointAt(text, line);
  return FailedCase{.file = file,
                    .failure = {.rule = finding->rule,
                                .summary = (line > 0 ? absl::StrCat("line ", line, ": ") : "") +
                                           finding->message},
                    .size = fuzz::programs::InstructionCount(*module)};
}

}  // namespace

absl::StatusOr<ReplayReport> Replay(const ReplayRequest& request, Page* page) {
  if (page) page->BeginSection(DisplayName(request.file));
  LOCKSTEP_ASSIGN_OR_RETURN(const fuzz::BackendInfo* backend,
                            fuzz::FindBackend(request.backend, request.demands));
  ReplayReport report = {.file = DisplayName(request.file)};
  LOCKSTEP_ASSIGN_OR_RETURN(const std::string text, ReadTextFile(request.file));
  const absl::StatusOr<std::unique_ptr<fuzz::Case>> read = fuzz::ReadCase(text, report.file);
  if (!read.ok()) {
    std::optional<FailedCase> invalid = FindBrokenRule(text, report.file, page);
    if (!invalid) return read.status();
    report.findings.push_back(*std::move(invalid));
    report.notes.emplace_back("the module itself is at fault, so no backend was run");
    return report;
  }
  const std::unique_ptr<fuzz::Case>& saved = *read;
  const fuzz::StopSignals stop_signals;
  const ProgressLine progress;
  progress.Show("replaying " + report.file);
  const fuzz::TryLimits limits =
      request.tries ? fuzz::TryLimits{*request.tries, *request.tries} : kDefaultLimits;
  fuzz::Subject subject = fuzz::WithPatience(backend->subject, kPatience);
  std::optional<CaseWitness> witness;
  if (page) subject.witness = &witness.emplace(request.backend);
  LOCKSTEP_ASSIGN_OR_RETURN(const fuzz::Recurrence recurrence,
                            fuzz::Repeat(*saved, subject, limits));
  if (page) DrawCase(*saved, text, *witness, recurrence.failure.has_value(), *page);
  if (recurrence.unknown == recurrence.tries) {
    return absl::UnknownError(absl::StrCat(
        report.file,
        ": no verdict: ", recurrence.tries > 0 ? recurrence.unknown_because : "interrupted"));
  }
  report.tries = recurrence.tries;
  report.unknown = recurrence.unknown;
  if (recurrence.used_backend) report.backend = request.backend;
  if (recurrence.failure) report.findings.push_back(Describe(*saved, recurrence, report.file));
  if (!recurrence.used_backend) report.notes.emplace_back("no backend was run");
  if (!recurrence.remark.empty()) report.notes.push_back(recurrence.remark);
  if (recurrence.unknown > 0) {
    report.notes.push_back(absl::StrCat(
        recurrence.unknown, " of the tries had no verdict: ", recurrence.unknown_because));
  }
  if (fuzz::StopRequested()) report.notes.emplace_back("interrupted by a signal");
  return report;
}

std::string ToText(const ReplayReport& report) {
  std::string text;
  for (FailedCase failed : report.findings) {
    if (!report.backend) failed.tries = 0;  // A record has no rate.
    text += ToText(failed);
  }
  if (report.findings.empty() && report.backend) {
    text = absl::StrCat(report.file, ": ", *report.backend, " agrees with the reference in ",
                        report.tries - report.unknown, " of ", report.tries,
                        report.tries == 1 ? " try\n" : " tries\n");
  } else if (report.findings.empty()) {
    text = absl::StrCat(report.file, ": the contract allows this history\n");
  }
  return text + NoteLines(report.notes);
}

}  // namespace lockstep::cli
