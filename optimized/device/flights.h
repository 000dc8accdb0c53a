// The life of a transfer on one device, as steps that never wait.
#pragma once

#include "lockstep/optimized/device/collectives.h"
#include "lockstep/optimized/kernels/inlining.h"

namespace lockstep::optimized {

template <typename Platform>
class Flights : FlightSteps<Platform> {
  using Steps = FlightSteps<Platform>;
  using Steps::Ask, Steps::Destinations, Steps::End, Steps::HasItsTurn, Steps::Land, Steps::Landing,
      Steps::LandWithZeros, Steps::Packed, Steps::Reaches, Steps::SeatAt, Steps::Sources,
      Steps::Stick;
  using Steps::device_, Steps::fabric_, Steps::program_;
  using typename Steps::Flight, typename Steps::Half, typename Steps::Job, typename Steps::Stage;

 public:
  LOCKSTEP_HOST_DEVICE explicit Flights(Device<Platform>& device) : Steps(device) {}

  using Steps::Deliver;

  // Puts the transfer in line for its links.
  LOCKSTEP_HOST_DEVICE void Begin(Flight& flight, const Transfer& transfer) {
    flight.transfer = &transfer;
    flight.step = 0;
    flight.landed = false;
    flight.next = nullptr;
    Flight** last = &device_.in_flight;
    while (*last != nullptr) last = &(*last)->next;
    *last = &flight;

    flight.route = &program_.routes[transfer.routes + device_.id];
    Enqueue(flight.outgoing, transfer, OutgoingTurns(flight));
    Enqueue(flight.incoming, transfer, IncomingTurns(flight));
  }

  // Takes the flight as far as it can go now. If that needs a job, gives true, and must be called
  // again once the job is done.
  LOCKSTEP_OUT_OF_LINE bool Advance(Flight& flight, Job& job) {
    if (flight.landed) return false;
    switch (flight.transfer->kind) {
      case Transfer::Kind::kCopy:
        return AdvanceCopy(flight, job);
      case Transfer::Kind::kSend:
        return AdvanceSend(flight, job);
      case Transfer::Kind::kRecv:
        return AdvanceRecv(flight, job);
      case Transfer::Kind::kHostSend:
      case Transfer::Kind::kHostRecv:
        return AdvanceHost(flight, job);
      case Transfer::Kind::kPermute:
        return AdvancePermute(flight, job);
      default:
        return Collectives<Platform>(device_).Advance(flight, job);
    }
  }

 private:
  LOCKSTEP_HOST_DEVICE Job Hold(const Flight& flight) const {
    const Transfer& transfer = *flight.transfer;
    return Job::Copy(Packed(transfer, flight.holding), Sources(transfer, device_),
                     transfer.part_count);
  }

  LOCKSTEP_HOST_DEVICE Turns* OutgoingTurns(const Flight& flight) const {
    const Route& route = *flight.route;
    if (route.group != kNone) return &SeatAt(route, route.position).turns;
    if (route.outgoing == kNone) return nullptr;
    return flight.transfer->kind == Transfer::Kind::kPermute
               ? &fabric_.edges[route.outgoing].source
               : &fabric_.channels[route.outgoing].sender;
  }
  LOCKSTEP_HOST_DEVICE Turns* IncomingTurns(const Flight& flight) const {
    const Route& route = *flight.route;
    if (route.incoming == kNone) return nullptr;
    return flight.transfer->kind == Transfer::Kind::kPermute
               ? &fabric_.edges[route.incoming].target
               : &fabric_.channels[route.incoming].receiver;
  }

  LOCKSTEP_HOST_DEVICE void Enqueue(Half& half, const Transfer& transfer, Turns* turns) {
    half.stage = turns == nullptr ? Stage::kEnded : Stage::kQueued;
    if (turns == nullptr) return;
    half.device = &device_;
    half.transfer = &transfer;
    half.turn = turns->started++;
    half.answered.Reset();
  }

  // The start does nothing, so the source really has to live until the done (buffer.7).
  LOCKSTEP_HOST_DEVICE bool AdvanceCopy(Flight& flight, Job& job) {
    const Transfer& transfer = *flight.transfer;
    if (Reaches(flight, 1)) return false;
    if (!Reaches(flight, 2)) return Land(flight);
    return Ask(job, Job::Copy(Landing(flight), Sources(transfer, device_), transfer.part_count));
  }

  LOCKSTEP_HOST_DEVICE static void ChooseSlot(Flight& flight, const ChannelLink<Platform>& link,
                                              uint64_t turn) {
    flight.slot = link.slots + static_cast<int64_t>(turn % link.slot_count) * link.slot_bytes;
  }

