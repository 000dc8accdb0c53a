#include "lockstep/fuzz/mutants/programs/faulty_backend.h"

#include <map>
#include <mutex>

#include "lockstep/fuzz/mutants/programs/planners.h"
#include "lockstep/fuzz/mutants/programs/stream_run.h"
#include "lockstep/fuzz/provocation/provoked.h"
#include "lockstep/fuzz/threadless.h"
#include "lockstep/optimized/adapter/run_on_literals.h"
#include "lockstep/optimized/lowering/lower.h"
#include "lockstep/optimized/runtime/context.h"
#include "lockstep/spec/check.h"
#include "lockstep/spec/hlo/support.h"

namespace lockstep::fuzz::mutants {
namespace {

using optimized::CompiledProgram;
using optimized::internal::Context;
using optimized::internal::Insider;

// Scheduling adds suffixes to names that clash, but findings speak in the module's own.
void RestoreNames(const hlo::Module& written, CompiledProgram& program) {
  std::map<std::pair<int, int>, const std::string*> names;
  for (const hlo::Computation& computation : written.computations) {
    for (const hlo::Instruction& instruction : computation.instructions) {
      const auto [line, column] = instruction.position;
      if (line != 0) names[{line, column}] = &instruction.name;
    }
  }
  for (CompiledProgram::TransferInfo& info : program.transfer_infos) {
    for (CompiledProgram::Origin* origin : {&info.start, &info.done}) {
      const auto name = names.find({origin->position.line, origin->position.column});
      if (name != names.end()) origin->name = *name->second;
    }
  }
}

class FaultyBackend final : public ThreadlessBackend {
 public:
  FaultyBackend(Stages stages, std::unique_ptr<Backend> components,
                std::unique_ptr<Context> context)
      : stages_(std::move(stages)),
        components_(std::move(components)),
        context_(*context),
        runtime_(Insider::NewRuntime(std::move(context))) {}

  void Begin(CallId id, const Call& call, Completion complete) override {
    components_->Begin(id, call, std::move(complete));
  }

  bool Progress() override { return components_->Progress(); }

  absl::StatusOr<RunResult> Run(const hlo::Module& module, const DeviceValues& inputs,
                                const RunOptions& options) override {
    const std::scoped_lock one_at_a_time(mutex_);
    LOCKSTEP_ASSIGN_OR_RETURN(CompiledProgram program, Compile(module));
    LOCKSTEP_RETURN_IF_ERROR(CheckRun(module, inputs, options));
    if (stages_.protocol == nullptr) return Execute(std::move(program), inputs, options);
    return RunOnStreams(context_, std::move(program), stages_.protocol, inputs, options);
  }

 private:
  absl::StatusOr<CompiledProgram> Compile(const hlo::Module& written) {
    LOCKSTEP_RETURN_IF_ERROR(hlo::CheckSupported(written));
    hlo::Module module = written;
    if (stages_.module_pass) LOCKSTEP_RETURN_IF_ERROR(stages_.module_pass(module));
    LOCKSTEP_ASSIGN_OR_RETURN(const Plan plan,
                              (stages_.planner ? stages_.planner : PlanSafely)(module));
    LOCKSTEP_ASSIGN_OR_RETURN(CompiledProgram program, optimized::Lower(module, plan));
    RestoreNames(written, program);
    if (stages_.program_pass != nullptr) stages_.program_pass(program);
    return program;
  }

  absl::StatusOr<RunResult> Execute(CompiledProgram program, const DeviceValues& inputs,
                                    const RunOptions& options) {
    const optimized::Executable executable =
        Insider::NewExecutable(context_, std::make_shared<CompiledProgram>(std::move(program)));
    return optimized::internal::RunOnLiterals(runtime_, executable, inputs, options);
  }

  Stages stages_;
  std::unique_ptr<Backend> components_;
  Context& context_;  // Owned by the runtime.
  optimized::Runtime runtime_;
  std::mutex mutex_;
};

}  // namespace

std::unique_ptr<Backend> NewFaultyBackend(Stages stages, uint64_t seed) {
  seed = ThreadlessSeedFrom(seed % kFirstThoroughSeed);  // Its memory is always dirty.
  return std::make_unique<FaultyBackend>(std::move(stages), NewProvokedBackend(seed),
                                         NewProvokedContext(seed));
}

}  // namespace lockstep::fuzz::mutants
