#include "lockstep/reference/model/duties.h"

#include <algorithm>

namespace lockstep::reference {
namespace {

bool NamesAny(const Request& request, const std::vector<Handle>& handles) {
  return std::ranges::find_first_of(request.handles, handles) != request.handles.end();
}

std::vector<Handle> DonatedByExecute(const Call& call) {
  std::vector<Handle> donated;
  if (const auto* execute = std::get_if<call::Execute>(&call)) {
    for (const auto& device : execute->arguments) {
      for (const call::Argument& argument : device) {
        if (argument.kind == call::Argument::Kind::kDonatedBuffer) {
          donated.push_back(argument.handle);
        }
      }
    }
  }
  return donated;
}

// The handles that no other thread may name while this call begins.
std::vector<Handle> ExclusiveHandles(const Request& request) {
  if (const auto* assign = std::get_if<call::Assign>(&request.call)) return {assign->lock};
  if (IsOneOf<call::Write, call::Donate, call::ReleaseBuffer, call::ReleaseVariable, call::Unlock,
              call::Snapshot, call::ReleasePermute, call::ReleaseExecutable>(request.call)) {
    return request.handles;
  }
  return DonatedByExecute(request.call);
}

bool Races(const Request& a, const Request& b) {
  return (a.seat && a.seat == b.seat) || NamesAny(a, ExclusiveHandles(b)) ||
         NamesAny(b, ExclusiveHandles(a));
}

bool Registers(const Call& call, const Seat& seat) {
  if (const auto* send = std::get_if<call::RegisterSend>(&call)) {
    return seat == Seat::Sender(send->channel);
  }
  const auto* recv = std::get_if<call::RegisterRecv>(&call);
  return recv != nullptr && seat == Seat::Receiver(recv->channel);
}

}  // namespace

bool KeepsDuties(const State& state, int thread, const Request& request) {
  for (const Handle handle : request.handles) {
    if (state.calls.contains(CallOf(handle))) return false;
  }
  return std::ranges::none_of(state.calls, [&](const auto& entry) {
    const CallState& other = entry.second;
    const bool is_beginning = other.phase == Phase::kBegun && other.thread != thread;
    return (is_beginning && Races(request, *other.request)) ||
           (request.seat && Registers(other.request->call, *request.seat)) ||
           NamesAny(request, DonatedByExecute(other.request->call));
  });
}

}  // namespace lockstep::reference
