// A reader-writer lock on which nothing blocks: a caller that cannot have it parks a waiter, is
// woken when it may be worth trying again, and tries. Every operation is lock-free.
#pragma once

#include "lockstep/optimized/core/waiter_stack.h"

namespace lockstep::optimized {

enum class LockMode : uint8_t { kShared, kExclusive };

// `Waiter` has `next` and `Wake()`. What a holder did before unlocking is visible to later holders.
// The lock can also count the references to its variable, so that a guard unlocks and lets go in
// one step.
template <typename Memory, typename Waiter>
class VariableLock {
 public:
  // Fails only while the lock is held in a conflicting mode (variable.6).
  LOCKSTEP_HOST_DEVICE bool TryLock(LockMode mode) {
    return Take(mode, /*yield_to_waiters=*/false);
  }

  // The same, but a reader stands back for a waiting writer, so that a stream of readers does not
  // shut writers out (variable.2). After a failure comes Park.
  LOCKSTEP_HOST_DEVICE bool TryLockInTurn(LockMode mode) {
    return Take(mode, /*yield_to_waiters=*/true);
  }

  LOCKSTEP_HOST_DEVICE void Unlock(LockMode mode) {
    // Pairs with lock.take and lock.is_biased.
    const uint64_t state = state_.FetchSub(Weight(mode), Release{"lock.unlock"}) - Weight(mode);
    if (HasFreedWaiters(state)) WakeWaiters();
  }

  // To be read before checking for a reason to stop waiting, and then passed to Park.
  LOCKSTEP_HOST_DEVICE uint64_t Epoch() const {
    return epoch_.Load(Acquire{"lock.epoch"});  // Pairs with lock.interrupt.
  }

  // The waiter is woken exactly once, perhaps before this returns: no later than the first moment
  // at which the lock is free or biased, or at which there has been an Interrupt since `epoch`.
  LOCKSTEP_HOST_DEVICE void Park(Waiter* waiter, LockMode mode, uint64_t epoch) {
    waiters_.Push(waiter);
    // Whoever clears the flag or interrupts after this finds the waiter. For a TakeAll that misses
    // the waiter happens before its Push, and then so does whatever led to that TakeAll.
    const uint64_t state = state_.FetchOr(kContended, Relaxed{"lock.park"});
    if ((state & kBiased) || !Blocks(state, mode, /*yield_to_waiters=*/true) ||
        epoch_.Load(Relaxed{"lock.park.epoch"}) != epoch) {
      WakeWaiters();
    }
  }

  // Wakes every waiter, and makes visible to them what was written before. A waiter that gives up
  // calls it too, or readers might go on standing back for it (variable.2).
  LOCKSTEP_HOST_DEVICE void Interrupt() {
    epoch_.FetchAdd(1, Release{"lock.interrupt"});  // Pairs with lock.epoch.
    WakeWaiters();
  }

  // References. Whoever drops the last is told so, and sees what all the others did.

  // For a lock without references. Leaves it free, with one.
  void Reset() { state_.Store(kReference, Relaxed{"lock.reset"}); }
  // The caller has one already.
  void AddReference() { state_.FetchAdd(kReference, Relaxed{"lock.retain"}); }
  bool DropReference() { return Drop(0) < kReference; }
  // The lock's memory must outlast the call. If it serves another variable by then, the waiters of
  // that may be woken for nothing.
  bool UnlockAndDropReference(LockMode mode) {
    const uint64_t state = Drop(Weight(mode));
    if (state < kReference) return true;  // So nobody waits.
    if (HasFreedWaiters(state)) WakeWaitersOutOfLine();
    return false;
  }

  // For ReaderSlots. A bias is a shared hold that stands for all the readers in slots.

  // For a reader that holds the lock. Does nothing while anyone waits.
  void TryBias() {
    uint64_t state = state_.Load(Relaxed{"lock.bias.load"});
    if (state & (kBiased | kContended)) return;
    state_.CompareExchange(state, state + kBiased + kReader, Relaxed{"lock.bias"});
  }
  bool IsBiased() const {
    // Pairs with lock.unlock and lock.drop.
    return state_.Load(Acquire{"lock.is_biased"}) & kBiased;
  }
  // If true, the bias's hold is now the caller's.
  bool EndBias() {
    uint64_t state = state_.Load(Relaxed{"lock.unbias.load"});
    while (state & kBiased) {
      if (state_.CompareExchange(state, state - kBiased, Relaxed{"lock.unbias"})) return true;
    }
    return false;
  }
  // The caller has a shared hold already.
  void AddReader() { state_.FetchAdd(kReader, Relaxed{"lock.add_reader"}); }

 private:
  // The state is: references (32 bits), readers (29), writer, biased, contended.
  static constexpr uint64_t kContended = 1, kBiased = 2, kWriter = 4, kReader = 8;
  static constexpr uint64_t kReference = uint64_t{1} << 32;
  static constexpr uint64_t kHolders = kReference - kWriter;

  LOCKSTEP_HOST_DEVICE static uint64_t Weight(LockMode mode) {
    return mode == LockMode::kExclusive ? kWriter : kReader;
  }

  LOCKSTEP_HOST_DEVICE static bool Blocks(uint64_t state, LockMode mode, bool yield_to_waiters) {
    const bool wants_it_free =
        mode == LockMode::kExclusive || (yield_to_waiters && (state & kContended));
    return state & (wants_it_free ? kHolders : kWriter);
  }

  LOCKSTEP_HOST_DEVICE bool Take(LockMode mode, bool yield_to_waiters) {
    uint64_t state = state_.Load(Relaxed{"lock.take.load"});
    do {
      if (Blocks(state, mode, yield_to_waiters)) return false;
      // Pairs with lock.unlock and lock.drop.
    } while (!state_.CompareExchange(state, state + Weight(mode), Acquire{"lock.take"}));
    return true;
  }

  // Gives the new state.
  uint64_t Drop(uint64_t hold) {
    // Pairs with itself, and as an unlocking with lock.take and lock.is_biased.
    return state_.FetchSub(kReference + hold, AcquireRelease{"lock.drop"}) - (kReference + hold);
  }

  LOCKSTEP_HOST_DEVICE static bool HasFreedWaiters(uint64_t state) {
    return (state & (kContended | kHolders)) == kContended;
  }

  [[gnu::noinline]] void WakeWaitersOutOfLine() { WakeWaiters(); }

  LOCKSTEP_HOST_DEVICE void WakeWaiters() {
    uint64_t state = state_.Load(Relaxed{"lock.wake.load"});
    while (!state_.CompareExchange(state, state & ~kContended, Relaxed{"lock.wake"})) {
    }
    WakeEach(waiters_.TakeAll());
  }

  typename Memory::template Atomic<uint64_t> state_;
  typename Memory::template Atomic<uint64_t> epoch_;
  WaiterStack<Memory, Waiter> waiters_;
};

}  // namespace lockstep::optimized
