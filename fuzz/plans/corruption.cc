#include "lockstep/fuzz/plans/corruption.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "lockstep/fuzz/agreement/agreement.h"
#include "lockstep/fuzz/plans/own_plan.h"
#include "lockstep/fuzz/programs/program.h"
#include "lockstep/fuzz/provocation/provoked.h"
#include "lockstep/optimized/adapter/run_on_literals.h"
#include "lockstep/optimized/compiler/planner.h"
#include "lockstep/optimized/compiler/schedule.h"
#include "lockstep/optimized/runtime/context.h"
#include "lockstep/spec/check.h"
#include "lockstep/spec/hlo/printer.h"
#include "lockstep/spec/plan_parser.h"

namespace lockstep::fuzz {
namespace {

constexpr int kAttempts = 8;

struct Located {
  int allocation;
  Plan::Value value;

  bool operator==(const Located&) const = default;
};

std::vector<Located> EntriesWithBytes(const Plan& plan) {
  std::vector<Located> entries;
  for (int number = 0; number < plan.allocations.size(); ++number) {
    if (plan.allocations[number].is_thread_local) continue;
    for (const Plan::Value& value : plan.allocations[number].values) {
      if (value.size > 0) entries.push_back({number, value});
    }
  }
  return entries;
}

// Moving all that lies at one place keeps together what must share it, which makes for subtler
// damage than moving one value.
void Move(const Located& from, bool with_neighbours, int allocation, int64_t offset, Plan& plan) {
  std::vector<Plan::Value>& values = plan.allocations[from.allocation].values;
  const auto moved = std::ranges::stable_partition(values, [&](const Plan::Value& value) {
    return with_neighbours ? value.offset != from.value.offset : value != from.value;
  });
  const std::vector<Plan::Value> taken(moved.begin(), moved.end());
  values.erase(moved.begin(), moved.end());
  Plan::Allocation& target = plan.allocations[allocation];
  for (const Plan::Value& value : taken) {
    target.values.emplace_back(value).offset = offset;
    if (target.is_temporary) target.size = std::max(target.size, offset + value.size);
  }
}

void Corrupt(Plan& plan, Choices& choices) {
  const std::vector<Located> entries = EntriesWithBytes(plan);
  if (entries.empty()) return;
  const auto pick = [&] {
    // Most entries of a small program are constants and parameters, which the engine pins down.
    Located entry = choices.Pick(entries);
    for (int i = 0; i < 3 && !plan.allocations[entry.allocation].is_temporary; ++i) {
      if (!choices.OneIn(4)) entry = choices.Pick(entries);
    }
    return entry;
  };
  const Located entry = pick();
  const Located other = pick();
  const bool with_neighbours = choices.OneIn(3);
  std::vector<Plan::Value>& values = plan.allocations[entry.allocation].values;
  constexpr int kWeights[] = {12, 4, 2, 2, 1, 1};
  switch (choices.Weighted(kWeights)) {
    case 0:
      return Move(entry, with_neighbours, other.allocation, other.value.offset, plan);
    case 1:
      return Move(entry, with_neighbours, other.allocation,
                  std::max<int64_t>(0, other.value.offset + 8 * choices.Signed(4)), plan);
    case 2:
      Move(entry, false, other.allocation, other.value.offset, plan);
      return Move(other, false, entry.allocation, entry.value.offset, plan);
    case 3:
      plan.allocations.push_back({.color = entry.value.color, .is_temporary = true});
      return Move(entry, with_neighbours, static_cast<int>(plan.allocations.size()) - 1, 0, plan);
    case 4:
      std::ranges::find(values, entry.value)->size /= 2;
      return;
    default:
      std::erase(values, entry.value);
  }
}

// All that a run lets the world see.
struct Observed {
  absl::StatusOr<RunResult> result;
  DeviceValues sent_to_host;

  bool AgreesWith(const Observed& intact) const {
    return result.ok() && !result->finding &&
           !Compare(intact.result->outputs, result->outputs, Tolerance{}) &&
           !Compare(intact.sent_to_host, sent_to_host, Tolerance{});
  }
};

absl::StatusOr<Observed> RunOnPlan(const GeneratedProgram& program, const Plan& plan,
                                   uint64_t seed) {
  namespace internal = optimized::internal;
  // An unsafe plan makes devices race, which must be no data race in this process.
  seed = ThreadlessSeedFrom(seed);
  optimized::Runtime runtime = internal::Insider::NewRuntime(NewProvokedContext(seed));
  LOCKSTEP_ASSIGN_OR_RETURN(const optimized::Executable executable,
                            runtime.Compile(program.module, plan));
  Observed observed;
  observed.sent_to_host.resize(program.module.Devices());
  RunOptions options = program.options;
  options.max_loop_steps = std::min(options.max_loop_steps, programs::kCaseLoopSteps);
  options.host.send = [&](int device, int64_t, const Literal& value) {
    observed.sent_to_host[device].push_back(value);
    return absl::OkStatus();
  };
  observed.result = internal::RunOnLiterals(runtime, executable, program.inputs, options);
  return observed;
}

absl::Status AuditWasWrong(const std::string& how, const hlo::Module& module, const Plan& plan) {
  return absl::InternalError(absl::StrCat(how, "\n", hlo::Print(module), Print(plan)));
}

}  // namespace

absl::Status TryCorruptions(const GeneratedProgram& scheduled, Plan plan, Choices& choices,
                            CorruptionCounts& counts) {
  const hlo::Module& module = scheduled.module;
  if (const absl::Status verdict = AuditForEngine(module, plan); !verdict.ok()) {
    return AuditWasWrong("the intact plan is refused: " + verdict.ToString(), module, plan);
  }
  LOCKSTEP_ASSIGN_OR_RETURN(const Observed intact, RunOnPlan(scheduled, plan, 0));
  LOCKSTEP_RETURN_IF_ERROR(intact.result.status());
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    Plan damaged = plan;
    Corrupt(damaged, choices);
    if (std::ranges::is_permutation(EntriesWithBytes(damaged), EntriesWithBytes(plan))) continue;
    const bool is_passed = AuditForEngine(module, damaged).ok();
    const absl::StatusOr<Observed> run = RunOnPlan(scheduled, damaged, choices.Below(1 << 8));
    if (!run.ok()) {
      ++counts.not_run;
    } else if (!is_passed) {
      ++(run->AgreesWith(intact) ? counts.refused_yet_right : counts.refused_and_wrong);
    } else if (run->AgreesWith(intact)) {
      ++counts.passed_and_right;
      plan = std::move(damaged);
    } else {
      return AuditWasWrong("the audit passes a plan that changes the results", module, damaged);
    }
  }
  return absl::OkStatus();
}

absl::Status TryCorruptions(Choices& choices, CorruptionCounts& counts) {
  ProgramLimits limits = {.max_devices = 3,
                          .max_steps = choices.Pick({4, 8, 16, 32}),
                          .transfer_weight = choices.Pick({1, 3, 6})};
  limits.without_features.insert(Feature::kInexactResults);
  GeneratedProgram program = GenerateProgram(choices, limits);
  LOCKSTEP_ASSIGN_OR_RETURN(program.module, optimized::Schedule(program.module));
  return TryCorruptions(program, optimized::MakePlan(program.module), choices, counts);
}

}  // namespace lockstep::fuzz
