#include "lockstep/fuzz/programs/compare.h"

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "lockstep/fuzz/agreement/agreement.h"
#include "lockstep/fuzz/agreement/wide_sums.h"
#include "lockstep/fuzz/programs/rule_census.h"
#include "lockstep/fuzz/witness.h"
#include "lockstep/reference/interpreter/interpreter.h"
#include "lockstep/spec/hlo/verifier.h"

namespace lockstep::fuzz {
namespace {

struct HostTransfer {
  int64_t channel_id;
  Literal value;
};

// By device, so that devices which call at the same time share nothing.
using HostLog = std::vector<std::vector<HostTransfer>>;

RunOptions Logged(const RunOptions& plain, HostLog& log) {
  RunOptions options = plain;
  options.host.send = [&](int device, int64_t channel_id, const Literal& value) {
    log[device].push_back({channel_id, value});
    return plain.host.send(device, channel_id, value);
  };
  options.host.recv = [&](int device, int64_t channel_id, const ArrayType& type) {
    log[device].push_back({channel_id, Literal::Zeros(type)});
    return plain.host.recv(device, channel_id, type);
  };
  if (!plain.host.send) options.host.send = nullptr;
  if (!plain.host.recv) options.host.recv = nullptr;
  return options;
}

std::string Describe(const std::vector<HostTransfer>& log, int turn) {
  if (turn >= log.size()) return "nothing";
  return absl::StrCat(ToString(log[turn].value.type), " on channel ", log[turn].channel_id);
}

// channel.16. Where results may be rounded, so may what is sent.
std::optional<std::string> CompareLogs(const hlo::Module& module, bool may_round,
                                       const HostLog& expected, const HostLog& actual) {
  std::map<int64_t, Rounding> roundings;
  if (may_round) roundings = AnalyzeRounding(module).sends;
  for (int device = 0; device < expected.size(); ++device) {
    const std::vector<HostTransfer>& wanted = expected[device];
    const std::vector<HostTransfer>& got = actual[device];
    for (int i = 0; i < std::max(wanted.size(), got.size()); ++i) {
      const std::string place = absl::StrCat("device ", device, ", host transfer ", i);
      if (Describe(wanted, i) != Describe(got, i)) {
        return absl::StrCat(place, ": expected ", Describe(wanted, i), ", got ", Describe(got, i));
      }
      Tolerance tolerance =
          ToleranceFor(roundings[wanted[i].channel_id], Magnitude(wanted[i].value), std::nullopt);
      tolerance.signed_zeros = false;
      if (const auto difference = Compare(wanted[i].value, got[i].value, tolerance)) {
        const std::string text = ToString(*difference);
        return place + text.substr(text.find(", index"));
      }
    }
  }
  return std::nullopt;
}

std::string Describe(const std::optional<Finding>& finding) {
  return finding ? absl::StrCat(Label(finding->rule), ": ", finding->message) : "no finding";
}

std::string Notes(const char* side, const std::optional<Finding>& finding) {
  std::string text = absl::StrCat(side, ": ", Describe(finding), "\n");
  if (!finding) return text;
  for (const Finding::Note& note : finding->notes) {
    absl::StrAppend(&text, "  ", note.device < 0 ? "" : absl::StrCat("device ", note.device, " "),
                    "at ", note.instruction, note.text.empty() ? "" : ": ", note.text,
                    note.waits_for.empty() ? "" : ", waiting for device ",
                    absl::StrJoin(note.waits_for, ", "), "\n");
  }
  return text;
}

std::vector<Tolerance> Tolerances(const hlo::Module& module, std::span<const Exactness> exactness,
                                  const DeviceValues& expected, bool may_round) {
  std::vector<Tolerance> tolerances(exactness.size());
  if (may_round) tolerances = RecordTolerances(module, expected);
  for (int i = 0; i < tolerances.size(); ++i) {
    if (exactness[i] == Exactness::kBits) tolerances[i] = kExact;
    if (exactness[i] == Exactness::kValues) tolerances[i] = {};
  }
  return tolerances;
}

// Whether the backend met the limit on loop steps, though the program stays far below it.
bool RanAway(const absl::Status& limit, const hlo::Module& module, const DeviceValues& inputs,
             RunOptions options) {
  if (!absl::StrContains(limit.message(), "loop steps")) return false;
  options.max_loop_steps /= 4;
  const absl::StatusOr<RunResult> result = reference::Interpret(module, inputs, options);
  return result.ok() && !result->finding;
}

Trial NoVerdict(const char* side, const absl::Status& status) {
  return {.verdict = Trial::Verdict::kUnknown,
          .summary = absl::StrCat(side, " could not run it: ", status.ToString()),
          .unsupported = absl::IsUnimplemented(status)};
}

}  // namespace

Trial CompareRuns(const hlo::Module& module, std::span<const Exactness> exactness,
                  const DeviceValues& inputs, const RunOptions& options, Backend& backend,
                  Witness* witness) {
  HostLog expected_log(module.Devices());
  HostLog actual_log(module.Devices());
  const auto expected = reference::Interpret(module, inputs, Logged(options, expected_log));
  if (!expected.ok()) return NoVerdict("the reference", expected.status());
  auto actual = backend.Run(module, inputs, Logged(options, actual_log));
  if (absl::IsUnimplemented(actual.status()) ||
      (absl::IsResourceExhausted(actual.status()) &&
       !RanAway(actual.status(), module, inputs, options))) {
    return NoVerdict("the backend", actual.status());
  }

  Trial trial = {.rules_exercised = programs::RulesExercised(module)};
  if (expected->finding) ++trial.rules_exercised[expected->finding->rule];
  const auto disagrees = [&](Rule rule, std::string summary, std::string details = "") {
    if (AnalyzeRounding(module).reads_transfer_in_flight) {
      return Trial{.verdict = Trial::Verdict::kUnknown, .summary = kReadsTransferInFlight};
    }
    trial.verdict = Trial::Verdict::kDisagrees;
    trial.rule = rule;
    trial.summary = std::move(summary);
    trial.details = std::move(details);
    return trial;
  };
  if (!actual.ok()) {
    return disagrees(CitedRule(actual.status()).value_or(Rule::kResults),
                     absl::StrCat("a valid run failed: ", actual.status().ToString()));
  }
  const std::optional<Finding>& wanted = expected->finding;
  const std::optional<Finding>& got = actual->finding;
  if (!FindingsAgree(wanted, got)) {
    if (witness && got) witness->Found(*got);
    return disagrees(wanted ? wanted->rule : got.value_or(Finding()).rule,
                     absl::StrCat("expected ", Describe(wanted), "; got ", Describe(got)),
                     Notes("reference", wanted) + Notes("backend", got));
  }
  if (wanted) {
    trial.summary = "the program fails, on the reference too: " + Describe(wanted);
    return trial;
  }

  const bool may_round = std::ranges::count(exactness, Exactness::kRounded) > 0;
  const std::vector<Tolerance> tolerances =
      Tolerances(module, exactness, expected->outputs, may_round);
  if (may_round && Compare(expected->outputs, actual->outputs, tolerances)) {
    const auto wide = ResultsWithWideSums(module, inputs, options);
    if (wide) Reconcile({expected->outputs, *wide}, tolerances, expected->outputs, actual->outputs);
  }
  if (const auto difference = Compare(expected->outputs, actual->outputs, tolerances)) {
    if (witness) witness->Compared(expected->outputs, actual->outputs, tolerances);
    const programs::Origin origin = programs::OriginOfResult(module, difference->result);
    return disagrees(origin.rule, ToString(*difference), origin.description);
  }
  if (auto difference = CompareLogs(module, may_round, expected_log, actual_log)) {
    return disagrees(Rule::kHostTransfer, *std::move(difference));
  }
  return trial;
}

absl::StatusOr<std::optional<std::string>> FindDisagreement(const GeneratedProgram& program,
                                                            Backend& backend) {
  if (const std::optional<Finding> finding = hlo::Verify(program.module)) {
    return absl::InternalError(absl::StrCat("the program is not valid: ", Describe(finding)));
  }
  const Trial trial =
      CompareRuns(program.module, program.exactness, program.inputs, program.options, backend);
  if (trial.verdict == Trial::Verdict::kUnknown) return absl::UnknownError(trial.summary);
  if (trial.rule) return absl::StrCat(Label(*trial.rule), ": ", trial.summary);
  if (!program.may_fail) {
    LOCKSTEP_ASSIGN_OR_RETURN(
        const RunResult expected,
        reference::Interpret(program.module, program.inputs, program.options));
    if (expected.finding) {
      return absl::InternalError(absl::StrCat("the reference fails: ", Describe(expected.finding)));
    }
  }
  return std::nullopt;
}

}  // namespace lockstep::fuzz
