// Running a module on a backend, and saying how two runs differ.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "lockstep/cli/diagnostic.h"
#include "lockstep/cli/host_stand_in.h"
#include "lockstep/fuzz/agreement/agreement.h"
#include "lockstep/spec/backend.h"

namespace lockstep::cli {

// All that can be seen of one run.
struct Observation {
  std::string backend;
  RunResult result;
  std::vector<std::vector<HostMessage>> sent_to_host;  // By device.
};

// The host's side is played by a HostStandIn with `host_seed`.
absl::StatusOr<Observation> Observe(const std::string& name, Backend& backend,
                                    const hlo::Module& module, const DeviceValues& inputs,
                                    RunOptions options, uint64_t host_seed);
// The same for anything else that runs a module of that many devices.
absl::StatusOr<Observation> Observe(
    const std::string& name, absl::FunctionRef<absl::StatusOr<RunResult>(const RunOptions&)> engine,
    int devices, RunOptions options, uint64_t host_seed);

// How `other` departs from the reference: in its finding, its results or what it sent to the host.
std::vector<Diagnostic> CompareRuns(const hlo::Module& module, const Observation& reference,
                                    const Observation& other,
                                    const std::optional<fuzz::Tolerance>& chosen);

// How the runs that finished depart from the results in the file `path`. Runs that do so alike
// share one diagnostic.
std::vector<Diagnostic> CompareWithFile(const hlo::Module& module,
                                        const std::vector<Observation>& runs,
                                        const std::string& path, const DeviceValues& expected,
                                        const std::optional<fuzz::Tolerance>& chosen);

}  // namespace lockstep::cli
