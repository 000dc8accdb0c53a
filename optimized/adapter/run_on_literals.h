// Runs an executable on values that the host holds, and reads its results back.
#pragma once

#include "lockstep/optimized/runtime.h"
#include "lockstep/spec/run.h"

namespace lockstep::optimized::internal {

// Backend::Run once the module is compiled and the inputs are checked. Every input is donated.
absl::StatusOr<RunResult> RunOnLiterals(Runtime& runtime, const Executable& executable,
                                        const DeviceValues& inputs, const RunOptions& options);

}  // namespace lockstep::optimized::internal
