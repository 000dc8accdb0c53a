// Room for the order and the precision of long sums, which no tolerance can give. Folded from the
// left in bf16, 4096 ones make 256. Summed as a tree or in f32 they make 4096, and both are right.
#pragma once

#include <optional>
#include <span>

#include "lockstep/fuzz/agreement/agreement.h"
#include "lockstep/spec/run.h"

namespace lockstep::fuzz {

// What the reference gives if reductions, scatters and synchronous collectives fold in f64. Nothing
// if the verified module folds no narrower float, or if that run has no results.
std::optional<DeviceValues> ResultsWithWideSums(const hlo::Module& module,
                                                const DeviceValues& inputs,
                                                const RunOptions& options);

// The reference's results both ways. A float is right if it lies between the two, give or take its
// tolerance, and any other element if it equals one of them.
struct Bracket {
  const DeviceValues& narrow;
  const DeviceValues& wide;
};

// Where an element differs between the two ways and is right in both `expected` and `actual`, gives
// `actual` that of `expected`. Says whether any needed it. A result with no tolerance is left alone
// if it is of floats.
bool Reconcile(const Bracket& bracket, std::span<const Tolerance> tolerances,
               const DeviceValues& expected, DeviceValues& actual);

}  // namespace lockstep::fuzz
