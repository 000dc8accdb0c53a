// The smaller algorithms of optimized/core, each by itself.
#include <array>
#include <utility>

#include "lockstep/optimized/core/counts.h"
#include "lockstep/optimized/core/handle_table.h"
#include "lockstep/optimized/core/handoff.h"
#include "lockstep/optimized/core/reader_slots.h"
#include "lockstep/optimized/core/seats.h"
#include "relacy/checker/relacy_memory.h"
#include "relacy/scenario.h"

namespace lockstep::relacy {
namespace {

struct CountingWaiter {
  RelacyMemory::Cell<CountingWaiter*> next;
  int wakes = 0;

  void Wake() { ++wakes; }
};
using BareLock = optimized::VariableLock<RelacyMemory, CountingWaiter>;

// variable.9: a waiter sees the reason to stop waiting, or else the interrupt wakes it.
struct InterruptedWaiter : Scenario {
  BareLock lock;
  RelacyMemory::Atomic<uint32_t> stop;
  CountingWaiter waiter;
  bool has_parked = false;

  void Run() {
    EXPECT(lock.TryLock(optimized::LockMode::kExclusive));
    Race(
        [&] {
          stop.Store(1, optimized::Relaxed{"scenario.stop"});
          lock.Interrupt();
        },
        [&] {
          const uint64_t epoch = lock.Epoch();
          has_parked = stop.Load(optimized::Relaxed{"scenario.stop"}) == 0;
          if (has_parked) lock.Park(&waiter, optimized::LockMode::kShared, epoch);
        });
    EXPECT(waiter.wakes == int{has_parked});
  }
};

// Two biased locks that share a column of slots. The first guards `value`.
struct BiasedLocks {
  using Slots = optimized::ReaderSlots<RelacyMemory>;
  Slots slots;
  std::array<BareLock, 2> locks;
  int value = 0;

  BiasedLocks() {
    for (BareLock& lock : locks) {
      EXPECT(lock.TryLock(optimized::LockMode::kShared));
      lock.TryBias();
      lock.Unlock(optimized::LockMode::kShared);
    }
  }
  bool TryWrite() {
    slots.Evict(locks[0], 0);
    if (!locks[0].TryLock(optimized::LockMode::kExclusive)) return false;
    ++value;
    return true;
  }
};

// variable.2, variable.6: a writer and a reader in a slot exclude each other, and the reader leaves
// no hold behind, however far the writer had got.
struct EvictedReader : Scenario {
  BiasedLocks biased;

  void Run() {
    Race(
        [&] {
          auto* slot = biased.slots.TryLock(biased.locks[0], 0);
          SOMETIMES(slot == nullptr);
          if (slot == nullptr) return;
          EXPECT(biased.value == 0);
          biased.slots.Unlock(biased.locks[0], *slot);
        },
        [&] { SOMETIMES(!biased.TryWrite()); });
    EXPECT(biased.value == 1 || biased.TryWrite());
  }
};

// variable.2: a reader unlocks on another thread, and its slot serves another lock, before a writer
// comes by.
struct SlotServesAgain : Scenario {
  BiasedLocks biased;
  RelacyMemory::Atomic<uint64_t> handed_over;

  void Run() {
    Race(
        [&] {
          handed_over.Store(optimized::ToWord(biased.slots.TryLock(biased.locks[0], 0)),
                            optimized::Release{"scenario.slot"});
          biased.slots.TryLock(biased.locks[1], 0);
        },
        [&] {
          const uint64_t slot = handed_over.Load(optimized::Acquire{"scenario.slot"});
          if (slot == 0) return;
          EXPECT(biased.value == 0);
          biased.slots.Unlock(biased.locks[0],
                              *optimized::FromWord<BiasedLocks::Slots::Slot>(slot));
        },
        [&] { biased.TryWrite(); });
  }
};

// buffer.1: two threads never have one seat, and so never one spare, and a seat passes on as it was
// left.
struct LastSeat : Scenario {
  optimized::Seats<RelacyMemory> seats;
  int uses = 0;

