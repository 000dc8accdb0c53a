#include "lockstep/optimized/runtime/compile.h"

#include "lockstep/optimized/runtime/context.h"
#include "lockstep/spec/check.h"
#include "lockstep/spec/hlo/support.h"
#include "lockstep/spec/hlo/verifier.h"

namespace lockstep::optimized {
namespace {

using internal::Insider;

absl::Status CheckValid(const hlo::Module& module) {
  const std::optional<Finding> finding = hlo::Verify(module);
  return finding ? RuleError(finding->rule, finding->message) : absl::OkStatus();
}

}  // namespace

absl::StatusOr<Executable> internal::CompileFor(Context& context, const hlo::Module& module,
                                                PlanInspector inspect) {
  LOCKSTEP_RETURN_IF_ERROR(CheckValid(module));
  LOCKSTEP_ASSIGN_OR_RETURN(CompiledProgram program, Compile(module, inspect));
  return Insider::NewExecutable(context, std::make_shared<CompiledProgram>(std::move(program)));
}

absl::StatusOr<Executable> Runtime::Compile(const hlo::Module& module) {
  return internal::CompileFor(*context_, module, nullptr);
}

absl::StatusOr<Executable> Runtime::Compile(const hlo::Module& scheduled, const Plan& plan) {
  LOCKSTEP_RETURN_IF_ERROR(CheckValid(scheduled));
  LOCKSTEP_RETURN_IF_ERROR(hlo::CheckSupported(scheduled));
  LOCKSTEP_ASSIGN_OR_RETURN(CompiledProgram program, Lower(scheduled, plan));
  return Insider::NewExecutable(*context_, std::make_shared<CompiledProgram>(std::move(program)));
}

}  // namespace lockstep::optimized
