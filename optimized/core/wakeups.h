// Going idle without missing a wake-up.
#pragma once

#include "lockstep/optimized/core/memory_policy.h"

namespace lockstep::optimized {

// For a logical device, which gives up its thread when it cannot go on. Wait-free.
template <typename Memory>
class Doorbell {
 public:
  // True if the owner was asleep. The caller, and nobody else, must then resume it.
  LOCKSTEP_HOST_DEVICE bool Ring() {
    // Pairs with doorbell.answer for our news, and with doorbell.sleep for the owner's state.
    return state_.Exchange(kRung, AcquireRelease{"doorbell.ring"}) == kAsleep;
  }

  // For the owner. True if it has rung since the last answer; what the ringers did is then visible.
  LOCKSTEP_HOST_DEVICE bool Answer() {
    // Pairs with doorbell.ring.
    return state_.Load(Relaxed{"doorbell.peek"}) == kRung &&
           state_.Exchange(kQuiet, Acquire{"doorbell.answer"}) == kRung;
  }

  // For the owner, who after true must touch nothing that its resumption will. False if it has
  // rung.
  LOCKSTEP_HOST_DEVICE bool TrySleep() {
    uint32_t quiet = kQuiet;
    // Pairs with doorbell.ring.
    return state_.CompareExchange(quiet, kAsleep, Release{"doorbell.sleep"});
  }

 private:
  static constexpr uint32_t kQuiet = 0, kRung = 1, kAsleep = 2;

  typename Memory::template Atomic<uint32_t> state_;
};

// For a thread that waits for one thing. Set is wait-free, and the waiter may destroy the signal as
// soon as it sees it set.
template <typename Memory>
class Signal {
 public:
  // Needs the signal to itself.
  LOCKSTEP_HOST_DEVICE void Reset() { state_.Store(kUnset, Relaxed{"signal.reset"}); }

  LOCKSTEP_HOST_DEVICE void Set() {
    // Pairs with signal.is_set.
    if (state_.Exchange(kSet, Release{"signal.set"}) == kSleeping) Memory::WakeOne(state_);
  }

  LOCKSTEP_HOST_DEVICE bool IsSet() const {
    return state_.Load(Acquire{"signal.is_set"}) == kSet;  // Pairs with signal.set.
  }

  // Waits briefly, and says whether that was enough.
  LOCKSTEP_HOST_DEVICE bool Spin() const {
    for (int spin = 0; spin < Memory::kSpins; ++spin) {
      if (IsSet()) return true;
      Memory::Pause();
    }
    return false;
  }

  LOCKSTEP_HOST_DEVICE void Sleep() {
    uint32_t unset = kUnset;
    state_.CompareExchange(unset, kSleeping, Relaxed{"signal.sleep"});
    while (!IsSet()) Memory::Sleep(state_, kSleeping);
  }

 private:
  static constexpr uint32_t kUnset = 0, kSleeping = 1, kSet = 2;

  typename Memory::template Atomic<uint32_t> state_;
};

// For any number of threads that wait for a condition on other atomics. Notifying is wait-free, and
// makes no system call while nobody sleeps.
template <typename Memory>
class Sleepers {
 public:
  // Waits, though perhaps not until `ready` holds.
  template <typename Condition>
  void SleepUnless(const Condition& ready) {
    for (int spin = 0; spin < Memory::kSpins; ++spin) {
      if (ready()) return;
      Memory::Pause();
    }
    // A new epoch comes with the change that caused it, as its fence is then ordered before ours.
    const uint32_t epoch = epoch_.Load(Relaxed{"sleepers.epoch"});
    count_.FetchAdd(1, Relaxed{"sleepers.enter"});
    // Pairs with sleepers.notify.fence: either we see the change, or the notifier sees us.
    Memory::Fence("sleepers.enter.fence");
    if (!ready()) Memory::Sleep(epoch_, epoch);
    count_.FetchSub(1, Relaxed{"sleepers.leave"});
  }

  // After making the condition true.
  void NotifyOne() {
    if (Advance()) Memory::WakeOne(epoch_);
  }
  void NotifyAll() {
    if (Advance()) Memory::WakeAll(epoch_);
  }

 private:
  bool Advance() {
    Memory::Fence("sleepers.notify.fence");  // Pairs with sleepers.enter.fence.
    if (count_.Load(Relaxed{"sleepers.count"}) == 0) return false;
    epoch_.FetchAdd(1, Relaxed{"sleepers.advance"});
    return true;
  }

  typename Memory::template Atomic<uint32_t> epoch_;
  typename Memory::template Atomic<uint32_t> count_;
};

}  // namespace lockstep::optimized