  void Use() {
    const int seat = seats.Take();
    if (seat == RelacyMemory::kSeats) return;
    EXPECT(seat == RelacyMemory::kSeats - 1);
    ++uses;
    seats.Leave(seat);
  }
  void Run() {
    for (int seat = 0; seat < RelacyMemory::kSeats - 1; ++seat) EXPECT(seats.Take() == seat);
    Race([&] { Use(); }, [&] { Use(); });
    SOMETIMES(uses == 1);
    SOMETIMES(uses == 2);
  }
};

struct PoolItem : optimized::PoolNode<RelacyMemory> {
  bool is_in_use = false;
};

struct CheckedPool {
  optimized::Pool<RelacyMemory, PoolItem> pool;

  PoolItem& Take() {
    PoolItem& item = pool.Take();
    EXPECT(!std::exchange(item.is_in_use, true) && pool.Find(item.pool_index) == &item);
    return item;
  }
  void Give(PoolItem& item) {
    item.is_in_use = false;
    pool.Give(item);
  }
};

// buffer.1: no object is handed out twice, even if the head of the free list leaves and returns.
struct PoolReuse : Scenario {
  CheckedPool pool;

  void Run() {
    PoolItem& first = pool.Take();
    pool.Give(pool.Take());
    pool.Give(first);
    Race([&] { pool.Take(); },
         [&] {
           PoolItem& head = pool.Take();
           pool.Take();
           pool.Give(head);
         });
    pool.Take();
    pool.Take();
  }
};

// buffer.1: two threads that need the same new chunk agree on one.
struct PoolGrowth : Scenario {
  CheckedPool pool;

  void Run() {
    pool.Take();
    Race([&] { pool.Take(); }, [&] { pool.Take(); });
  }
};

struct Tenancy : optimized::HandleSlot<RelacyMemory> {
  int tenant = 0;

  void Vacate() { EXPECT(std::exchange(tenant, 0) != 0); }
};

template <int generation_bits>
struct Tenancies : optimized::HandleTable<RelacyMemory, Tenancy, generation_bits> {
  uint64_t Let(int tenant) {
    Tenancy& slot = *this->Reserve();
    slot.tenant = tenant;
    return this->Publish(slot);
  }
  int TenantOf(uint64_t handle) {
    Tenancy* slot = this->Pin(handle);
    if (slot == nullptr) return 0;
    const int tenant = slot->tenant;
    this->Unpin(*slot);
    return tenant;
  }
};

// channel.1, channel.2: while a slot is let again, or retired for want of generations, a handle
// finds its own object or none. That holds for one that was learned of in any way.
template <int generation_bits>
struct HandleReuse : Scenario {
  Tenancies<generation_bits> table;
  RelacyMemory::Atomic<uint64_t> newest;

  void Run() {
    const uint64_t first = table.Let(1);
    Tenancy& slot = *table.Pin(first);
    table.Unpin(slot);
    newest.Store(first, optimized::Relaxed{"scenario.handle"});
    Race(
        [&] {
          table.Unpin(slot);
          const uint64_t second = table.Let(2);
          EXPECT(second != first);
          newest.Store(second, optimized::Relaxed{"scenario.handle"});
        },
        [&] {
          const uint64_t handle = newest.Load(optimized::Relaxed{"scenario.handle"});
          const int tenant = table.TenantOf(handle);
          EXPECT(tenant == 0 || tenant == (handle == first ? 1 : 2));
          SOMETIMES(tenant == 2);
        });
    EXPECT(table.TenantOf(first) == 0);
  }
};

// call.1: a visit to every object, by which a backend ends its calls, misses none, even if an
// earlier chunk of the table is still being made.
struct HandleVisit : Scenario {
  Tenancies<38> table;

  void Run() {
    Race([&] { table.Let(1); },
         [&] {
           table.Let(2);
           int visits = 0;
           table.ForEach([&](const Tenancy& slot) { visits += slot.tenant == 2; });
           EXPECT(visits == 1);
         });
  }
};

// call.1, call.2: each waiter is turned away or woken, once, sees the value, and may then be gone.
struct EventWaiters : Scenario {
  struct Waiter {
    RelacyMemory::Cell<Waiter*> next;
    const int* value = nullptr;

