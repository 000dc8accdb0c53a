#include "lockstep/cli/check_command.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "lockstep/cli/deadlock.h"
#include "lockstep/cli/dump_folder.h"
#include "lockstep/cli/module_file.h"
#include "lockstep/cli/plan_file.h"
#include "lockstep/cli/progress_line.h"
#include "lockstep/cli/report/device_timeline.h"
#include "lockstep/cli/report/plan_picture.h"
#include "lockstep/cli/tensor_files.h"
#include "lockstep/cli/wording.h"
#include "lockstep/reference/audit/audit.h"
#include "lockstep/reference/deadlock/deadlock.h"
#include "lockstep/spec/files.h"
#include "lockstep/spec/hlo/verifier.h"

namespace lockstep::cli {
namespace {

using Paths = std::vector<std::string>;

// The steps of checking one program, in the order in which they are declared.
class ProgramCheck {
 public:
  ProgramCheck(const CheckRequest& request, const Paths& paths, Page* page)
      : request_(request), paths_(paths), page_(page) {
    for (const std::string& path : paths) checked_.files.push_back(DisplayName(path));
  }

  CheckedProgram Run() && {
    if (page_) page_->BeginSection(checked_.files[0]);
    checked_.error = ReadModules();
    if (checked_.error.ok() && KeepsTheRules()) {
      Keep(CheckDeadlocks());
      for (size_t i = 0; i < files_.size(); ++i) Keep(CheckMemory(i));
      Summarize();
    }
    if (page_) {
      page_->Summarize(checked_.summary);
      for (const ModuleFile& file : files_) page_->Quote(file.name, file.text, checked_.findings);
    }
    return std::move(checked_);
  }

 private:
  // Under --per-device, a note would otherwise come once for each device.
  void Note(std::string note) {
    if (std::ranges::count(checked_.notes, note) == 0) checked_.notes.push_back(std::move(note));
  }

  void Keep(const absl::Status& status) {
    if (!status.ok() && !checked_.error.ok()) Note(std::string(status.message()));
    checked_.error.Update(status);
  }

  void Report(const ModuleFile& file, Diagnostic diagnostic) {
    diagnostic.file = file.name;
    checked_.findings.push_back(std::move(diagnostic));
  }

  const ModuleFile& FileOf(int device) const { return files_[device % files_.size()]; }

  absl::Status ReadModules() {
    std::optional<int> devices;
    if (request_.per_device) devices = static_cast<int>(paths_.size());
    for (const std::string& path : paths_) {
      LOCKSTEP_ASSIGN_OR_RETURN(ModuleFile file, ReadModule(path, devices, page_ != nullptr));
      if (const std::optional<std::string> note = PartitioningNote(file.module)) Note(*note);
      if (!file.names_its_entry) {
        Note(absl::StrCat(file.name, " has no ENTRY, so its last computation, ",
                          file.module.Entry().name, ", was checked; is the file complete?"));
      }
      files_.push_back(std::move(file));
    }
    checked_.devices = files_[0].module.Devices();
    return absl::OkStatus();
  }

  bool KeepsTheRules() {
    for (const ModuleFile& file : files_) {
      if (const std::optional<Finding> broken = hlo::Verify(file.module)) {
        Report(file, Explain(file.module, *broken));
      }
    }
    if (checked_.findings.empty()) return true;
    Note("deadlocks and memory were not checked, as that takes a module which keeps the rules");
    return false;
  }

  absl::StatusOr<DeviceValues> LoadInputs(const std::vector<const hlo::Module*>& modules) {
    if (!request_.inputs) return DeviceValues();
    int64_t omitted = 0;
    LOCKSTEP_ASSIGN_OR_RETURN(DeviceValues inputs,
                              ReadSomeInputs(*request_.inputs, modules, omitted));
    Note(absl::StrCat("deadlocks were judged for the inputs in ", DisplayName(*request_.inputs),
                      omitted > 0 ? ", which leave out " + Counted(omitted, "parameter") : ""));
    return inputs;
  }

