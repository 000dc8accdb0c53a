#include "lockstep/cli/run_command.h"

#include <algorithm>
#include <array>
#include <iterator>
#include <memory>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "lockstep/cli/comparison.h"
#include "lockstep/cli/deadlock.h"
#include "lockstep/cli/module_file.h"
#include "lockstep/cli/progress_line.h"
#include "lockstep/cli/report/device_timeline.h"
#include "lockstep/cli/report/perfetto.h"
#include "lockstep/cli/report/results_picture.h"
#include "lockstep/cli/report/waits_picture.h"
#include "lockstep/cli/tensor_files.h"
#include "lockstep/cli/wording.h"
#include "lockstep/fuzz/agreement/wide_sums.h"
#include "lockstep/fuzz/backends.h"
#include "lockstep/fuzz/inputs.h"
#include "lockstep/reference/backend.h"
#include "lockstep/reference/interpreter/footprint.h"
#include "lockstep/reference/interpreter/interpreter.h"
#include "lockstep/spec/files.h"
#include "lockstep/spec/hlo/support.h"
#include "lockstep/spec/hlo/verifier.h"

namespace lockstep::cli {
namespace {

constexpr const char* kReference = "reference";

template <typename Predicate>
bool HasInstruction(const hlo::Module& module, Predicate predicate) {
  return std::ranges::any_of(module.computations, [&](const hlo::Computation& computation) {
    return std::ranges::any_of(computation.instructions, predicate);
  });
}

bool HasTransfer(const hlo::Module& module, hlo::Opcode opcode, bool with_host) {
  return HasInstruction(module, [&](const hlo::Instruction& instruction) {
    return instruction.opcode == opcode && instruction.is_host_transfer == with_host;
  });
}

bool DevicesSend(const hlo::Module& module) {
  return HasTransfer(module, hlo::Opcode::kSend, /*with_host=*/false);
}

bool Branches(const hlo::Module& module) {
  return HasInstruction(module, [](const hlo::Instruction& instruction) {
    return instruction.opcode == hlo::Opcode::kConditional ||
           instruction.opcode == hlo::Opcode::kWhile;
  });
}

// The steps of the command, in the order in which they are declared.
class RunCommand {
 public:
  RunCommand(const RunRequest& request, const ModuleFile& file, const ProgressLine& progress,
             Page* page)
      : request_(request), file_(file), module_(file.module), progress_(progress), page_(page) {
    report_.file = file.name;
    report_.devices = module_.Devices();
    if (request.rtol || request.atol) {
      tolerance_ = {request.rtol.value_or(0), request.atol.value_or(0)};
    }
  }

  absl::StatusOr<RunReport> Run(Backend& backend) && {
    if (const std::optional<std::string> note = PartitioningNote(module_)) Note(*note);
    if (const std::optional<Finding> broken = hlo::Verify(module_)) {
      report_.findings.push_back(Explain(module_, *broken));
      Note("nothing was run");
      if (request_.trace) Note(*request_.trace, " was not written");
      if (page_) CompletePage();
      return std::move(report_);
    }
    LOCKSTEP_RETURN_IF_ERROR(WithPartitioningNote(CheckRunnable(), module_));
    LOCKSTEP_RETURN_IF_ERROR(WithPartitioningNote(LoadTensors(), module_));
    LOCKSTEP_RETURN_IF_ERROR(RunBackends(backend));
    ReportProgramFindings();
    LOCKSTEP_RETURN_IF_ERROR(ReportDifferences());
    NoteAssumptions();
    Summarize();
    if (page_) CompletePage();
    LOCKSTEP_RETURN_IF_ERROR(UnlessThereAreFindings("the results were", WriteOutput()));
    LOCKSTEP_RETURN_IF_ERROR(UnlessThereAreFindings("the trace was", trace_written_));
    return std::move(report_);
  }

 private:
  template <typename... Pieces>
  void Note(const Pieces&... pieces) {
    report_.notes.push_back(absl::StrCat(pieces...));
  }

  absl::Status CheckRunnable() {
    absl::Status status = hlo::CheckSupported(module_);
    if (status.ok()) status = CheckTensorsFit(module_);
    if (status.ok() && (!request_.no_compare || request_.backend == kReference)) {
      status = reference::CheckFootprint(module_);
      if (!status.ok() && request_.backend != kReference) {
        status = {status.code(), absl::StrCat(status.message(), "; --no-compare runs without it")};
      }
    }
    return status.ok() ? status : file_.Locate(status);
  }

