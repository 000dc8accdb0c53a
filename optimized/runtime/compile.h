// From a module to an Executable.
#pragma once

#include "lockstep/optimized/executable.h"
#include "lockstep/optimized/lowering/lower.h"

namespace lockstep::optimized::internal {

// Runtime::Compile, with an inspector that may be null.
absl::StatusOr<Executable> CompileFor(Context& context, const hlo::Module& module,
                                      PlanInspector inspect);

}  // namespace lockstep::optimized::internal
