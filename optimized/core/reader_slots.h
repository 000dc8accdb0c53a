// Shared locking that writes nothing shared. While a lock is biased, a reader only names it in a
// slot of its own thread's. A writer ends the bias, and turns each reader that it finds in a slot
// into an ordinary holder. Everything is lock-free.
#pragma once

#include "lockstep/optimized/core/variable_lock.h"

namespace lockstep::optimized {

// One table serves any number of VariableLocks. Each lock always comes with the same `number`,
// which picks its column.
template <typename Memory>
class ReaderSlots {
 public:
  using Slot = typename Memory::template Atomic<uint64_t>;

  // Null if the lock is not biased, or this thread has no slot for it. It may still be free.
  template <typename Lock>
  Slot* TryLock(Lock& lock, uint64_t number) {
    if (!lock.IsBiased()) return nullptr;
    const int seat = Memory::Seat();
    if (seat == Memory::kSeats) return nullptr;
    Slot& slot = rows_[seat].slots[number % kColumns];
    // The last reader may have unlocked on another thread, and these two pass that on to a writer.
    // Pairs with readers.leave.
    if (slot.Load(Acquire{"readers.vacancy"}) != kVacant) return nullptr;
    slot.Store(ToWord(&lock), Release{"readers.enter"});  // Pairs with readers.scan.
    Memory::LightFence("readers.enter.fence");            // Pairs with readers.evict.fence.
    if (lock.IsBiased()) return &slot;
    Unlock(lock, slot);
    return nullptr;
  }

  // From any thread.
  template <typename Lock>
  static void Unlock(Lock& lock, Slot& slot) {
    // Pairs with readers.count, in both directions, and with readers.scan and readers.vacancy.
    // Relacy cannot see the acquire of readers.leave: it takes stores to be in the order they ran.
    if (slot.Exchange(kVacant, AcquireRelease{"readers.leave"}) == kCounted) [[unlikely]] {
      lock.Unlock(LockMode::kShared);
    }
  }

  // For a writer. False if the lock was not biased.
  template <typename Lock>
  bool Evict(Lock& lock, uint64_t number) {
    if (!lock.EndBias()) return false;
    // Pairs with readers.enter.fence: either a reader sees the end, or we see its slot.
    Memory::HeavyFence("readers.evict.fence");
    for (Row& row : rows_) {
      Slot& slot = row.slots[number % kColumns];
      // Pairs with readers.enter and readers.leave.
      uint64_t seen = slot.Load(Acquire{"readers.scan"});
      if (seen != ToWord(&lock)) continue;
      lock.AddReader();
      // Pairs with readers.leave, which takes away the hold only after it was added.
      // Relacy cannot see the release of readers.count: it takes stores to be in the order they
      // ran.
      if (!slot.CompareExchange(seen, kCounted, AcquireRelease{"readers.count"})) {
        lock.Unlock(LockMode::kShared);
      }
    }
    lock.Unlock(LockMode::kShared);
    return true;
  }

 private:
  static constexpr uint64_t kVacant = 0, kCounted = 1;  // Or else the address of a lock.
  static constexpr size_t kColumns = kCacheLine / sizeof(Slot);

  struct alignas(kCacheLine) Row {
    Slot slots[kColumns];
  };

  Row rows_[Memory::kSeats];
};

}  // namespace lockstep::optimized
