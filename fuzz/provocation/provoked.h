// The optimized runtime under the most awkward parameters that it has to cope with.
//
// A seed chooses them. Tasks run in a shuffled order, or newest first, or with one device held
// back. Memory is dirty when fresh and poisoned when freed, and is reused at once. A transfer is
// held up just before its data moves. Most seeds have no worker threads, so that calls from one
// thread take the same course every time.
//
// Seed 0, which shrinking prefers, is calm: no workers, no shuffling and no delays. Its memory is
// still dirty, since a case that read whatever the heap held would not replay in another process.
//
// Seeds from kFirstThoroughSeed on also reach the parts of the library that a Backend has no need
// of: see blocking_callers.h, awkward_runs.h and logical_buffers.h.
#pragma once

#include <cstdint>
#include <memory>

#include "lockstep/spec/backend.h"

namespace lockstep::optimized::internal {
struct Context;
}

namespace lockstep::fuzz {

inline constexpr uint64_t kFirstThoroughSeed = 1 << 16;

// Whether the seed's runtime has no threads of its own.
bool IsThreadlessSeed(uint64_t seed);
// The first such seed that is not below this one.
uint64_t ThreadlessSeedFrom(uint64_t seed);

// Its memory and its transport last as long as its scheduler.
std::unique_ptr<optimized::internal::Context> NewProvokedContext(uint64_t seed);

// A ThreadlessBackend, which says whether it is one under this seed. Its Run also audits the plan
// that it ran on, and fails with the broken rule if that is unsafe.
std::unique_ptr<Backend> NewProvokedBackend(uint64_t seed);

}  // namespace lockstep::fuzz
