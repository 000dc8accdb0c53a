// One channel: registration, FIFO transfer, waiting, cancel, abort and release. Every operation is
// lock-free. None waits: a call that has to is parked, and whoever makes it possible carries it
// out.
#pragma once

#include <span>
#include <type_traits>

#include "lockstep/optimized/core/channel_result.h"
#include "lockstep/optimized/core/ring.h"

namespace lockstep::optimized {

enum class ChannelEnd : uint8_t { kSender, kReceiver };

// `Waiter` has `void Finish(ChannelResult, uint64_t message)`. What a sender wrote before sending
// is visible to the receiver of that message.
template <typename Memory, typename Waiter>
class ChannelCore {
 public:
  using Slot = typename Ring<Memory>::Slot;
  // Names one parked call, for Cancel.
  using Ticket = uint64_t;

  // Needs the channel to itself. After `streak` transfers at one end, transfers do without their
  // fence until a call next parks, and that call pays with a heavy one. With 0 they never do.
  LOCKSTEP_HOST_DEVICE void Reset(Slot* slots, uint32_t slot_count, uint32_t capacity,
                                  uint32_t streak = 0) {
    ring_.Reset(slots, slot_count, capacity);
    streak_ = streak;
    sender_.fenced.Set(0);
    receiver_.fenced.Set(0);
    state_.Store(0, Relaxed{"channel.reset.state"});
    parked_.Store(kNobody, Relaxed{"channel.reset.parked"});
  }

  LOCKSTEP_HOST_DEVICE uint32_t capacity() const { return ring_.capacity(); }

  LOCKSTEP_HOST_DEVICE ChannelResult Register(ChannelEnd end) {
    const uint64_t flag = end == ChannelEnd::kSender ? kHasSender : kHasReceiver;
    const uint64_t state = state_.FetchOr(flag, Relaxed{"channel.register"});
    if (state & kIsReleased) return ChannelResult::kReleased;
    return state & flag ? ChannelResult::kTaken : ChannelResult::kDone;
  }

  // With no waiter these are try-send and try-receive. Only one thread at a time uses an end.
  LOCKSTEP_HOST_DEVICE ChannelResult Send(uint64_t message, Waiter* waiter = nullptr,
                                          Ticket* ticket = nullptr) {
    return Transfer<kSenderParked>(message, waiter, ticket);
  }
  LOCKSTEP_HOST_DEVICE ChannelResult Receive(uint64_t& message, Waiter* waiter = nullptr,
                                             Ticket* ticket = nullptr) {
    return Transfer<kReceiverParked>(message, waiter, ticket);
  }

  // The tries of host threads. All that is inlined is the case where the end knows it can go on.
  ChannelResult TrySend(uint64_t message) {
    if (MayTransfer(sender_) && ring_.KnowsOfRoom()) [[likely]] {
      ring_.Push(message);
      return AfterTransfer(kSenderParked);
    }
    return TrySendAfresh(message);
  }
  ChannelResult TryReceive(uint64_t& message) {
    if (MayTransfer(receiver_) && ring_.KnowsOfWords()) [[likely]] {
      message = ring_.Pop();
      return AfterTransfer(kReceiverParked);
    }
    return TryAfresh<kReceiverParked>(message);
  }

  // Constant messages are sent, and others received: one try after another, up to the first that
  // moves nothing. Gives the result of the first.
  template <typename Word>
  ChannelResult TryMany(std::span<Word> messages, size_t& moved) {
    constexpr uint64_t kEnd = std::is_const_v<Word> ? kSenderParked : kReceiverParked;
    for (moved = 0; moved < messages.size();) {
      const size_t count = MayTransfer(SideOf(kEnd)) ? ring_.MoveKnown(messages.subspan(moved)) : 0;
      if (count > 0) {
        moved += count;
        AfterTransfer(kEnd);
        continue;
      }
      uint64_t message = kEnd == kSenderParked ? messages[moved] : 0;
      const ChannelResult result = TryAfresh<kEnd>(message);
      if (result != ChannelResult::kDone) return moved > 0 ? ChannelResult::kDone : result;
      if constexpr (kEnd == kReceiverParked) messages[moved] = message;
      ++moved;
    }
    return ChannelResult::kDone;
  }

  // Does nothing if that call is no longer parked.
  LOCKSTEP_HOST_DEVICE void Cancel(Ticket ticket) {
    if (!Claim(ticket)) return;
    // An abort takes effect before it gets to the parked call, and others may have seen it already.
    Finish(SideOf(ticket), AbortReason() ? ChannelResult::kAborted : ChannelResult::kCancelled, 0);
  }

