// The life of a collective on one member of its group, as steps that never wait.
#pragma once

#include "lockstep/optimized/device/flight_steps.h"

namespace lockstep::optimized {

template <typename Platform>
class Collectives : FlightSteps<Platform> {
  using Steps = FlightSteps<Platform>;
  using Steps::Ask, Steps::Deliver, Steps::End, Steps::HasItsTurn, Steps::Land, Steps::Landing,
      Steps::LandWithZeros, Steps::Reaches, Steps::SeatAt, Steps::Stick;
  using Steps::device_, Steps::fabric_, Steps::program_;
  using typename Steps::Flight, typename Steps::Half, typename Steps::Job, typename Steps::Stage;

 public:
  LOCKSTEP_HOST_DEVICE explicit Collectives(Device<Platform>& device) : Steps(device) {}

  // The last member to bring its sources leads: it checks that all match, and if the collective is
  // small it takes everybody's share. Otherwise each takes its own, and they meet again to learn
  // that all have.
  LOCKSTEP_HOST_DEVICE bool Advance(Flight& flight, Job& job) {
    const Transfer& transfer = *flight.transfer;
    const Route& route = *flight.route;
    if (route.group == kNone) return LandWithZeros(flight, job);

    const Group& group = program_.groups[route.group];
    Assembly<Platform>& assembly = fabric_.assemblies[route.group];
    Seat<Platform>& seat = SeatAt(route, route.position);
    Half& half = flight.outgoing;
    if (HasItsTurn(half, seat.turns)) Attend(flight, seat);
    if (half.stage == Stage::kMoving) {
      if (assembly.mismatch.kind == Fault::Kind::kNone && Lead(flight, job)) return true;
      half.stage = Stage::kPosted;
      GiveNotice(route);
    }
    if (half.stage != Stage::kPosted || !Hears(flight, 1, seat)) return false;
    if (Reaches(flight, 2)) {
      if (assembly.mismatch.kind != Fault::Kind::kNone) return Stick(half, assembly.mismatch);
      const bool has_share = transfer.is_small || (&flight == assembly.leader && Relays(flight));
      if (!has_share) return Ask(job, Share(flight, *assembly.leader));
    }
    if (!transfer.is_small) {
      if (Reaches(flight, 3) && IsLast(assembly, group)) GiveNotice(route);
      if (!Hears(flight, 4, seat)) return false;
    }
    if (transfer.held && Reaches(flight, 5)) return Ask(job, Deliver(flight, transfer));
    End(half, seat.turns);
    return Land(flight);
  }

 private:
  LOCKSTEP_HOST_DEVICE void Attend(Flight& flight, Seat<Platform>& seat) {
    const Group& group = program_.groups[flight.route->group];
    Assembly<Platform>& assembly = fabric_.assemblies[flight.route->group];
    flight.outgoing.stage = Stage::kPosted;
    seat.offer = &flight;
    if (!IsLast(assembly, group)) return;
    flight.outgoing.stage = Stage::kMoving;
    flight.served = 0;
    assembly.leader = &flight;
    assembly.mismatch = FindMismatch(group);
  }

  // Nobody arrives again before the notice that the last one gives.
  LOCKSTEP_HOST_DEVICE static bool IsLast(Assembly<Platform>& assembly, const Group& group) {
    if (!assembly.absent.Drop()) return false;
    assembly.absent.Reset(group.size);
    return true;
  }

  LOCKSTEP_HOST_DEVICE void GiveNotice(const Route& route) {
    const Group& group = program_.groups[route.group];
    fabric_.assemblies[route.group].notices.Give();
    for (uint32_t i = 0; i < group.size; ++i) {
      Device<Platform>* member = fabric_.seats[group.first_seat + i].device;
      if (member != &device_) member->Ring();
    }
  }

  // Whether the flight is at or past a step that takes one more notice.
  LOCKSTEP_HOST_DEVICE bool Hears(Flight& flight, uint32_t step, Seat<Platform>& seat) const {
    if (flight.step >= step) return true;
    if (!fabric_.assemblies[flight.route->group].notices.WasGiven(seat.notices_heard)) return false;
    ++seat.notices_heard;
    flight.step = step;
    return true;
  }

  // The shares that the leader takes before the others hear of it, beginning with its own.
  LOCKSTEP_HOST_DEVICE bool Lead(Flight& leader, Job& job) const {
    const Route& route = *leader.route;
    const uint32_t size = program_.groups[route.group].size;
    const uint32_t shares = leader.transfer->is_small ? size : Relays(leader) ? 1 : 0;
    if (leader.served == shares) return false;
    const uint32_t position = route.position + leader.served++;
    return Ask(job,
               Share(*SeatAt(route, position < size ? position : position - size).offer, leader));
  }

  // If so, the work grows with the number of members, and not with its square.
  LOCKSTEP_HOST_DEVICE bool Relays(const Flight& flight) const {
    return flight.transfer->may_relay && program_.groups[flight.route->group].size > 2;
  }

  // The job that gives a member its result.
  LOCKSTEP_HOST_DEVICE Job Share(const Flight& member, const Flight& leader) const {
    const Transfer& transfer = *member.transfer;
    const Device<Platform>& owner = *member.outgoing.device;
    // Members may come from different instructions, whose custom reducers may differ.
    if (&member == &leader || !Relays(member) || transfer.reducer != leader.transfer->reducer) {
      return {.kind = Job::Kind::kCollect,
              .to = Landing(member, transfer.destinations, owner),
              .flight = &member};
    }
    return Job::Copy(Landing(member, transfer.whole_destinations, owner),
                     Landing(leader, leader.transfer->whole_destinations, *leader.outgoing.device),
                     transfer.part_count);
  }

  // collective.3
  LOCKSTEP_HOST_DEVICE Fault FindMismatch(const Group& group) const {
    const Seat<Platform>& first = fabric_.seats[group.first_seat];
    for (uint32_t i = 1; i < group.size; ++i) {
      const Seat<Platform>& other = fabric_.seats[group.first_seat + i];
      if (other.offer->transfer->signature != first.offer->transfer->signature ||
          other.offer->route->order != first.offer->route->order) {
        return {Fault::Kind::kCollectiveMismatch,
                {first.device->id, first.offer->transfer},
                {other.device->id, other.offer->transfer}};
      }
    }
    return {};
  }
};

}  // namespace lockstep::optimized
