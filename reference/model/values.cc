#include "lockstep/reference/model/values.h"

#include <algorithm>
#include <utility>

#include "lockstep/reference/model/state.h"

namespace lockstep::reference {
namespace {

void EndAwaiting(State& next, CallId id, const Value& value) {
  CallState& call = next.calls.at(id);
  Outcome outcome = call.outcome ? *call.outcome : Outcome{};
  call.awaited = {};
  if (value.poison) {  // buffer.3, buffer.8, execute.8
    for (const Handle promised : outcome.handles) next.buffer_handles.erase(promised);
    const bool own_run = std::holds_alternative<call::Execute>(call.request->call);
    return next.Fail(id, own_run ? *value.poison : value.poison->Inherited(call.rule));
  }
  if (std::holds_alternative<call::Read>(call.request->call)) {  // buffer.3
    return next.Succeed(id, value.rule, {.value = *value.data});
  }
  next.Succeed(id, call.rule, std::move(outcome));
}

bool AnyIn(const std::vector<ValueName>& names, const std::set<ValueName>& set) {
  return std::ranges::any_of(names, [&](ValueName name) { return set.contains(name); });
}

}  // namespace

void Await(State& next, CallId id, ValueName value, Rule rule) {
  next.Wait(id, rule);
  next.calls.at(id).awaited = value;
  if (!next.values.at(value).pending()) EndAwaiting(next, id, next.values.at(value));
}

void Define(State& next, ValueName name, const Value& value) {
  next.values[name] = value;
  for (const auto& [id, call] : next.calls) {
    if (call.awaited == name) EndAwaiting(next, id, value);
  }
}

std::set<CallId> HeldUpWork(const State& state) {
  std::set<CallId> held_up;
  std::set<ValueName> in_use;  // By a permute, or by work that is held up.
  std::set<ValueName> late;    // The outputs of that work.
  for (const auto& [id, rank] : state.waiting_ranks) in_use.insert(rank.input);
  for (bool grew = !in_use.empty(); std::exchange(grew, false);) {
    for (const auto& [id, work] : state.work) {
      const bool waits = AnyIn(work.inputs, late) || AnyIn(work.overwritten, late) ||
                         AnyIn(work.overwritten, in_use);
      if (!waits || !held_up.insert(id).second) continue;
      in_use.insert(work.inputs.begin(), work.inputs.end());
      late.insert(work.outputs.begin(), work.outputs.end());
      grew = true;
    }
  }
  return held_up;
}

}  // namespace lockstep::reference