  absl::Status LoadTensors() {
    if (request_.inputs) {
      LOCKSTEP_ASSIGN_OR_RETURN(inputs_, ReadInputs(*request_.inputs, module_));
    } else {
      inputs_ = fuzz::DrawInputs(module_, request_.seed);
      if (!module_.InputTypes().empty()) Note("inputs were drawn from seed ", request_.seed);
    }
    if (request_.expect) {
      LOCKSTEP_ASSIGN_OR_RETURN(expected_, ReadResults(*request_.expect, module_));
    }
    return absl::OkStatus();
  }

  RunOptions Options() const { return {request_.seed, request_.send_capacity, request_.max_steps}; }

  absl::Status AddRun(const std::string& name, absl::StatusOr<Observation> run) {
    if (!run.ok()) {
      return file_.Locate(
          {run.status().code(), absl::StrCat(run.status().message(), " (on ", name, ")")});
    }
    runs_.push_back(*std::move(run));
    report_.backends.push_back(name);
    return absl::OkStatus();
  }

  // Only the reference can be watched, so for a picture it runs even under --no-compare.
  absl::Status RunReference() {
    std::optional<DeviceLog> log;
    if (page_ || request_.trace) log.emplace(module_.Devices(), request_.send_capacity);
    if (request_.no_compare && !(log && ReferenceFits())) return absl::OkStatus();
    progress_.Show(absl::StrCat("running on ", kReference));
    const auto engine = [&](const RunOptions& options) {
      return reference::Interpret(module_, inputs_, options, log ? &*log : nullptr);
    };
    absl::StatusOr<Observation> run =
        Observe(kReference, engine, module_.Devices(), Options(), request_.seed);
    if (page_) {
      DrawReferenceRun(*log, module_, run.ok() ? run->result.finding : std::nullopt, "The run",
                       *page_);
    }
    if (request_.trace) trace_written_ = WriteFile(*request_.trace, PerfettoTrace(*log, module_));
    if (!request_.no_compare) return AddRun(kReference, std::move(run));
    Note("the timeline is of the reference, which was run for it alone",
         run.ok() ? "" : " and stopped: ", run.status().message());
    return absl::OkStatus();
  }

  // A picture must not cost the verdict.
  bool ReferenceFits() {
    const absl::Status status = reference::CheckFootprint(module_);
    if (status.ok()) return true;
    Note("there is no timeline: ", status.message());
    if (request_.trace) Note(*request_.trace, " was not written");
    return false;
  }

  absl::Status RunBackends(Backend& backend) {
    LOCKSTEP_RETURN_IF_ERROR(RunReference());
    RunOptions options = Options();
    if (!request_.no_compare && request_.backend == kReference) {
      ++options.seed;
      Note("the reference was compared with itself, under another interleaving");
    }
    progress_.Show("running on " + request_.backend);
    return AddRun(request_.backend,
                  Observe(request_.backend, backend, module_, inputs_, options, request_.seed));
  }

  // What the backends say of the program. If they agree, the reference speaks for both.
  void ReportProgramFindings() {
    const bool agree =
        fuzz::FindingsAgree(runs_.front().result.finding, runs_.back().result.finding);
    for (const Observation& run : runs_) {
      const std::optional<Finding>& finding = run.result.finding;
      if (!finding) continue;
      const bool is_deadlock = finding->rule == Rule::kDeadlock;
      Diagnostic diagnostic =
          is_deadlock ? ExplainDeadlock(module_, *finding) : Explain(module_, *finding);
      if (is_deadlock) {
        const auto [rule, kind] =
            &run == &runs_.front() ? KindOfDeadlock() : std::pair(Rule::kDeadlock, "deadlocks");
        diagnostic.rule = rule;
        diagnostic.message = absl::StrCat(kind, ": ", diagnostic.message);
      }
      diagnostic.backends = agree ? report_.backends : std::vector{run.backend};
      if (!agree) diagnostic.message = absl::StrCat("on ", run.backend, ": ", diagnostic.message);
      report_.findings.push_back(std::move(diagnostic));
      if (agree) return;
    }
  }

