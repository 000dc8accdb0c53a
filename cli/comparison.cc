#include "lockstep/cli/comparison.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "lockstep/cli/deadlock.h"
#include "lockstep/cli/wording.h"

namespace lockstep::cli {
namespace {

// The instruction that gives a result leaf, looking through the tuples at the root.
const hlo::Instruction& Producer(const hlo::Module& module, int leaf) {
  const hlo::Instruction* instruction = &module.Entry().Root();
  const std::vector<ShapeIndex> leaves = instruction->shape.LeafIndices();
  if (leaf >= leaves.size()) return *instruction;
  for (int step : leaves[leaf]) {
    if (instruction->opcode != hlo::Opcode::kTuple) break;
    instruction = &module.Entry().instructions[instruction->operands[step]];
  }
  return *instruction;
}

std::string HowCompared(const hlo::Module& module, int leaf,
                        const std::vector<fuzz::Tolerance>& tolerances) {
  if (leaf >= tolerances.size()) return "";
  if (!IsFloat(module.OutputTypes()[leaf].element_type)) {
    return fuzz::AnalyzeRounding(module).results[leaf] == fuzz::Rounding::kNone
               ? ", compared exactly"
               : ", compared exactly, though rounded floats decide it";
  }
  const fuzz::Tolerance& tolerance = tolerances[leaf];
  if (tolerance.rtol == 0 && tolerance.atol == 0) return ", compared exactly";
  return absl::StrCat(", compared with rtol ", tolerance.rtol, " and atol ", tolerance.atol,
                      tolerance.small > 0 ? absl::StrCat(" (", tolerance.small_atol, " up to ",
                                                         tolerance.small, ")")
                                          : "");
}

// The message lacks its subject.
std::optional<Diagnostic> CompareResults(const hlo::Module& module, const DeviceValues& expected,
                                         const Observation& run,
                                         const std::vector<fuzz::Tolerance>& tolerances) {
  std::optional<fuzz::Difference> difference =
      fuzz::Compare(expected, run.result.outputs, tolerances);
  if (!difference) return std::nullopt;
  const int leaf = difference->result;
  const hlo::Instruction& producer = Producer(module, leaf);
  return Diagnostic{
      .rule = Rule::kResults,
      .line = producer.position.line,
      .message = ToString(*difference),
      .rows = {MakeRow(module, producer.position.line, producer.name,
                       absl::StrCat("gives result ", leaf, HowCompared(module, leaf, tolerances)))},
      .backends = {run.backend},
      .difference = std::move(difference)};
}

std::string Ending(const std::optional<Finding>& finding) {
  if (!finding) return "finishes";
  if (finding->rule != Rule::kDeadlock) return absl::StrCat("reports ", Label(finding->rule));
  return absl::StrCat("deadlocks with ", WaitingDevices(*finding), " waiting");
}

std::optional<std::string> HostDifference(const hlo::Module& module, const Observation& reference,
                                          const Observation& other,
                                          const std::optional<fuzz::Tolerance>& chosen) {
  std::optional<fuzz::ModuleRounding> rounding;
  for (int device = 0; device < module.Devices(); ++device) {
    const std::vector<HostMessage>& expected = reference.sent_to_host[device];
    const std::vector<HostMessage>& actual = other.sent_to_host[device];
    for (int i = 0; i < std::min(expected.size(), actual.size()); ++i) {
      const auto& [channel_id, value] = expected[i];
      const std::string where = absl::StrCat("device ", device, ", message ", i, ": expected ");
      if (actual[i].channel_id != channel_id) {
        return absl::StrCat(where, "channel ", channel_id, ", got ", actual[i].channel_id);
      }
      if (!rounding) rounding = fuzz::AnalyzeRounding(module);
      const std::optional<fuzz::Difference> difference = fuzz::Compare(
          value, actual[i].value,
          fuzz::ToleranceFor(rounding->sends[channel_id], fuzz::Magnitude(value), chosen));
      if (!difference) continue;
      return absl::StrCat(
          where, difference->expected, ", got ", difference->actual,
          difference->index ? " at index [" + absl::StrJoin(*difference->index, ",") + "]" : "");
    }
    if (expected.size() != actual.size()) {
      return absl::StrCat("device ", device, ": expected ", Counted(expected.size(), "message"),
                          ", got ", actual.size());
    }
  }
  return std::nullopt;
}

}  // namespace

absl::StatusOr<Observation> Observe(const std::string& name, Backend& backend,
                                    const hlo::Module& module, const DeviceValues& inputs,
                                    RunOptions options, uint64_t host_seed) {
  const auto engine = [&](const RunOptions& hosted) { return backend.Run(module, inputs, hosted); };
  return Observe(name, engine, module.Devices(), std::move(options), host_seed);
}

absl::StatusOr<Observation> Observe(
    const std::string& name, absl::FunctionRef<absl::StatusOr<RunResult>(const RunOptions&)> engine,
    int devices, RunOptions options, uint64_t host_seed) {
  HostStandIn host(devices, host_seed);
  options.host = host.Callbacks();
  Observation run = {name};
  LOCKSTEP_ASSIGN_OR_RETURN(run.result, engine(options));
  LOCKSTEP_ASSIGN_OR_RETURN(run.sent_to_host, host.TakeSent());
  return run;
}

std::vector<Diagnostic> CompareRuns(const hlo::Module& module, const Observation& reference,
                                    const Observation& other,
                                    const std::optional<fuzz::Tolerance>& chosen) {
  const std::string subject = other.backend + " differs from the reference";
  if (!fuzz::FindingsAgree(reference.result.finding, other.result.finding)) {
    return {{.rule = Rule::kResults,
             .message = absl::StrCat(subject, ": it ", Ending(other.result.finding),
                                     ", and the reference ", Ending(reference.result.finding)),
             .backends = {other.backend}}};
  }
  if (reference.result.finding) return {};

  std::vector<Diagnostic> findings;
  const DeviceValues& expected = reference.result.outputs;
  if (std::optional<Diagnostic> finding = CompareResults(
          module, expected, other, fuzz::ResultTolerances(module, expected, chosen))) {
    finding->message = absl::StrCat(subject, ": ", finding->message);
    findings.push_back(*std::move(finding));
  }
  if (const std::optional<std::string> text = HostDifference(module, reference, other, chosen)) {
    findings.push_back({.rule = Rule::kHostTransfer,
                        .message = absl::StrCat(subject, " in what it sends the host: ", *text),
                        .backends = {other.backend}});
  }
  return findings;
}

std::vector<Diagnostic> CompareWithFile(const hlo::Module& module,
                                        const std::vector<Observation>& runs,
                                        const std::string& path, const DeviceValues& expected,
                                        const std::optional<fuzz::Tolerance>& chosen) {
  const std::vector<fuzz::Tolerance> tolerances = fuzz::RecordTolerances(module, expected, chosen);
  std::vector<Diagnostic> findings;
  for (const Observation& run : runs) {
    if (run.result.finding) continue;
    std::optional<Diagnostic> finding = CompareResults(module, expected, run, tolerances);
    if (!finding) continue;
    if (!findings.empty() && findings.back().message == finding->message) {
      findings.back().backends.push_back(run.backend);
    } else {
      findings.push_back(*std::move(finding));
    }
  }
  for (Diagnostic& finding : findings) {
    finding.message = absl::StrCat(absl::StrJoin(finding.backends, " and "),
                                   finding.backends.size() == 1 ? " differs" : " differ", " from ",
                                   path, ": ", finding.message);
  }
  return findings;
}

}  // namespace lockstep::cli
