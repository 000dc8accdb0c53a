// lockstep fuzz: a campaign against one backend.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "lockstep/cli/failed_case.h"
#include "lockstep/cli/progress_line.h"
#include "lockstep/fuzz/backends.h"
#include "lockstep/fuzz/campaign/shard.h"
#include "lockstep/fuzz/campaign/shrinker.h"
#include "lockstep/fuzz/campaign/tally.h"
#include "lockstep/fuzz/conform/known_failures.h"

namespace lockstep::cli {

struct FuzzRequest {
  std::string program = "lockstep";  // As it was called, for the command that replays a case.
  std::string backend = "optimized";
  uint64_t seed = 0;
  std::optional<double> seconds;
  std::optional<int64_t> cases;
  std::optional<int> jobs;
  std::optional<fuzz::Shard> shard;
  std::optional<std::string> out;
  std::optional<fuzz::Origin> only;
  fuzz::Demands demands;
  std::optional<std::string> known_failures;
  bool keep_going = false;
};

struct FuzzReport {
  struct Space {
    int64_t tried = 0;
    int64_t size = 0;
  };

  std::string backend;
  uint64_t seed = 0;
  fuzz::Shard shard;
  int jobs = 0;
  double seconds = 0;
  bool interrupted = false;
  int64_t cases = 0;
  int64_t traces = 0;  // These three add up to `cases`.
  int64_t races = 0;
  int64_t programs = 0;
  int64_t unknown = 0;
  int64_t known_failures = 0;
  Space enumerated_traces;
  Space enumerated_programs;
  std::vector<std::pair<Rule, int64_t>> rules_exercised;  // Every rule.
  std::vector<FailedCase> findings;
  std::vector<std::string> notes;
};

// UNKNOWN if no case got a verdict. The process must have no other threads.
absl::StatusOr<FuzzReport> Fuzz(const FuzzRequest& request);
std::string ToText(const FuzzReport& report);

// The parts of it that `conform` has too.

// Finds what is wrong with the request's files now, and not after hours.
absl::StatusOr<fuzz::KnownFailures> PrepareSearch(const FuzzRequest& request);
// UNKNOWN if no case can be generated for the subject.
absl::StatusOr<FuzzReport> Search(const FuzzRequest& request, const fuzz::Subject& subject,
                                  const fuzz::KnownFailures& known, const ProgressLine& progress);
fuzz::Seconds ShrinkingBudget(const fuzz::Subject& subject);
// A case that cannot be saved costs a note, and not the finding.
FailedCase SaveFinding(const FuzzRequest& request, const fuzz::Shrunk& shrunk,
                       std::vector<std::string>& notes);

}  // namespace lockstep::cli
