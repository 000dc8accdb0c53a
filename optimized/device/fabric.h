// The state of one run: its devices and the links between them.
//
// `Platform` has a memory policy `Memory`, and a `Waker` whose Wake() has a sleeping device
// resumed. If it has `kWakerCounts`, the platform keeps the count of those awake in its own way.
#pragma once

#include "lockstep/optimized/core/channel_core.h"
#include "lockstep/optimized/core/counts.h"
#include "lockstep/optimized/core/handoff.h"
#include "lockstep/optimized/core/wakeups.h"
#include "lockstep/optimized/device/program.h"

namespace lockstep::optimized {

template <typename Platform>
struct Device;
template <typename Platform>
struct Fabric;

// One device's queue for one link: its transfers use the link one at a time, in the order of their
// starts. Only that device touches it.
struct alignas(kCacheLine) Turns {
  uint64_t started = 0;
  uint64_t finished = 0;
};

// A flight's business with one link. A peer may end it.
template <typename Platform>
struct Half {
  enum class Stage : uint8_t { kEnded, kQueued, kReady, kPosted, kMoving, kStuck };

  Device<Platform>* device = nullptr;
  const Transfer* transfer = nullptr;
  uint64_t turn = 0;
  Stage stage = Stage::kEnded;
  Half* met = nullptr;  // The peer's half, while this device moves the data of both.
  uint64_t message = 0;
  Signal<typename Platform::Memory> answered;

  // A run's channels are never cancelled or aborted, so the result is always kDone.
  LOCKSTEP_HOST_DEVICE void Finish(ChannelResult, uint64_t received) {
    Device<Platform>* owner = device;  // The half is the owner's again once it is answered.
    message = received;
    answered.Set();
    owner->Ring();
  }
};

// A transfer between its start and its done.
template <typename Platform>
struct Flight {
  const Transfer* transfer = nullptr;  // Null while the flight is free.
  const Route* route = nullptr;
  uint32_t step = 0;    // How far it has got. Each kind of transfer counts in its own way.
  uint32_t serial = 0;  // What the context of a detached transfer holds.
  uint32_t served = 0;  // How many shares of a collective it has taken, as its leader.
  bool landed = false;
  Flight* next = nullptr;  // Among those that have not landed, in the order of their starts.
  // Tables of one region each, for packed parts: the flight's own memory, and a channel's slot.
  std::byte* holding = nullptr;
  std::byte* slot = nullptr;
  Half<Platform> outgoing;
  Half<Platform> incoming;
};

// Carries the numbers of the sending transfers. The data of the n-th lies in slot n modulo the
// number of slots, which is the capacity plus one being filled and one being emptied.
template <typename Platform>
struct ChannelLink {
  ChannelCore<typename Platform::Memory, Half<Platform>> core;
  Turns sender;
  Turns receiver;
  uint32_t source = 0;
  std::byte* slots = nullptr;
  uint64_t slot_count = 0;
  int64_t slot_bytes = 0;
};

template <typename Platform>
struct PermuteEdge {
  Handoff<typename Platform::Memory, Half<Platform>> handoff;
  Turns source;
  Turns target;
};

// A member's place in a group, where it shows the others what it brings.
template <typename Platform>
struct Seat {
  Turns turns;
  Device<Platform>* device = nullptr;
  const Flight<Platform>* offer = nullptr;
  uint64_t notices_heard = 0;
};

// What a device found wrong. The run goes on until nothing can move, and the fault of the first
// kind is then reported, so that the verdict does not depend on timing.
struct Fault {
  enum class Kind : uint8_t {
    kNotInFlight,         // channel.15: the done has no start.
    kNeverFinished,       // channel.15: the start has no done.
    kHost,                // channel.16
    kMessageMismatch,     // channel.13
    kCollectiveMismatch,  // collective.3
    kTooManySteps,
    kNone,
  };
  struct Party {
    uint32_t device = kNone;
    const Transfer* transfer = nullptr;
  };