    void Wake() {
      EXPECT(*value == 1);
      delete this;  // One that is never woken is a leak.
    }
  };
  optimized::Event<RelacyMemory, Waiter> event;
  int value = 0;

  void Wait() {
    auto* waiter = new Waiter{.value = &value};
    if (!event.Park(waiter)) waiter->Wake();
  }
  void Run() {
    Race([&] { Wait(); }, [&] { event.IsSet() ? EXPECT(value == 1) : Wait(); },
         [&] {
           value = 1;
           WaitFree(1, [&] { event.Set(); });
         });
  }
};

// buffer.5, variable.1: one thread is the last, and may overwrite what the others read.
struct LastCount : Scenario {
  optimized::Countdown<RelacyMemory> count;
  int value = 0;

  void Drop() {
    EXPECT(value == 0);
    if (WaitFree(1, [&] { return count.Drop(); })) value = 1;
  }
  void Run() {
    count.Reset(3);
    Race([&] { Drop(); }, [&] { Drop(); },
         [&] {
           WaitFree(1, [&] { count.Add(); });
           Drop();
           Drop();
         });
    EXPECT(value == 1);
  }
};

// collective.3: a member that hears the last arrival's notice sees what all brought.
struct MeetingRound : Scenario {
  optimized::Countdown<RelacyMemory> absent;
  optimized::Notices<RelacyMemory> notices;
  std::array<int, 3> offers = {};

  void Attend(int member) {
    offers[member] = 1;
    if (absent.Drop()) WaitFree(1, [&] { notices.Give(); });
    if (WaitFree(1, [&] { return notices.WasGiven(0); })) {
      EXPECT(offers[0] + offers[1] + offers[2] == 3);
    }
  }
  void Run() {
    absent.Reset(3);
    Race([&] { Attend(0); }, [&] { Attend(1); }, [&] { Attend(2); });
    EXPECT(notices.WasGiven(0) && !notices.WasGiven(1));
  }
};

// permute.5, permute.7: each half is ended once, by its peer, by the closer or by itself.
struct HalvesMeet : Scenario {
  optimized::Handoff<RelacyMemory, int> handoff;
  std::array<int, 2> halves = {};
  int reason = 0;

  void Arrive(int& half) {
    half = 1;
    const auto [peer, closed] = handoff.Arrive(&half);
    if (closed) half += reason;
    if (peer != nullptr) *peer += half++;
  }
  void Run() {
    Race([&] { Arrive(halves[0]); }, [&] { Arrive(halves[1]); },
         [&] {
           reason = 10;
           if (int* waiting = handoff.Close()) *waiting += reason;
         });
    EXPECT(halves[0] == halves[1] && (halves[0] == 2 || halves[0] == 11));
    SOMETIMES(halves[0] == 2);
  }
};

const Checks kAlgorithmChecks = {
    Passes<InterruptedWaiter>("InterruptedWaiter", kFullSearch),
    Passes<EvictedReader>("EvictedReader", {4, 3}),
    Passes<SlotServesAgain>("SlotServesAgain", {2, 1}),
    Passes<LastSeat>("LastSeat", kFullSearch),
    Passes<PoolReuse>("PoolReuse", {5, 3}),
    Passes<PoolGrowth>("PoolGrowth", kFullSearch),
    Passes<HandleReuse<38>>("HandleReuse<38>", kFullSearch),
    Passes<HandleReuse<1>>("HandleReuse<1>", kFullSearch),
    Passes<HandleVisit>("HandleVisit", {5, 3}),
    Passes<EventWaiters>("EventWaiters", kFullSearch),
    Passes<LastCount>("LastCount", kFullSearch),
    Passes<MeetingRound>("MeetingRound", kFullSearch),
    Passes<HalvesMeet>("HalvesMeet", kFullSearch),
    Breaks<EvictedReader>("a reader leaves no mark in its slot", "data race", {"readers.enter"}),
};

}  // namespace
}  // namespace lockstep::relacy
