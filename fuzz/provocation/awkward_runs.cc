#include "lockstep/fuzz/provocation/awkward_runs.h"

#include <algorithm>
#include <atomic>
#include <deque>
#include <new>
#include <stop_token>
#include <thread>
#include <utility>
#include <vector>

#include "lockstep/fuzz/agreement/agreement.h"
#include "lockstep/fuzz/choices.h"
#include "lockstep/fuzz/provocation/provoked.h"
#include "lockstep/optimized/adapter/run_on_literals.h"
#include "lockstep/optimized/compiler/planner.h"
#include "lockstep/optimized/compiler/schedule.h"
#include "lockstep/optimized/kernels/view.h"
#include "lockstep/optimized/runtime/context.h"
#include "lockstep/spec/check.h"
#include "lockstep/spec/plan_parser.h"

namespace lockstep::fuzz {
namespace {

using optimized::Argument;
using optimized::Buffer;
using optimized::Executable;
using optimized::Execution;
using optimized::Runtime;

// Refuses one buffer or arena. Those are known by their alignment, and nothing else may fail.
class ScarceMemory final : public std::pmr::memory_resource {
 public:
  std::unique_ptr<optimized::internal::Context> Serve(
      std::unique_ptr<optimized::internal::Context> context) {
    plentiful_ = std::exchange(context->memory, this);
    return context;
  }

  void RefuseAfter(int64_t allocations) { left_ = allocations; }
  bool has_refused() const { return has_refused_; }

 private:
  void* do_allocate(size_t bytes, size_t alignment) override {
    if (alignment == optimized::kRegionAlignment && left_-- == 0) {
      has_refused_ = true;
      throw std::bad_alloc();
    }
    return plentiful_->allocate(bytes, alignment);
  }
  void do_deallocate(void* data, size_t bytes, size_t alignment) override {
    plentiful_->deallocate(data, bytes, alignment);
  }
  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }

  std::pmr::memory_resource* plentiful_ = nullptr;
  std::atomic<int64_t> left_ = -1;
  std::atomic<bool> has_refused_ = false;
};

// The same plan as another compiler might word it. With room to spare, no allocation is exactly a
// parameter or a result, so each of those is copied on its way in or out.
absl::StatusOr<Plan> ForeignPlan(const hlo::Module& scheduled, Choices& choices) {
  Plan plan = optimized::MakePlan(scheduled);
  for (Plan::Allocation& allocation : plan.allocations) {
    if (!allocation.is_constant && choices.Flip()) allocation.size += optimized::kRegionAlignment;
  }
  return ParsePlan(Print(plan));
}

absl::StatusOr<Literal> ReadInPlace(const Buffer& buffer) {
  Literal value = Literal::Zeros(buffer.type());
  LOCKSTEP_RETURN_IF_ERROR(buffer.ReadInto(std::as_writable_bytes(std::span(value.bytes))));
  return value;
}

class AwkwardRuns {
 public:
  AwkwardRuns(uint64_t seed, const hlo::Module& module, const RunOptions& options)
      : choices_(seed),
        module_(module),
        options_(options),
        runtime_(
            optimized::internal::Insider::NewRuntime(memory_.Serve(NewProvokedContext(seed)))) {
    // The caller's host is to see only the run that it asked for.
    options_.host = {
        .send = [](int, int64_t, const Literal&) { return absl::OkStatus(); },
        .recv = [](int, int64_t, const ArrayType& type) { return Literal::Zeros(type); }};
  }