  // `reason` is a non-zero multiple of 8, such as the address of an error. Gives kDone if it is the
  // first, and so the one that AbortReason gives from now on.
  LOCKSTEP_HOST_DEVICE ChannelResult Abort(uint64_t reason) {
    uint64_t state = state_.Load(Relaxed{"channel.abort.load"});
    // Publishes what `reason` points to. Pairs with channel.reason.
    while (Closure(state) == ChannelResult::kDone &&
           !state_.CompareExchange(state, state | reason, Release{"channel.abort"})) {
    }
    Close();
    return Closure(state);
  }

  // False if the channel had been released already.
  LOCKSTEP_HOST_DEVICE bool MarkReleased() {
    const uint64_t state = state_.FetchOr(kIsReleased, Relaxed{"channel.release"});
    Close();
    return !(state & kIsReleased);
  }

  LOCKSTEP_HOST_DEVICE bool IsReleased() const {
    return state_.Load(Relaxed{"channel.is_released"}) & kIsReleased;
  }

  LOCKSTEP_HOST_DEVICE uint64_t AbortReason() const {
    return state_.Load(Acquire{"channel.reason"}) & ~kFlags;  // Pairs with channel.abort.
  }

 private:
  // state_ holds these flags and the abort's reason, so that each change has a single instant.
  static constexpr uint64_t kHasSender = 1, kHasReceiver = 2, kIsReleased = 4, kFlags = 7;

  // parked_ holds one of these and, above it, the number of the parked call. One word is enough,
  // since a sender and a receiver never both need to wait. Whoever takes a call out of it owns that
  // end until Finish.
  static constexpr uint64_t kNobody = 0, kSenderParked = 1, kReceiverParked = 2, kClosed = 3;
  static constexpr uint64_t kWho = 3, kNextCall = 4;
  // Nobody either, and whoever parks must make up for the fences that transfers have left out.
  static constexpr uint64_t kUnfenced = kNobody | kNextCall;

  struct alignas(kCacheLine) Side {
    typename Memory::template Atomic<uint32_t> busy;
    typename Memory::template Cell<Waiter*> waiter;
    typename Memory::template Cell<uint64_t> message;
    typename Memory::template Cell<uint64_t> calls;
    typename Memory::template Cell<uint32_t> fenced;  // Transfers, towards the next streak.
  };

  LOCKSTEP_HOST_DEVICE static ChannelResult Closure(uint64_t state) {
    if (state & kIsReleased) return ChannelResult::kReleased;
    return state & ~kFlags ? ChannelResult::kAborted : ChannelResult::kDone;
  }

  LOCKSTEP_HOST_DEVICE Side& SideOf(uint64_t parked) {
    return (parked & kWho) == kSenderParked ? sender_ : receiver_;
  }

  LOCKSTEP_HOST_DEVICE bool UseRing(uint64_t who, uint64_t& message) {
    return who == kSenderParked ? ring_.TryPush(message) : ring_.TryPop(message);
  }

  LOCKSTEP_HOST_DEVICE static bool IsCall(uint64_t parked) {
    return (parked & kWho) != kNobody && parked != kClosed;
  }

  // A transfer that finds it open takes effect before any abort or release.
  LOCKSTEP_HOST_DEVICE uint64_t State() const {
    return state_.Load(Relaxed{"channel.transfer.state"});
  }
  LOCKSTEP_HOST_DEVICE static bool IsOpen(uint64_t state) { return state < kIsReleased; }

  LOCKSTEP_HOST_DEVICE static bool IsFree(const Side& side) {
    // Takes the end back from whoever finished its last call. Pairs with channel.finish.
    return side.busy.Load(Acquire{"channel.transfer.busy"}) == 0;
  }

  bool MayTransfer(const Side& side) const {
    return __builtin_expect(IsOpen(State()), true) && __builtin_expect(IsFree(side), true);
  }

  template <uint64_t who>
  LOCKSTEP_HOST_DEVICE ChannelResult Transfer(uint64_t& message, Waiter* waiter, Ticket* ticket) {
    for (;;) {
      if (const uint64_t state = State(); !IsOpen(state)) return Closure(state);
      if (!IsFree(SideOf(who))) return ChannelResult::kTaken;
      if (UseRing(who, message)) return AfterTransfer(who);

      // Pairs with channel.close, so that the next turn sees why.
      const uint64_t parked = parked_.Load(Acquire{"channel.transfer.parked"});
      if ((parked & kWho) == kNobody) {
        if (waiter == nullptr) return ChannelResult::kWouldWait;
        if (Park(parked, who, message, waiter, ticket)) return ChannelResult::kParked;
      } else if (parked != kClosed) {
        if (ring_.capacity() > 0) {
          Settle();  // What stops us is just what the parked peer needs.
        } else if (Claim(parked)) {
          if (who == kReceiverParked) message = sender_.message.Get();
          Finish(SideOf(parked), ChannelResult::kDone, message);
          return ChannelResult::kDone;
        }
      }
    }
  }