  // Whether buffering would cure the first run's deadlock (execute.9, channel.14).
  std::pair<Rule, std::string> KindOfDeadlock() {
    const int64_t capacity = request_.send_capacity;
    const std::pair always(Rule::kDeadlock, "deadlocks always");
    if (!DevicesSend(module_) || capacity == kMaxChannelCapacity) return always;
    std::pair here(Rule::kDeadlock, absl::StrCat("deadlocks at send capacity ", capacity));
    if (request_.no_compare) {
      Note("whether more buffering would let it finish was not tried");
      return here;
    }
    progress_.Show("trying whether more buffering would end the deadlock");
    RunOptions options = Options();
    options.send_capacity = kMaxChannelCapacity;
    const absl::StatusOr<Observation> buffered =
        Observe(kReference, *reference::NewBackend(), module_, inputs_, options, request_.seed);
    if (!buffered.ok()) {
      Note("whether more buffering would let it finish is unknown: ", buffered.status().message());
      return here;
    }
    if (const std::optional<Finding>& finding = buffered->result.finding) {
      if (finding->rule == Rule::kDeadlock) return always;
      Note("with more buffering it breaks ", Label(finding->rule), " instead: ", finding->message);
      return here;
    }
    return {Rule::kNeedsBuffering,
            absl::StrCat("deadlocks without buffering",
                         capacity > 0 ? " of more than " + Counted(capacity, "message") : "")};
  }

  absl::Status ReportDifferences() {
    progress_.Show("comparing the results");
    const size_t earlier = report_.findings.size();
    const auto add = [&](std::vector<Diagnostic> findings) {
      std::ranges::move(findings, std::back_inserter(report_.findings));
    };
    const auto compare = [&](const std::vector<Observation>& with_each_other,
                             const std::vector<Observation>& with_file) {
      if (!request_.no_compare) {
        add(CompareRuns(module_, with_each_other.front(), with_each_other.back(), tolerance_));
      }
      if (request_.expect) {
        add(CompareWithFile(module_, with_file, *request_.expect, expected_, tolerance_));
      }
    };
    compare(runs_, runs_);
    if (const auto wide = report_.findings.size() > earlier ? WideResults() : std::nullopt) {
      report_.findings.resize(earlier);
      const DeviceValues& narrow = runs_.front().result.outputs;
      compare(Reconciled(*wide, narrow, fuzz::ResultTolerances(module_, narrow, tolerance_)),
              request_.expect ? Reconciled(*wide, expected_,
                                           fuzz::RecordTolerances(module_, expected_, tolerance_))
                              : runs_);
    }
    if (report_.findings.size() > earlier &&
        fuzz::AnalyzeRounding(module_).reads_transfer_in_flight) {
      return file_.Locate(absl::UnknownError(fuzz::kReadsTransferInFlight));
    }
    return absl::OkStatus();
  }

  std::optional<DeviceValues> WideResults() const {
    const bool wants_same_bits = tolerance_ == fuzz::Tolerance();
    if (request_.no_compare || wants_same_bits || runs_.front().result.finding) return std::nullopt;
    HostStandIn host(module_.Devices(), request_.seed);
    RunOptions options = Options();
    options.host = host.Callbacks();
    return fuzz::ResultsWithWideSums(module_, inputs_, options);
  }

  // The runs, but for what the order of a sum explains of their differences from `wanted`.
  std::vector<Observation> Reconciled(const DeviceValues& wide, const DeviceValues& wanted,
                                      const std::vector<fuzz::Tolerance>& tolerances) {
    const std::string note =
        "some results differ by more than the tolerance, but no more than the order and precision "
        "of the module's sums explain";
    std::vector<Observation> runs = runs_;
    for (Observation& run : runs) {
      const fuzz::Bracket bracket = {runs_.front().result.outputs, wide};
      if (fuzz::Reconcile(bracket, tolerances, wanted, run.result.outputs) &&
          std::ranges::count(report_.notes, note) == 0) {
        Note(note);
      }
    }
    return runs;
  }

  void NoteAssumptions() {
    if (!file_.names_its_entry) {
      Note("there is no ENTRY, so the last computation, ", module_.Entry().name,
           ", was run; is the file complete?");
    }
    if (HasTransfer(module_, hlo::Opcode::kRecv, /*with_host=*/true)) {
      Note("what the devices receive from the host was drawn from seed ", request_.seed);
    }
    if (runs_.back().result.finding) {
      if (!request_.inputs && !module_.InputTypes().empty() && Branches(module_)) {
        Note("drawn inputs may make devices branch apart; if real ones would not, use --inputs");
      }
      if (request_.expect) {
        Note(request_.backend, " has no results to compare with ", *request_.expect);
      }
      return;
    }
    if (HasTransfer(module_, hlo::Opcode::kSend, /*with_host=*/true)) {
      Note("what the devices send to the host was ",
           request_.no_compare ? "dropped" : "recorded and compared between the backends");
    }
    if (DevicesSend(module_) && request_.send_capacity > 0) {
      Note("sends were buffered; --send-capacity 0 shows whether the program relies on that");
    }
    if (!tolerance_ && (request_.expect || !request_.no_compare) && HasComputedFloats()) {
      Note("computed floats were compared within the default tolerance; see --rtol and --atol");
    }
  }

