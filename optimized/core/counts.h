// Counters by which a thread learns that others are done. Everything is wait-free.
#pragma once

#include "lockstep/optimized/core/memory_policy.h"

namespace lockstep::optimized {

// Whoever takes the count to zero sees what all the others did before they dropped theirs.
template <typename Memory>
class Countdown {
 public:
  // Needs the counter to itself.
  LOCKSTEP_HOST_DEVICE void Reset(uint32_t count) {
    count_.Store(count, Relaxed{"countdown.reset"});
  }
  // The caller holds a count already.
  LOCKSTEP_HOST_DEVICE void Add() { count_.FetchAdd(1, Relaxed{"countdown.add"}); }
  LOCKSTEP_HOST_DEVICE bool Drop() {
    return count_.FetchSub(1, AcquireRelease{"countdown.drop"}) == 1;  // Pairs with itself.
  }

 private:
  typename Memory::template Atomic<uint32_t> count_;
};

// What keeps a buffer's memory alive. References, which handles and variables hold, stand in the
// way of donation. Uses, which launched work holds, only delay it (buffer.6).
template <typename Memory>
class Holds {
 public:
  enum Kind : uint64_t { kUse = 1, kReference = uint64_t{1} << 32 };

  // Leaves one reference. Needs the counter to itself.
  LOCKSTEP_HOST_DEVICE void Reset() { holds_.Store(kReference, Relaxed{"holds.reset"}); }

  // The caller holds a reference already.
  LOCKSTEP_HOST_DEVICE void Add(Kind kind) { holds_.FetchAdd(kind, Relaxed{"holds.add"}); }

  // True for the last of either kind, who then sees what the others did.
  LOCKSTEP_HOST_DEVICE bool Drop(Kind kind) {
    // Pairs with itself.
    return holds_.FetchSub(kind, AcquireRelease{"holds.drop"}) == kind;
  }

  // For the holder of a reference. Once true it stays true, as nobody else can add one.
  LOCKSTEP_HOST_DEVICE bool IsSoleReference() const {
    return holds_.Load(Relaxed{"holds.is_sole"}) / kReference == 1;
  }

 private:
  typename Memory::template Atomic<uint64_t> holds_;
};

// Counts what one thread at a time tells any number of others, who ask when it suits them.
template <typename Memory>
class Notices {
 public:
  LOCKSTEP_HOST_DEVICE void Give() {
    given_.FetchAdd(1, Release{"notices.give"});  // Pairs with notices.hear.
  }

  // Notices are numbered from 0. If so, what its giver did before is visible.
  LOCKSTEP_HOST_DEVICE bool WasGiven(uint64_t number) const {
    return given_.Load(Acquire{"notices.hear"}) > number;  // Pairs with notices.give.
  }

 private:
  typename Memory::template Atomic<uint64_t> given_;
};

}  // namespace lockstep::optimized
