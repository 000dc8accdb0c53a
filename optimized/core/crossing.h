// Where the two halves of a permute's transfer meet on the host. Everything is lock-free.
//
// A small array travels in the crossing itself, so that the meeting is the whole transfer. Any
// other is moved by one of the two, who claims it: by choice the target, into its own cache and
// while the source moves what it receives. The source does if the target is not looking.
#pragma once

#include <initializer_list>

#include "lockstep/optimized/core/memory_policy.h"

namespace lockstep::optimized {

enum class TransferEnd : uint8_t { kSource, kTarget };

// A source and a target take turns with two crossings, each arriving only after its last half has
// ended. So both have left a crossing before either comes back (permute.4). `Party` has `Wake()`.
template <typename Memory, typename Party>
class alignas(2 * kCacheLine) Crossing {
 public:
  static constexpr int kSignatureBits = 56;
  static constexpr size_t kPayloadBytes = 96;

  enum class Stage : uint8_t {
    kWaiting,
    kClaimed,  // The caller must carry the transfer out, or fail it, and then call End.
    kEnded,    // What the other party and the claimer wrote before is visible.
    kClosed,   // Only from Arrive. What preceded the closing is visible.
  };

  // The source writes it before it arrives, and the target reads it after the end.
  std::byte* payload() { return payload_; }
  // For the claimer.
  Party& party(TransferEnd end) const { return *parties_[static_cast<int>(end)].Get(); }

  // If both bring the same signature, and it is not 0, the transfer ends as they meet.
  Stage Arrive(TransferEnd end, Party* party, uint64_t signature) {
    parties_[static_cast<int>(end)].Set(party);
    const uint64_t peer = kBothHere ^ Here(end);
    const uint64_t mark = signature << (64 - kSignatureBits);
    // A guess, which is right when the peer is polling and every step counts.
    uint64_t seen = mark | peer;
    uint64_t state = 0;
    do {
      if (seen & kClosed) return Stage::kClosed;
      const bool matches = mark != 0 && (seen & ~kFlags) == mark;
      state = (seen & kBothHere) != peer ? mark | Here(end)
                                         : seen | Here(end) | (matches ? kClaimed | kEnded : 0);
      // Pairs with itself, crossing.close and crossing.mark, both ways, and with crossing.look.
    } while (!state_.CompareExchange(seen, state, AcquireRelease{"crossing.arrive"}));
    if (!(state & kEnded)) return Stage::kWaiting;
    WakeParked(state);
    return Stage::kEnded;
  }

  // For a party that waits by spinning.
  Stage Poll(TransferEnd end) {
    uint64_t seen = Look();
    if (seen & kEnded) return Stage::kEnded;
    const bool is_ours = end == TransferEnd::kTarget || (seen & Parked(TransferEnd::kTarget));
    return is_ours && IsUnclaimed(seen) && Mark(seen, kClaimed) ? Stage::kClaimed : Stage::kWaiting;
  }

  // After kWaiting the party is woken at the end, exactly once. Nobody parks beside a transfer that
  // is unclaimed, so none is left undone.
  Stage Park(TransferEnd end) {
    for (uint64_t seen = Look(); !(seen & kEnded);) {
      const bool claims = IsUnclaimed(seen);
      if (Mark(seen, claims ? kClaimed : Parked(end))) {
        return claims ? Stage::kClaimed : Stage::kWaiting;
      }
    }
    return Stage::kEnded;
  }

  void End() {
    // Pairs with crossing.mark, in both directions, and with crossing.look.
    WakeParked(state_.FetchOr(kEnded, AcquireRelease{"crossing.end"}));
  }

  // Gives the party that had not met its peer, if any. The caller has then claimed the transfer.
  Party* Close() {
    uint64_t seen = 0;
    bool claims = false;
    do {
      claims = !(seen & kClaimed) && (seen & kBothHere) != 0 && (seen & kBothHere) != kBothHere;
      // Pairs with crossing.arrive, in both directions.
    } while (!state_.CompareExchange(seen, seen | kClosed | (claims ? kClaimed : 0),
                                     AcquireRelease{"crossing.close"}));
    if (!claims) return nullptr;
    return &party(seen & Here(TransferEnd::kSource) ? TransferEnd::kSource : TransferEnd::kTarget);
  }

 private:
  // The state is the first arrival's signature, above two flags for each end and these.
  static constexpr uint64_t kBothHere = 3, kClaimed = 16, kEnded = 32, kClosed = 64, kFlags = 255;

  static uint64_t Here(TransferEnd end) { return end == TransferEnd::kSource ? 1 : 2; }
  static uint64_t Parked(TransferEnd end) { return Here(end) << 2; }
  static bool IsUnclaimed(uint64_t state) { return (state & (kBothHere | kClaimed)) == kBothHere; }

  // Pairs with crossing.arrive and crossing.end.
  uint64_t Look() const { return state_.Load(Acquire{"crossing.look"}); }

  bool Mark(uint64_t& seen, uint64_t flag) {
    // Pairs with crossing.arrive and crossing.end, in both directions.
    return state_.CompareExchange(seen, seen | flag, AcquireRelease{"crossing.mark"});
  }

  // Whoever ends the transfer is not parked, so at most one is.
  void WakeParked(uint64_t state) const {
    for (const TransferEnd end : {TransferEnd::kSource, TransferEnd::kTarget}) {
      if (state & Parked(end)) party(end).Wake();
    }
  }

  typename Memory::template Atomic<uint64_t> state_;
  typename Memory::template Cell<Party*> parties_[2];
  std::byte payload_[kPayloadBytes];
};

}  // namespace lockstep::optimized