  bool HasComputedFloats() const {
    const std::vector<ArrayType> types = module_.OutputTypes();
    const std::vector<fuzz::Rounding> rounding = fuzz::AnalyzeRounding(module_).results;
    for (int leaf = 0; leaf < types.size(); ++leaf) {
      if (IsFloat(types[leaf].element_type) && rounding[leaf] != fuzz::Rounding::kNone) return true;
    }
    return false;
  }

  void Summarize() {
    std::string& summary = report_.summary;
    summary = absl::StrJoin(report_.backends, " and ");
    if (request_.no_compare) {
      summary += request_.expect ? " agrees with " + *request_.expect : " finishes";
      Note(request_.backend, " ran alone, with no reference to compare it with");
    } else {
      summary += request_.expect ? " agree with each other and with " + *request_.expect : " agree";
    }
    absl::StrAppend(&summary, " (", Counted(module_.Devices(), "device"), ", ",
                    Counted(module_.OutputTypes().size(), "result"), " each)");
  }

  void CompletePage() {
    page_->Summarize(report_.summary);
    page_->Quote(file_.name, file_.text, report_.findings);
    if (report_.findings.empty() || runs_.empty()) return;
    const RunResult& first = runs_.front().result;
    const RunResult& tested = runs_.back().result;
    if (tested.finding) {
      if (tested.finding->rule == Rule::kDeadlock &&
          !fuzz::FindingsAgree(first.finding, tested.finding)) {
        page_->Add(WaitsPicture(tested.finding->notes, request_.backend));
      }
      return;
    }
    const auto draw = [&](const std::string& origin, const DeviceValues& expected,
                          const std::vector<fuzz::Tolerance>& tolerances) {
      auto picture = ResultsPicture(origin, expected, request_.backend, tested.outputs, tolerances);
      if (picture) page_->Add(*std::move(picture));
    };
    if (!request_.no_compare && !first.finding) {
      draw("the reference", first.outputs,
           fuzz::ResultTolerances(module_, first.outputs, tolerance_));
    }
    if (request_.expect) {
      draw(*request_.expect, expected_, fuzz::RecordTolerances(module_, expected_, tolerance_));
    }
  }

  absl::Status WriteOutput() {
    if (!request_.output) return absl::OkStatus();
    RunResult& result = runs_.back().result;
    if (result.finding) {
      Note(*request_.output, " was not written: ", request_.backend, " has no results");
      return absl::OkStatus();
    }
    return WriteResults(*request_.output, std::move(result.outputs));
  }

  // Findings matter more than a file that could not be written.
  absl::Status UnlessThereAreFindings(const char* subject, const absl::Status& written) {
    if (written.ok() || report_.findings.empty()) return written;
    Note(subject, " not written: ", written.message());
    return absl::OkStatus();
  }

  const RunRequest& request_;
  const ModuleFile& file_;
  const hlo::Module& module_;
  const ProgressLine& progress_;
  Page* page_;  // May be null.
  std::optional<fuzz::Tolerance> tolerance_;
  DeviceValues inputs_;
  DeviceValues expected_;
  std::vector<Observation> runs_;  // The backend under test is last.
  absl::Status trace_written_;
  RunReport report_;
};

}  // namespace

absl::StatusOr<RunReport> Run(const RunRequest& request, Page* page) {
  if (page) page->BeginSection(DisplayName(request.module));
  const std::array inputs = {request.module, request.inputs.value_or(""),
                             request.expect.value_or("")};
  if (request.output) LOCKSTEP_RETURN_IF_ERROR(CheckWritable(*request.output, inputs));
  const ProgressLine progress(/*reads_standard_input=*/request.module == "-");
  progress.Show("opening " + request.backend);
  LOCKSTEP_ASSIGN_OR_RETURN(const fuzz::BackendInfo* backend, fuzz::OpenBackend(request.backend));
  progress.Show("reading the module");
  LOCKSTEP_ASSIGN_OR_RETURN(const ModuleFile file,
                            ReadModule(request.module, request.devices, page != nullptr));
  return RunCommand(request, file, progress, page).Run(*backend->make());
}

std::string ToText(const RunReport& report) {
  std::string text;
  if (report.findings.empty()) text = absl::StrCat(report.file, ": ", report.summary, "\n");
  for (const Diagnostic& finding : report.findings) text += ToText(report.file, finding);
  return text + NoteLines(report.notes);
}

}  // namespace lockstep::cli