  absl::Status Check(const DeviceValues& inputs) {
    LOCKSTEP_ASSIGN_OR_RETURN(Executable executable, runtime_.Compile(module_));
    // Runs that overlap on different data show whether any of it strays.
    DeviceValues zeros = inputs;
    for (std::vector<Literal>& device : zeros) {
      for (Literal& input : device) input = Literal::Zeros(input.type);
    }
    LOCKSTEP_RETURN_IF_ERROR(AddData(executable, inputs));
    LOCKSTEP_RETURN_IF_ERROR(AddData(executable, zeros));
    if (choices_.OneIn(3)) {
      LOCKSTEP_ASSIGN_OR_RETURN(const hlo::Module scheduled, optimized::Schedule(module_));
      LOCKSTEP_ASSIGN_OR_RETURN(const Plan plan, ForeignPlan(scheduled, choices_));
      LOCKSTEP_ASSIGN_OR_RETURN(executable, runtime_.Compile(scheduled, plan));
    }
    LOCKSTEP_RETURN_IF_ERROR(LaunchAll(std::move(executable)));
    LOCKSTEP_RETURN_IF_ERROR(choices_.OneIn(4) ? JudgeInsideACallback() : JudgeRuns());
    return JudgeInputs();
  }

 private:
  struct Data {
    std::vector<Literal> values;  // Device by device.
    std::vector<Buffer> buffers;
    absl::StatusOr<RunResult> plain;
  };

  struct Launched {
    const Data* data = nullptr;
    std::vector<Buffer> given;  // For each argument. Empty where the data's own buffer is passed.
    std::stop_source stop;
    int64_t max_loop_steps = 0;
    absl::StatusOr<Execution> execution;
  };

  absl::Status AddData(const Executable& executable, const DeviceValues& inputs) {
    Data& data = data_.emplace_back();
    data.plain = optimized::internal::RunOnLiterals(runtime_, executable, inputs, options_);
    for (const std::vector<Literal>& device : inputs) {
      for (const Literal& input : device) {
        data.values.push_back(input);
        LOCKSTEP_ASSIGN_OR_RETURN(data.buffers.emplace_back(), runtime_.NewBuffer(input));
      }
    }
    return absl::OkStatus();
  }

  // A copy can be donated in earnest, and a second reference only in name (execute.5).
  absl::Status ChooseArguments(Launched& run) {
    const bool must_alias = std::ranges::any_of(module_.aliases, &hlo::Alias::must_alias);
    for (const Buffer& kept : run.data->buffers) {
      Buffer& given = run.given.emplace_back();
      if (must_alias || choices_.OneIn(3)) {
        LOCKSTEP_ASSIGN_OR_RETURN(given, kept.CopyStart());
      } else if (choices_.OneIn(3)) {
        given = kept.Retain();
      }
    }
    return absl::OkStatus();
  }

  // The executable is dropped while its runs are in flight.
  // NOLINTNEXTLINE(performance-unnecessary-value-param)
  absl::Status LaunchAll(Executable executable) {
    for (int64_t i = choices_.Between(2, 3); i > 0; --i) {
      Launched& run = runs_.emplace_back();
      run.data = &data_[(i + 1) % 2];
      run.max_loop_steps = choices_.OneIn(8) ? choices_.Between(0, 3) : INT64_MAX;
      run.max_loop_steps = std::min(run.max_loop_steps, options_.max_loop_steps);
      LOCKSTEP_RETURN_IF_ERROR(ChooseArguments(run));
    }
    if (choices_.OneIn(4)) {
      const size_t allocations = executable.devices() * executable.output_types().size() + 1;
      memory_.RefuseAfter(choices_.Between(0, static_cast<int64_t>(2 * allocations)));
    }
    for (Launched& run : runs_) {
      std::vector<Argument> arguments;
      arguments.reserve(run.given.size());
      for (size_t i = 0; i < run.given.size(); ++i) {
        arguments.push_back(run.given[i] ? Argument::Donating(run.given[i])
                                         : Argument::Of(run.data->buffers[i]));
      }
      const auto given = [&] { return std::ranges::count_if(run.given, &Buffer::operator bool); };
      const int64_t donated = given();
      optimized::ExecuteOptions options = {.run = options_, .stop = run.stop.get_token()};
      options.run.max_loop_steps = run.max_loop_steps;
      run.execution = executable.Launch(arguments, std::move(options));
      if (run.execution.ok() && given() != 0) {
        return RuleError(Rule::kDonation, "a launch left a donated buffer with its caller");
      }
      if (!run.execution.ok() && given() != donated) {
        return RuleError(Rule::kRefusalChangesNothing, "a launch that failed took a buffer");
      }
      const uint64_t most_work = uint64_t{1} << choices_.Below(6);
      for (uint64_t work = choices_.Below(most_work); work > 0; --work) runtime_.Progress();
      if (choices_.OneIn(4)) run.stop.request_stop();
    }
    return absl::OkStatus();
  }

