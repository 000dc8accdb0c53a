// Threads that make the library's blocking calls. Each runs only while another thread waits for it
// in Start or ResumeOne, so they add no timing of their own and a trace still repeats exactly.
#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "lockstep/optimized/adapter/adapter.h"

namespace lockstep::fuzz {

// Every call must have ended before this is destroyed. Thread-safe.
class BlockingCallers final : public optimized::internal::Callers {
 public:
  using Signal = optimized::Signal<optimized::HostMemory>;

  BlockingCallers();
  ~BlockingCallers() override;

  void Start(absl::AnyInvocable<void()> call) override;
  // Lets a call go on whose wait is over. False if there is none.
  bool ResumeOne();

  // For Scheduler::Wait. Does nothing, and gives false, on any thread but a caller's.
  static bool Wait(const Signal& signal);

 private:
  struct Caller;

  void GiveTurn(std::unique_ptr<Caller> caller);

  static thread_local Caller* current_;

  std::mutex mutex_;
  std::vector<std::unique_ptr<Caller>> waiting_;
};

}  // namespace lockstep::fuzz