  absl::Status CheckDeadlocks() {
    std::vector<const hlo::Module*> modules;
    modules.reserve(files_.size());
    for (const ModuleFile& file : files_) modules.push_back(&file.module);
    reference::DeadlockOptions options = {.assume_buffered = request_.assume_buffered};
    LOCKSTEP_ASSIGN_OR_RETURN(options.inputs, LoadInputs(modules));
    if (page_) {
      options.new_observer = [&](bool sends_are_buffered) {
        return std::make_shared<DeviceLog>(checked_.devices, sends_are_buffered ? INT64_MAX : 0);
      };
    }
    absl::StatusOr<reference::DeadlockReport> report = reference::FindDeadlock(modules, options);
    if (!report.ok()) {
      return files_[0].Locate(
          {report.status().code(),
           absl::StrCat("deadlocks could not be judged: ", report.status().message())});
    }
    transfers_ = report->transfers;
    if (page_ && transfers_ > 0) DrawWalk(modules, *report);
    if (report->finding) ReportOnTransfers(*report->finding, report->device);
    for (std::string& assumption : report->assumptions) Note(std::move(assumption));
    if (transfers_ > 0 && !std::ranges::all_of(modules, &hlo::Module::is_scheduled)) {
      Note("the module is not scheduled, so its instructions were taken in the order written");
    }
    return absl::OkStatus();
  }

  void DrawWalk(Modules modules, const reference::DeadlockReport& report) {
    const auto* log = static_cast<const DeviceLog*>(report.observer.get());
    if (log == nullptr) {
      return page_->Remark(
          "There is no timeline: the verdict did not need the devices to be followed, and that "
          "proved too long or impossible.");
    }
    DrawDevices(*log, modules, report.finding,
                absl::StrCat("The transfers that check followed, with ",
                             log->send_capacity() > 0 ? "unbounded" : "no",
                             " buffering of sends. Nothing was run, so other instructions are left "
                             "out. Where control flow depends on data, this is one assumed path."),
                *page_);
  }

  void ReportOnTransfers(const Finding& finding, int device) {
    const bool is_deadlock =
        finding.rule == Rule::kDeadlock || finding.rule == Rule::kNeedsBuffering;
    const hlo::Module& module = FileOf(device).module;
    Diagnostic diagnostic =
        is_deadlock ? ExplainDeadlock(module, finding) : Explain(module, finding);
    if (is_deadlock) {
      diagnostic.message = absl::StrCat(
          finding.rule == Rule::kDeadlock ? "deadlocks always: " : "deadlocks without buffering: ",
          diagnostic.message);
    }
    for (Diagnostic::Row& row : diagnostic.rows) {
      if (files_.size() == 1 || row.device < 0) continue;
      row.file = FileOf(row.device).name;
      row.source = MakeRow(FileOf(row.device).module, row.line, row.instruction, "").source;
    }
    const ModuleFile& file = FileOf(diagnostic.device >= 0 ? diagnostic.device : device);
    Report(file, std::move(diagnostic));
  }

  absl::Status CheckMemory(size_t number) {
    const ModuleFile& file = files_[number];
    const std::optional<std::string> path =
        request_.plan ? request_.plan : AssignmentOf(paths_[number]);
    if (!path) {
      unplanned_.push_back(file.name);
      return absl::OkStatus();
    }
    LOCKSTEP_ASSIGN_OR_RETURN(const PlanFile plan, ReadPlan(*path, file.module));
    PlanPainter painter(file.name, plan.name);
    absl::StatusOr<reference::AuditReport> report =
        reference::AuditPlan(file.module, plan.plan, {.observer = page_ ? &painter : nullptr});
    // Those findings would be false alarms.
    if (report.ok() && !report->findings.empty() && plan.has_other_parameters) {
      report = reference::ForAnotherModule(plan.other_shape.value_or(""));
    }
    if (!report.ok()) {
      return {report.status().code(), absl::StrCat(plan.name, ": cannot be audited against ",
                                                   file.name, ": ", report.status().message())};
    }
    if (plan.other_shape) Note("this may be another module's plan: " + *plan.other_shape);
    checked_.plans.push_back(plan.name);
    if (page_) page_->Add(painter.TakePicture(), !report->findings.empty());
    values_ += report->values;
    for (const Finding& finding : report->findings) Report(file, Explain(file.module, finding));
    for (std::string& assumption : report->assumptions) Note(std::move(assumption));
    return absl::OkStatus();
  }

  void Summarize() {
    checked_.summary = absl::StrCat(
        checked_.plans.empty() ? "no broken rule and no deadlock"
                               : "no broken rule, no deadlock and no unsafe memory",
        " (", Counted(checked_.devices, "device"), ", ", Counted(transfers_, "transfer"),
        checked_.plans.empty() ? "" : ", " + Counted(values_, "value"), ")");
    if (unplanned_.size() == files_.size()) {
      Note(request_.per_device
               ? "memory was not checked, as there are no buffer assignments"
               : "memory was not checked, as there is no buffer assignment; see --plan");
    } else if (!unplanned_.empty()) {
      Note("memory was not checked for " + absl::StrJoin(unplanned_, ", "));
    }
  }