  Kind kind = Kind::kNone;
  Party first;
  Party second;
};

// Where a group holds its collectives. Members wait only for notices, which the last to arrive
// gives.
template <typename Platform>
struct alignas(kCacheLine) Assembly {
  Countdown<typename Platform::Memory> absent;
  Notices<typename Platform::Memory> notices;
  // The first notice of each collective publishes these.
  const Flight<Platform>* leader = nullptr;
  Fault mismatch;
};

template <typename Platform>
struct Device {
  // Only the device itself touches these while it runs.
  Fabric<Platform>* fabric = nullptr;
  uint32_t id = 0;
  std::byte** regions = nullptr;
  Flight<Platform>* flights = nullptr;
  uint32_t* strands = nullptr;  // Where each goes on at its done. Zero until it has suspended.
  uint32_t program_counter = 0;
  uint32_t last_serial = 0;
  int64_t loop_steps = 0;
  bool halted = false;
  Flight<Platform>* in_flight = nullptr;
  Flight<Platform>* driven = nullptr;         // The flight that the last job belonged to.
  const Flight<Platform>* awaited = nullptr;  // That of the last done.
  Fault fault;

  alignas(kCacheLine) Doorbell<typename Platform::Memory> doorbell;
  typename Platform::Waker waker;

  template <typename T>
  LOCKSTEP_HOST_DEVICE T& At(Place place) const {
    return *reinterpret_cast<T*>(regions[place.region] + place.offset);
  }

  // From a device that is awake, after doing something that this one may be waiting for.
  LOCKSTEP_HOST_DEVICE void Ring() {
    if (!doorbell.Ring()) return;
    if constexpr (!requires { Platform::kWakerCounts; }) fabric->awake.Add();
    waker.Wake();
  }

  LOCKSTEP_HOST_DEVICE void Fail(const Fault& cause) {
    if (cause.kind < fault.kind) fault = cause;
  }
};

template <typename Platform>
struct Fabric {
  using Memory = typename Platform::Memory;

  ProgramTables program;
  int64_t max_loop_steps = 0;
  Device<Platform>* devices = nullptr;
  ChannelLink<Platform>* channels = nullptr;
  PermuteEdge<Platform>* edges = nullptr;
  Assembly<Platform>* assemblies = nullptr;  // One for each group.
  Seat<Platform>* seats = nullptr;

  // Set by a cancellation or a limit. It wakes nobody: devices that are awake give up when they
  // next loop or wait.
  typename Memory::template Atomic<uint32_t> stopped;
  // While this is set, every loop step ends a device's turn.
  typename Memory::template Atomic<uint32_t> interrupted;

  // Devices that are neither asleep nor gone. Only they can wake others, so the run is over when
  // the count reaches zero. If a device is then still asleep, that is a deadlock, with no timeout
  // needed.
  alignas(kCacheLine) Countdown<Memory> awake;

  LOCKSTEP_HOST_DEVICE void Stop() { stopped.Store(1, Relaxed{"fabric.stop"}); }
  LOCKSTEP_HOST_DEVICE bool IsStopped() const { return stopped.Load(Relaxed{"fabric.stopped"}); }
  LOCKSTEP_HOST_DEVICE void SetInterrupted(bool value) {
    interrupted.Store(value, Relaxed{"fabric.interrupt"});
  }
  LOCKSTEP_HOST_DEVICE bool IsInterrupted() const {
    return interrupted.Load(Relaxed{"fabric.interrupted"});
  }
};

// The device's shared flight with that serial, or null. Serial 0 finds a free one.
template <typename Platform>
LOCKSTEP_HOST_DEVICE Flight<Platform>* SharedFlight(const Device<Platform>& device,
                                                    uint32_t serial) {
  const ProgramTables& program = device.fabric->program;
  for (uint32_t i = program.first_shared_flight; i < program.flight_count; ++i) {
    if (device.flights[i].serial == serial) return &device.flights[i];
  }
  return nullptr;
}

}  // namespace lockstep::optimized
