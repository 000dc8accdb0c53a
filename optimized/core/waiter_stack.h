// Intrusive lists of waiters that any thread may push to or empty. All of it is lock-free: lists
// are only ever taken whole, so there is no ABA problem.
#pragma once

#include "lockstep/optimized/core/memory_policy.h"

namespace lockstep::optimized {

// `Waiter` has `Memory::Cell<Waiter*> next`, which the stack owns while the waiter is in it. Of a
// push and a take, one always happens before the other.
template <typename Memory, typename Waiter>
class WaiterStack {
 public:
  // Needs the stack to itself.
  LOCKSTEP_HOST_DEVICE void Reset(bool closed) {
    top_.Store(closed ? kClosed : 0, Relaxed{"stack.reset"});
  }

  // False if the stack is closed. What preceded the closing is then visible.
  LOCKSTEP_HOST_DEVICE bool Push(Waiter* waiter) {
    uint64_t top = top_.Load(Acquire{"stack.push.load"});  // Pairs with stack.take.
    do {
      if (top == kClosed) return false;
      waiter->next.Set(FromWord<Waiter>(top));
      // Pairs with stack.take, in both directions.
    } while (!top_.CompareExchange(top, ToWord(waiter), AcquireRelease{"stack.push"}));
    return true;
  }

  // Both give the waiters oldest first, and are for a stack that is not closed.
  LOCKSTEP_HOST_DEVICE Waiter* TakeAll() { return Take(0); }
  LOCKSTEP_HOST_DEVICE Waiter* Close() { return Take(kClosed); }

  LOCKSTEP_HOST_DEVICE bool LooksEmpty() const { return top_.Load(Relaxed{"stack.peek"}) == 0; }
  LOCKSTEP_HOST_DEVICE bool IsClosed() const {
    return top_.Load(Acquire{"stack.is_closed"}) == kClosed;  // Pairs with stack.take.
  }

 private:
  static constexpr uint64_t kClosed = 1;

  LOCKSTEP_HOST_DEVICE Waiter* Take(uint64_t replacement) {
    // Pairs with stack.push, stack.push.load and stack.is_closed.
    auto* newest = FromWord<Waiter>(top_.Exchange(replacement, AcquireRelease{"stack.take"}));
    Waiter* oldest = nullptr;
    while (newest != nullptr) {
      Waiter* older = newest->next.Get();
      newest->next.Set(oldest);
      oldest = newest;
      newest = older;
    }
    return oldest;
  }

  typename Memory::template Atomic<uint64_t> top_;
};

template <typename Waiter>
LOCKSTEP_HOST_DEVICE void WakeEach(Waiter* waiter) {
  while (waiter != nullptr) {
    Waiter* next = waiter->next.Get();  // A woken waiter may be gone at once (call.2).
    waiter->Wake();
    waiter = next;
  }
}

// Happens once. Each waiter is either turned away or woken, exactly once (call.1), and then sees
// what was written before Set.
template <typename Memory, typename Waiter>
class Event {
 public:
  LOCKSTEP_HOST_DEVICE void Reset(bool is_set = false) { waiters_.Reset(is_set); }
  LOCKSTEP_HOST_DEVICE void Set() { WakeEach(waiters_.Close()); }
  LOCKSTEP_HOST_DEVICE bool IsSet() const { return waiters_.IsClosed(); }
  // False if it has happened already.
  LOCKSTEP_HOST_DEVICE bool Park(Waiter* waiter) { return waiters_.Push(waiter); }

 private:
  WaiterStack<Memory, Waiter> waiters_;
};

}  // namespace lockstep::optimized