  absl::Status Judge(const Launched& run) const {
    const absl::StatusOr<RunResult>& plain = run.data->plain;
    const bool must_fail = !plain.ok() || plain->finding;
    const absl::Status ending =
        run.execution.ok() ? run.execution->finished.Await() : run.execution.status();
    const bool is_limited = memory_.has_refused() || run.max_loop_steps < options_.max_loop_steps;
    const bool is_excused = (absl::IsCancelled(ending) && run.stop.stop_requested()) ||
                            (absl::IsResourceExhausted(ending) && is_limited);
    if (ending.ok() == must_fail && !is_excused) {
      return RuleError(Rule::kResults, "a plain run ", must_fail ? "fails" : "succeeds",
                       ", but one beside others ended with ", ending.ToString());
    }
    if (!run.execution.ok()) return absl::OkStatus();
    const optimized::Outputs& outputs = run.execution->outputs;
    DeviceValues results(module_.Devices());
    for (size_t i = 0; i < outputs.size(); ++i) {
      absl::StatusOr<Literal> value = ReadInPlace(outputs[i]);
      if (value.status().code() != ending.code()) {
        return RuleError(Rule::kPoison, "a run ended with ", ending.ToString(),
                         ", but reading a result with ", value.status().ToString());
      }
      if (value.ok()) results[i * results.size() / outputs.size()].push_back(*std::move(value));
    }
    if (!ending.ok()) return absl::OkStatus();
    const std::optional<Difference> difference = Compare(plain->outputs, results, kExact);
    if (!difference) return absl::OkStatus();
    return RuleError(Rule::kResults,
                     "a run beside others differs from a plain one: ", ToString(*difference));
  }

  absl::Status JudgeRuns() const {
    for (const Launched& run : runs_) LOCKSTEP_RETURN_IF_ERROR(Judge(run));
    return absl::OkStatus();
  }

  // call.2: the callback blocks on runs that need the worker that it is holding.
  absl::Status JudgeInsideACallback() {
    if (!runs_.front().execution.ok()) return JudgeRuns();
    absl::Status verdict;
    std::atomic<bool> is_judged = false;
    runs_.front().execution->finished.OnReady([&](const absl::Status&) {
      verdict = JudgeRuns();
      is_judged = true;
    });
    while (!is_judged) {
      if (!runtime_.Progress()) std::this_thread::yield();
    }
    return verdict;
  }

  absl::Status JudgeInputs() const {
    for (const Data& data : data_) {
      for (size_t i = 0; i < data.buffers.size(); ++i) {
        LOCKSTEP_ASSIGN_OR_RETURN(const Literal value, data.buffers[i].Read());
        if (value == data.values[i]) continue;
        const size_t each = data.buffers.size() / module_.Devices();
        return RuleError(Rule::kDonation, "a run changed input ", i % each, " of device ", i / each,
                         ", which it had to leave alone");
      }
    }
    return absl::OkStatus();
  }

  SeededChoices choices_;
  const hlo::Module& module_;
  RunOptions options_;
  ScarceMemory memory_;
  Runtime runtime_;
  std::deque<Data> data_;
  std::deque<Launched> runs_;
};

}  // namespace

absl::Status CheckAwkwardRuns(uint64_t seed, const hlo::Module& module, const DeviceValues& inputs,
                              const RunOptions& options) {
  return AwkwardRuns(seed, module, options).Check(inputs);
}

}  // namespace lockstep::fuzz
