// Which of a module's values are only moved, and which went through arithmetic that rounds.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "lockstep/spec/hlo/module.h"

namespace lockstep::fuzz {

// The coarsest float type that a value has passed through since arithmetic first rounded it. An f32
// result of a bf16 product is only as good as bf16. Ordered from fine to coarse.
enum class Rounding : uint8_t { kNone, kF64, kF32, kF16, kBF16 };

struct ModuleRounding {
  std::vector<Rounding> results;      // For each leaf of the entry's result.
  std::map<int64_t, Rounding> sends;  // For each channel id, over all that is sent on it.
  // Whether something that shows depends on a transfer's context, or on a recv's data before its
  // done. Each backend keeps there what it likes.
  bool reads_transfer_in_flight = false;
};

inline constexpr char kReadsTransferInFlight[] =
    "the results differ, but the program reads the insides of a send or recv in flight, which no "
    "rule defines";

// The module must be verified. The answer errs towards coarser: operations with several results
// mix their operands, and a computation mixes its callers.
ModuleRounding AnalyzeRounding(const hlo::Module& module);

}  // namespace lockstep::fuzz
