// What all kinds of transfer have in common: where their data lies, and how a flight gets on.
#pragma once

#include "lockstep/optimized/device/job.h"

namespace lockstep::optimized {

// Ask, Land and Stick give what advancing a flight then gives: whether there is a job to do.
template <typename Platform>
class FlightSteps {
 protected:
  using Flight = optimized::Flight<Platform>;
  using Half = optimized::Half<Platform>;
  using Job = optimized::Job<Platform>;
  using Stage = typename Half::Stage;

  LOCKSTEP_HOST_DEVICE explicit FlightSteps(Device<Platform>& device)
      : device_(device), fabric_(*device.fabric), program_(device.fabric->program) {}

  LOCKSTEP_HOST_DEVICE Arrays Sources(const Transfer& transfer, const Device<Platform>& on) const {
    return {program_.parts + transfer.sources, on.regions};
  }
  LOCKSTEP_HOST_DEVICE Arrays Destinations(const Transfer& transfer,
                                           const Device<Platform>& on) const {
    return {program_.parts + transfer.destinations, on.regions};
  }
  LOCKSTEP_HOST_DEVICE Arrays Packed(const Transfer& transfer, std::byte* const& memory) const {
    return {program_.parts + transfer.packed, &memory};
  }
  // Where the flight's incoming data goes first.
  LOCKSTEP_HOST_DEVICE Arrays Landing(const Flight& flight) const {
    return Landing(flight, flight.transfer->destinations, device_);
  }
  LOCKSTEP_HOST_DEVICE Arrays Landing(const Flight& flight, uint32_t parts,
                                      const Device<Platform>& on) const {
    const Transfer& transfer = *flight.transfer;
    return transfer.held ? Packed(transfer, flight.holding)
                         : Arrays{program_.parts + parts, on.regions};
  }

  // The job that takes a held transfer's data to where `done` says.
  LOCKSTEP_HOST_DEVICE Job Deliver(const Flight& flight, const Transfer& done) const {
    return Job::Copy(Destinations(done, device_), Packed(done, flight.holding), done.part_count);
  }

  LOCKSTEP_HOST_DEVICE Seat<Platform>& SeatAt(const Route& route, uint32_t position) const {
    return fabric_.seats[program_.orders[route.order + position]];
  }

  LOCKSTEP_HOST_DEVICE static bool HasItsTurn(const Half& half, const Turns& turns) {
    return half.stage == Stage::kQueued && half.turn == turns.finished;
  }

  LOCKSTEP_HOST_DEVICE static void End(Half& half, Turns& turns) {
    half.stage = Stage::kEnded;
    ++turns.finished;
  }

  LOCKSTEP_HOST_DEVICE bool Land(Flight& flight) {
    flight.landed = true;
    Flight** link = &device_.in_flight;
    while (*link != &flight) link = &(*link)->next;
    *link = flight.next;
    return false;
  }

  // True the first time that the flight gets to this step.
  LOCKSTEP_HOST_DEVICE static bool Reaches(Flight& flight, uint32_t step) {
    if (flight.step >= step) return false;
    flight.step = step;
    return true;
  }

  LOCKSTEP_HOST_DEVICE static bool Ask(Job& job, const Job& wanted) {
    job = wanted;
    return true;
  }

  // The half never ends. The device goes on until it has to wait for it.
  LOCKSTEP_HOST_DEVICE bool Stick(Half& half, const Fault& mismatch) {
    half.stage = Stage::kStuck;
    device_.Fail(mismatch);
    return false;
  }

  LOCKSTEP_HOST_DEVICE bool LandWithZeros(Flight& flight, Job& job) {
    if (!Reaches(flight, 1)) return Land(flight);
    return Ask(job, Job::Zero(Landing(flight), flight.transfer->part_count));
  }

  Device<Platform>& device_;
  Fabric<Platform>& fabric_;
  const ProgramTables& program_;
};

}  // namespace lockstep::optimized
