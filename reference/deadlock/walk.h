// Follows all the devices until none can go on.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "lockstep/reference/deadlock/guesses.h"
#include "lockstep/reference/deadlock/wiring.h"
#include "lockstep/reference/interpreter/observer.h"
#include "lockstep/spec/finding.h"

namespace lockstep::reference::deadlock {

// What stays the same from one walk to the next.
struct Terrain {
  Outline outline;
  Wiring wiring;
  std::vector<std::vector<Leaf>> inputs;  // For each device, the parameter leaves that have a slot.
};

struct Ending {
  std::optional<Finding> finding;
  int device = 0;  // Whose module has the finding's position.
  // A send that is still in its buffer when all have finished.
  const Transfer* unreceived = nullptr;
  std::shared_ptr<interpreter::Observer> observer;
};

// No step keeps another from happening, so the order in which devices are followed plays no part.
absl::StatusOr<Ending> Walk(const Terrain& terrain, bool sends_are_buffered, Guesses& guesses,
                            Budget& budget, interpreter::Observer* observer);

}  // namespace lockstep::reference::deadlock
