// Every algorithm in this folder is a template on a memory policy, so that the very same code runs
// on the host, on a GPU and under a model checker. A policy `Memory` supplies:
//
//   Memory::Atomic<T>   T is an unsigned integer; starts at zero. Load, Store, Exchange,
//                       CompareExchange (strong), FetchAdd, FetchSub and FetchOr, each with an
//                       Access. The static LoadAt and StoreAt work on a bare T.
//   Memory::Cell<T>     Plain data, with Get and Set. A checker reports races on it.
//   Memory::Fence(site) Sequentially consistent. It keeps two threads from missing each other. Data
//                       is published by the orders on operations, which is all that TSan sees.
//   Memory::Sleep(word, seen), WakeOne(word), WakeAll(word)
//                       A futex on an Atomic<uint32_t>. Sleep may return early.
//   Memory::Pause(), Memory::kSpins
//                       One turn of a spin, and how many to take before sleeping.
//   Memory::kIsHost     Whether it has the rest, which a GPU does without.
//   Memory::LightFence(site), HeavyFence(site), HasHeavyFence()
//                       A light fence costs nothing, and against a heavy one the two act as Fences.
//                       A heavy one is a Fence too, and interrupts every core that the process is
//                       on. Nothing may rely on a light fence unless HasHeavyFence.
//   Memory::PrefetchToRead(address), PrefetchToWrite(address)
//                       Hints, which order nothing.
//   Memory::Seat(), Memory::kSeats
//                       A number below kSeats that no other live thread has, or else kSeats.
//
// Progress is documented as wait-free (a bounded number of steps), lock-free (a step is retried
// only because another thread made progress) or waiting.
#pragma once

#include <cstddef>
#include <cstdint>

#include "lockstep/spec/portable.h"

namespace lockstep::optimized {

enum class Order : uint8_t { kRelaxed, kAcquire, kRelease, kAcquireRelease };

// The order of one atomic access, with a name that no other access has, so that a checker can
// weaken just that one. A failed CompareExchange keeps the acquiring half of its order.
template <Order order>
struct Access {
  const char* site;
};

using Relaxed = Access<Order::kRelaxed>;
using Acquire = Access<Order::kAcquire>;
using Release = Access<Order::kRelease>;
using AcquireRelease = Access<Order::kAcquireRelease>;

LOCKSTEP_HOST_DEVICE constexpr Order OnFailure(Order order) {
  return order == Order::kAcquire || order == Order::kAcquireRelease ? Order::kAcquire
                                                                     : Order::kRelaxed;
}

inline constexpr size_t kCacheLine = 64;

// The Cell of every policy that runs on real hardware.
template <typename T>
class PlainCell {
 public:
  LOCKSTEP_HOST_DEVICE T Get() const { return value_; }
  LOCKSTEP_HOST_DEVICE void Set(T value) { value_ = value; }

 private:
  T value_{};
};

// Atomics hold only integers, so pointers pass through these.
LOCKSTEP_HOST_DEVICE inline uint64_t ToWord(const void* pointer) {
  return reinterpret_cast<uintptr_t>(pointer);
}
template <typename T>
LOCKSTEP_HOST_DEVICE T* FromWord(uint64_t word) {
  return reinterpret_cast<T*>(static_cast<uintptr_t>(word));  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace lockstep::optimized
