#include "lockstep/reference/model/state.h"

#include <utility>

namespace lockstep::reference {

Request::Request(Call of) : call(std::move(of)) {
  ForEachHandle(call, [&](Handle& handle) {
    if (handle) handles.push_back(handle);
  });
  if (const auto* send = std::get_if<call::Send>(&call)) seat = Seat::Sender(send->channel);
  if (const auto* recv = std::get_if<call::Recv>(&call)) seat = Seat::Receiver(recv->channel);
  if (const auto* permute = std::get_if<call::Permute>(&call)) {
    seat = Seat::Rank(permute->permute, permute->rank);
  }
}

void State::Wait(CallId id, Rule rule) {
  CallState& call = calls.at(id);
  call.phase = Phase::kWaiting;
  call.rule = rule;
}

void State::Succeed(CallId id, Rule rule, Outcome outcome) {
  CallState& call = calls.at(id);
  call.phase = Phase::kEnded;
  call.rule = rule;
  call.cancelled = false;
  call.outcome = Shared(std::move(outcome));
}

void State::Fail(CallId id, Failure failure) {
  Succeed(id, failure.rule, {.code = failure.code, .rule = failure.rule});
  calls.at(id).code_is_named = failure.code_is_named;
}

std::optional<CallId> State::WaitingAt(const Seat& seat) const {
  for (const auto& [id, call] : calls) {
    if (call.phase == Phase::kWaiting && call.request->seat == seat) return id;
  }
  return std::nullopt;
}

}  // namespace lockstep::reference
