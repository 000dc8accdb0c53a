// Loops that take their trip counts from the same data need not run equally often: one may have had
// an iteration peeled off, or be one short by mistake. Guessing one count for all of them finds a
// deadlock in the first case and misses it in the second, so real values are tried as well.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "lockstep/reference/deadlock/script.h"

namespace lockstep::reference::deadlock {

struct TripCounts {
  std::set<const hlo::Instruction*> parameters;  // Of the entries. Each is one integer.
  std::set<std::string> names;
  // Small ones, a large one, and those around each constant that takes part in a decision.
  std::set<int64_t> values;
  bool lacks_constants = false;  // There were too many of them.

  // Whether there is one parameter, with no sharding that gives each device its own value.
  bool AreOneNumber() const;
  // `inputs`, with all those parameters at one of the values on all devices.
  DeviceValues InputsAt(int64_t value, std::span<const hlo::Module* const> modules,
                        DeviceValues inputs) const;
};

// Whether guesses were made apart that the data may tie together: of several loops, or of a loop
// and a conditional within it that has the same source, as in `if (i + 1 < n)`.
bool MayBeTied(const Outline& outline, const Decisions& guessed);

// Nothing unless loops were guessed, and all of them depend on such parameters.
std::optional<TripCounts> FindTripCounts(const Outline& outline, const Decisions& guessed);

}  // namespace lockstep::reference::deadlock
