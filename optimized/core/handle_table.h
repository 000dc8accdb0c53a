// Pooled objects named by handles that are safe to use at any time: a handle leads to its own
// object or to nothing, never to a later tenant of the slot (channel.2). Lock-free, as Pool is.
#pragma once

#include "lockstep/optimized/core/pool.h"

namespace lockstep::optimized {

template <typename Memory>
struct HandleSlot : PoolNode<Memory> {
  // The generation above the number of pins. With no pins the slot is vacant.
  typename Memory::template Atomic<uint64_t> tenancy;
};

// `T` derives from HandleSlot<Memory>, and has `Vacate()`, which runs once its last pin is gone.
// Handles are never 0 and never have their top bit set.
template <typename Memory, typename T, int generation_bits = 38>
class HandleTable {
 public:
  // A slot for the caller to fill and then Publish. Null if 2^25 are in use.
  T* Reserve() {
    T& slot = spares_.Take(pool_);
    if (slot.pool_index <= kLowMask) return &slot;
    pool_.Give(slot);
    return nullptr;
  }

  // Gives the handle, and leaves the caller with one pin.
  uint64_t Publish(T& slot) {
    const uint64_t generation = Generation(slot.tenancy.Load(Relaxed{"table.publish.load"})) + 1;
    // Pairs with table.pin.
    slot.tenancy.Store(generation << kLowBits | 1, Release{"table.publish"});
    return generation << kLowBits | slot.pool_index;
  }

  T* Pin(uint64_t handle) {
    T* slot = pool_.Find(handle & kLowMask);
    if (slot == nullptr) return nullptr;
    uint64_t tenancy = slot->tenancy.Load(Relaxed{"table.pin.load"});
    do {
      if (Generation(tenancy) != Generation(handle) || (tenancy & kLowMask) == 0) return nullptr;
      // Pairs with table.publish.
    } while (!slot->tenancy.CompareExchange(tenancy, tenancy + 1, Acquire{"table.pin"}));
    return slot;
  }

  // The caller holds a pin already.
  static void PinAgain(T& slot) { slot.tenancy.FetchAdd(1, Relaxed{"table.pin_again"}); }

  void Unpin(T& slot) {
    // Pairs with itself and with table.last: the last one sees what the others did.
    const uint64_t tenancy = slot.tenancy.FetchSub(1, AcquireRelease{"table.unpin"});
    if ((tenancy & kLowMask) == 1) Vacate(slot, tenancy);
  }

  // Does nothing, and gives false, if there is another pin than the caller's.
  bool UnpinIfLast(T& slot) {
    uint64_t tenancy = slot.tenancy.Load(Relaxed{"table.last.load"});
    if ((tenancy & kLowMask) != 1) return false;
    // Pairs with table.unpin.
    if (!slot.tenancy.CompareExchange(tenancy, tenancy - 1, Acquire{"table.last"})) return false;
    Vacate(slot, tenancy);
    return true;
  }

  // Calls `visit(T&)`, under a pin, on each object that is there throughout.
  template <typename Visit>
  void ForEach(const Visit& visit) {
    for (uint32_t index = 0, end = pool_.IndicesTaken(); index < end; ++index) {
      T* slot = pool_.Find(index);
      if (slot == nullptr) continue;  // Its chunk is still being made. A later one may be there.
      const uint64_t generation = Generation(slot->tenancy.Load(Relaxed{"table.for_each"}));
      if (Pin(generation << kLowBits | index) == nullptr) continue;
      visit(*slot);
      Unpin(*slot);
    }
  }

 private:
  static constexpr int kLowBits = 25;  // A handle's index, and a tenancy's pins.
  static constexpr uint64_t kLowMask = (uint64_t{1} << kLowBits) - 1;
  static constexpr uint64_t kLastGeneration = (uint64_t{1} << generation_bits) - 1;

  static uint64_t Generation(uint64_t word) { return word >> kLowBits; }

  void Vacate(T& slot, uint64_t tenancy) {
    slot.Vacate();
    // A slot that has used up its generations is never let again.
    if (Generation(tenancy) < kLastGeneration) spares_.Give(pool_, slot);
  }

  Pool<Memory, T> pool_;
  Spares<Memory, T> spares_;
};

}  // namespace lockstep::optimized
