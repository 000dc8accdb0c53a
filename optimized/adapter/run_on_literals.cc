#include "lockstep/optimized/adapter/run_on_literals.h"

#include <algorithm>
#include <iterator>

#include "lockstep/spec/check.h"

namespace lockstep::optimized::internal {

absl::StatusOr<RunResult> RunOnLiterals(Runtime& runtime, const Executable& executable,
                                        const DeviceValues& inputs, const RunOptions& options) {
  std::vector<Buffer> buffers;
  for (const std::vector<Literal>& device : inputs) {
    for (const Literal& input : device) {
      LOCKSTEP_ASSIGN_OR_RETURN(buffers.emplace_back(), runtime.NewBuffer(input));
    }
  }
  std::vector<Argument> arguments;
  std::ranges::transform(buffers, std::back_inserter(arguments), Argument::Donating);

  RunResult result;
  const absl::StatusOr<Outputs> outputs = executable.Execute(
      arguments,
      {.run = options, .on_finding = [&](const Finding& finding) { result.finding = finding; }});
  if (result.finding) return result;
  LOCKSTEP_RETURN_IF_ERROR(outputs.status());
  result.outputs.resize(executable.devices());
  for (size_t i = 0; i < outputs->size(); ++i) {
    std::vector<Literal>& device = result.outputs[i / executable.output_types().size()];
    LOCKSTEP_ASSIGN_OR_RETURN(device.emplace_back(), (*outputs)[i].Read());
  }
  return result;
}

}  // namespace lockstep::optimized::internal
