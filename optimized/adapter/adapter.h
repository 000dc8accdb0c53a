// NewBackend for a harness that brings its own scheduler, allocator or transport.
#pragma once

#include "lockstep/optimized/backend.h"
#include "lockstep/optimized/lowering/lower.h"
#include "lockstep/optimized/runtime/context.h"

namespace lockstep::optimized::internal {

// Threads that can afford to block, which one that is in Backend::Begin cannot.
class Callers {
 public:
  virtual ~Callers() = default;

  // Runs `call` on a thread of its own. Returns once it has ended or is in Scheduler::Wait, by when
  // a blocking call has been admitted and has taken all that it needs of its arguments.
  virtual void Start(absl::AnyInvocable<void()> call) = 0;
};

// With `callers`, calls that can wait go through the library's blocking forms. `inspect` sees the
// plan of each Backend::Run.
std::unique_ptr<Backend> NewBackend(std::unique_ptr<Context> context, Callers* callers = nullptr,
                                    PlanInspector inspect = nullptr);

}  // namespace lockstep::optimized::internal