  template <uint64_t who>
  [[gnu::noinline]] ChannelResult TryAfresh(uint64_t& message) {
    // Pairs with itself: of two threads that each send and then try to receive, one must get the
    // other's message.
    Memory::Fence("channel.try.fence");
    return Transfer<who>(message, nullptr, nullptr);
  }
  // So that TrySend needs no stack.
  [[gnu::noinline]] ChannelResult TrySendAfresh(uint64_t message) {
    return TryAfresh<kSenderParked>(message);
  }

  // Follows each change to the ring. It gives kDone, so that callers can end with it.
  LOCKSTEP_HOST_DEVICE ChannelResult AfterTransfer([[maybe_unused]] uint64_t who) {
    if constexpr (Memory::kIsHost) {
      // Pairs with channel.park.fence: either we see the parked call, or it sees the change.
      Memory::LightFence("channel.unfenced.fence");
      if (parked_.Load(Relaxed{"channel.unfenced"}) != kUnfenced) [[unlikely]] {
        return SettleFenced(who);
      }
    } else {
      Settle();
    }
    return ChannelResult::kDone;
  }

  [[gnu::noinline]] ChannelResult SettleFenced(uint64_t who) {
    auto& fenced = SideOf(who).fenced;
    fenced.Set(fenced.Get() + 1);
    if (streak_ != 0 && fenced.Get() == streak_) {
      fenced.Set(0);
      uint64_t nobody = kNobody;
      parked_.CompareExchange(nobody, kUnfenced, Relaxed{"channel.unfence"});
    }
    Settle();
    return ChannelResult::kDone;
  }

  LOCKSTEP_HOST_DEVICE bool Park(uint64_t nobody, uint64_t who, uint64_t message, Waiter* waiter,
                                 Ticket* ticket) {
    Side& side = SideOf(who);
    side.calls.Set(side.calls.Get() + kNextCall);
    side.waiter.Set(waiter);
    side.message.Set(message);
    side.busy.Store(1, Relaxed{"channel.park.busy"});
    const uint64_t parked = side.calls.Get() | who;
    if (ticket != nullptr) *ticket = parked;

    // Hands the end over. Pairs with channel.claim, channel.settle and channel.close.
    if (!parked_.CompareExchange(nobody, parked, Release{"channel.park"})) {
      side.busy.Store(0, Relaxed{"channel.park.undo"});
      return false;
    }
    if constexpr (Memory::kIsHost) {
      // Pairs with channel.unfenced.fence.
      if (nobody == kUnfenced) Memory::HeavyFence("channel.park.fence");
    }
    Settle();
    return true;
  }

  // Carries out parked calls for as long as the ring allows.
  LOCKSTEP_HOST_DEVICE void Settle() {
    for (;;) {
      // Pairs with itself: of a change to the ring and a parking that race, one sees the other.
      Memory::Fence("channel.settle.fence");
      // Pairs with channel.park, so that Size sees where the parked end stands.
      const uint64_t parked = parked_.Load(Acquire{"channel.settle"});
      if (!IsCall(parked)) return;
      const uint64_t who = parked & kWho;
      if (ring_.Size() == (who == kSenderParked ? ring_.capacity() : 0)) return;
      // The call's number shows that its end has not moved since, so the ring cannot refuse.
      if (!Claim(parked)) continue;
      Side& side = SideOf(who);
      uint64_t message = side.message.Get();
      UseRing(who, message);
      Finish(side, ChannelResult::kDone, message);
    }
  }

  LOCKSTEP_HOST_DEVICE bool Claim(uint64_t parked) {
    // Takes the end over. Pairs with channel.park.
    return parked_.CompareExchange(parked, kNobody, Acquire{"channel.claim"});
  }

  // Every aborter and releaser does this, so that none returns while a call is still parked.
  LOCKSTEP_HOST_DEVICE void Close() {
    // Pairs with channel.park for the call, and with channel.transfer.parked for the closed state.
    const uint64_t parked = parked_.Exchange(kClosed, AcquireRelease{"channel.close"});
    if (!IsCall(parked)) return;
    Finish(SideOf(parked), AbortReason() ? ChannelResult::kAborted : ChannelResult::kReleased, 0);
  }

  LOCKSTEP_HOST_DEVICE static void Finish(Side& side, ChannelResult result, uint64_t message) {
    Waiter* waiter = side.waiter.Get();
    side.busy.Store(0, Release{"channel.finish"});  // Pairs with channel.transfer.busy.
    waiter->Finish(result, message);
  }

  Ring<Memory> ring_;
  alignas(kCacheLine) typename Memory::template Atomic<uint64_t> state_;
  typename Memory::template Atomic<uint64_t> parked_;
  uint32_t streak_ = 0;
  Side sender_;
  Side receiver_;
};

}  // namespace lockstep::optimized