  const CheckRequest& request_;
  const Paths& paths_;
  Page* page_;  // May be null.
  std::vector<ModuleFile> files_;
  Paths unplanned_;
  int64_t transfers_ = 0;
  int64_t values_ = 0;
  CheckedProgram checked_;
};

absl::Status CheckUsage(const CheckRequest& request, bool has_folder, size_t modules) {
  const auto error = [](const char* cause) {
    return absl::InvalidArgumentError(absl::StrCat(cause, "; see `lockstep check --help`"));
  };
  if (request.plan && (has_folder || modules > 1)) {
    return error("--plan goes with a single module's file; dumps are paired by their names");
  }
  if (request.inputs && modules > 1 && !request.per_device) {
    return error("--inputs goes with a single module, or with --per-device");
  }
  if (std::ranges::count(request.paths, "-") + (request.plan == "-" ? 1 : 0) > 1) {
    return error("standard input can be read only once");
  }
  return absl::OkStatus();
}

std::string Tally(const std::vector<CheckedProgram>& programs) {
  std::vector<std::string> parts;
  for (const auto& [verdict, words] :
       {std::pair(Verdict::kOk, " without findings"),
        std::pair(Verdict::kFinding, " with findings"), std::pair(Verdict::kError, " unreadable"),
        std::pair(Verdict::kUnknown, " not judged")}) {
    const int64_t count = std::ranges::count(programs, verdict, &CheckedProgram::verdict);
    if (count > 0) parts.push_back(absl::StrCat(count, words));
  }
  const int64_t audited = std::ranges::count_if(
      programs, [](const CheckedProgram& program) { return !program.plans.empty(); });
  return absl::StrCat(Counted(std::ssize(programs), "module"), ": ", absl::StrJoin(parts, ", "),
                      "; memory was checked for ", audited);
}

}  // namespace

Verdict CheckedProgram::verdict() const {
  if (!findings.empty()) return Verdict::kFinding;
  if (error.ok()) return Verdict::kOk;
  return absl::IsInvalidArgument(error) ? Verdict::kError : Verdict::kUnknown;
}

Verdict CheckReport::verdict() const {
  Verdict worst = Verdict::kOk;
  for (const CheckedProgram& program : programs) worst = std::max(worst, program.verdict());
  return worst;
}

absl::StatusOr<CheckReport> Check(const CheckRequest& request, Page* page) {
  CheckReport report;
  Paths modules;
  bool has_folder = false;
  for (const std::string& path : request.paths) {
    if (!IsFolder(path)) {
      modules.push_back(path);
      continue;
    }
    has_folder = true;
    const absl::StatusOr<DumpFolder> folder = ReadDumpFolder(path);
    if (!folder.ok()) {
      if (request.per_device || request.paths.size() == 1) return folder.status();
      report.programs.push_back({.files = {path}, .error = folder.status()});
      continue;
    }
    modules.insert(modules.end(), folder->modules.begin(), folder->modules.end());
    report.notes.insert(report.notes.end(), folder->omissions.begin(), folder->omissions.end());
  }
  LOCKSTEP_RETURN_IF_ERROR(CheckUsage(request, has_folder, modules.size()));
  const ProgressLine progress(
      /*reads_standard_input=*/std::ranges::count(modules, "-") > 0 || request.plan == "-");
  if (request.per_device) {
    progress.Show("checking " + Counted(std::ssize(modules), "module"));
    report.programs.push_back(ProgramCheck(request, modules, page).Run());
  } else {
    int number = 0;
    for (const std::string& path : modules) {
      progress.Show(absl::StrCat("checking ", ++number, " of ", modules.size(), ", ", path));
      report.programs.push_back(ProgramCheck(request, {path}, page).Run());
    }
    if (has_folder || modules.size() > 1) report.summary = Tally(report.programs);
  }
  if (page) page->SetTally(report.summary);
  const CheckedProgram& first = report.programs[0];
  if (report.summary.empty() && first.findings.empty() && !first.error.ok()) return first.error;
  return report;
}

std::string ToText(const CheckReport& report) {
  std::string text;
  for (const CheckedProgram& program : report.programs) {
    const size_t others = program.files.size() - 1;
    if (program.findings.empty()) {
      absl::StrAppend(&text, program.files[0],
                      others > 0 ? absl::StrCat(" and ", others, " more") : "", ": ",
                      program.error.ok() ? program.summary : "no verdict", "\n");
    }
    for (const Diagnostic& finding : program.findings) text += ToText(finding.file, finding);
    text += NoteLines(program.notes);
  }
  text += NoteLines(report.notes);
  return report.summary.empty() ? text : absl::StrCat(text, report.summary, "\n");
}

}  // namespace lockstep::cli