  // channel.12
  LOCKSTEP_HOST_DEVICE bool AdvanceSend(Flight& flight, Job& job) {
    const Transfer& transfer = *flight.transfer;
    Half& half = flight.outgoing;
    if (half.stage == Stage::kEnded) return Land(flight);
    if (transfer.held && Reaches(flight, 1)) return Ask(job, Hold(flight));

    ChannelLink<Platform>& link = fabric_.channels[flight.route->outgoing];
    if (HasItsTurn(half, link.sender)) {
      if (half.turn == 0) link.core.Register(ChannelEnd::kSender);
      half.stage = Stage::kReady;
      ChooseSlot(flight, link, half.turn);
      const Arrays data =
          transfer.held ? Packed(transfer, flight.holding) : Sources(transfer, device_);
      return Ask(job, Job::Copy(Packed(transfer, flight.slot), data, transfer.part_count));
    }
    if (half.stage == Stage::kReady) {
      half.stage = Stage::kPosted;
      const auto message = static_cast<uint64_t>(&transfer - program_.transfers);
      if (link.core.Send(message, &half) == ChannelResult::kDone) half.answered.Set();
    }
    if (half.stage != Stage::kPosted || !half.answered.IsSet()) return false;
    End(half, link.sender);
    return Land(flight);
  }

  LOCKSTEP_HOST_DEVICE bool AdvanceRecv(Flight& flight, Job& job) {
    const Transfer& transfer = *flight.transfer;
    Half& half = flight.incoming;
    if (half.stage == Stage::kEnded) return LandWithZeros(flight, job);

    ChannelLink<Platform>& link = fabric_.channels[flight.route->incoming];
    if (HasItsTurn(half, link.receiver)) {
      if (half.turn == 0) link.core.Register(ChannelEnd::kReceiver);
      half.stage = Stage::kPosted;
      uint64_t message = 0;
      if (link.core.Receive(message, &half) == ChannelResult::kDone) {
        half.message = message;
        half.answered.Set();
      }
    }
    if (half.stage == Stage::kPosted && half.answered.IsSet()) {
      const Transfer& send = program_.transfers[half.message];
      if (send.signature != transfer.signature) {
        return Stick(
            half, {Fault::Kind::kMessageMismatch, {link.source, &send}, {device_.id, &transfer}});
      }
      half.stage = Stage::kMoving;
      ChooseSlot(flight, link, half.turn);
      return Ask(job,
                 Job::Copy(Landing(flight), Packed(transfer, flight.slot), transfer.part_count));
    }
    if (half.stage != Stage::kMoving) return false;
    End(half, link.receiver);
    return Land(flight);
  }

  // channel.16
  LOCKSTEP_HOST_DEVICE bool AdvanceHost(Flight& flight, Job& job) {
    const Transfer& transfer = *flight.transfer;
    const bool sends = transfer.kind == Transfer::Kind::kHostSend;
    if (sends && Reaches(flight, 1)) return Ask(job, Hold(flight));
    if (Reaches(flight, 2)) return Ask(job, Job::Pausing(Pause::kHost));
    if (!sends && !transfer.detached && Reaches(flight, 3)) {
      return Ask(job, Deliver(flight, transfer));
    }
    return Land(flight);
  }

  // permute.4, permute.5
  LOCKSTEP_HOST_DEVICE bool AdvancePermute(Flight& flight, Job& job) {
    if (AdvanceHalf(flight, flight.outgoing, job) || AdvanceHalf(flight, flight.incoming, job)) {
      return true;
    }
    // As its own source, the device has just answered its outgoing half, and rung its own bell.
    if (flight.outgoing.stage != Stage::kEnded || flight.incoming.stage != Stage::kEnded) {
      return false;
    }
    return flight.route->incoming == kNone ? LandWithZeros(flight, job) : Land(flight);
  }

  LOCKSTEP_HOST_DEVICE bool AdvanceHalf(Flight& flight, Half& half, Job& job) {
    if (half.stage == Stage::kEnded) return false;
    const bool sends = &half == &flight.outgoing;
    PermuteEdge<Platform>& edge =
        fabric_.edges[sends ? flight.route->outgoing : flight.route->incoming];
    Turns& turns = sends ? edge.source : edge.target;

    if (HasItsTurn(half, turns)) {
      half.stage = Stage::kPosted;
      half.met = edge.handoff.Arrive(&half).peer;
      if (half.met != nullptr) {
        half.stage = Stage::kMoving;
        return Move(half, sends, job);
      }
    }
    if (half.stage == Stage::kMoving) {
      half.met->Finish(ChannelResult::kDone, 0);
      End(half, turns);
    } else if (half.stage == Stage::kPosted && half.answered.IsSet()) {
      End(half, turns);
    }
    return false;
  }

  LOCKSTEP_HOST_DEVICE bool Move(Half& half, bool sends, Job& job) {
    const Half& source = sends ? half : *half.met;
    const Half& target = sends ? *half.met : half;
    if (source.transfer->signature != target.transfer->signature) {
      return Stick(half, {Fault::Kind::kCollectiveMismatch,
                          {source.device->id, source.transfer},
                          {target.device->id, target.transfer}});
    }
    return Ask(job,
               Job::Copy(Destinations(*target.transfer, *target.device),
                         Sources(*source.transfer, *source.device), source.transfer->part_count));
  }
};

}  // namespace lockstep::optimized
