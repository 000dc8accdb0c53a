// What keeps a search over the model's states small. None of it changes what a call may do.
#pragma once

#include <cstddef>
#include <set>

#include "lockstep/reference/model/state.h"

namespace lockstep::reference {

// Drops what nothing refers to (buffer.5, variable.1), so that equal situations compare equal.
void DropUnreachable(State& state);

// The work that defines something that a call in progress waits for.
std::set<CallId> AwaitedWork(const State& state);

// Covers what tends to differ between the states of one history, and leaves the rest to ==.
size_t HashOf(const State& state);

}  // namespace lockstep::reference
