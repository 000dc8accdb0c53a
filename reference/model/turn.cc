#include "lockstep/reference/model/turn.h"

#include <algorithm>

namespace lockstep::reference {
namespace {

// Notes what a call can reach as it takes a step. A backend may hold references to all that, and
// locks on it, until the call completes.
void NoteReach(const State& state, CallId id, CallState& call) {
  const auto touch_variable = [&](VariableName variable) {
    if (const BufferName buffer = state.variables.at(variable)) call.touched.insert(buffer);
  };
  const auto touch_set = [&](Handle lock) {
    if (const LockSet* set = Find(state.locks, lock)) {
      for (const Claim& claim : set->in_order) touch_variable(claim.variable);
    }
  };
  touch_set(Origin(id));
  if (call.phase != Phase::kBegun) return;
  call.claims = ClaimsOf(state, call.request->call);
  for (const Handle handle : call.request->handles) {
    if (const auto* buffer = Find(state.buffer_handles, handle)) call.touched.insert(*buffer);
    if (const auto* variable = Find(state.variable_handles, handle)) touch_variable(*variable);
    touch_set(handle);
  }
}

}  // namespace

State& Turn::Add(StepKind kind, bool obligatory) {
  steps_.push_back({kind, id_, obligatory, Model(state_)});
  State& next = steps_.back().next.state_;
  CallState* call = Find(next.calls, id_);
  if (call != nullptr && call->phase != Phase::kEnded) NoteReach(state_, id_, *call);
  return next;
}

void Turn::Refuse(Failure failure) {
  if (std::ranges::count(refusals_, failure) != 0) return;
  refusals_.push_back(failure);
  Must().Fail(id_, failure);
}

void Turn::MayRefuse(Failure failure) {
  if (std::ranges::count(permitted_refusals_, failure) != 0) return;
  permitted_refusals_.push_back(failure);
  Add(StepKind::kAdmit, /*obligatory=*/false).Fail(id_, failure);
}

void Turn::RefuseIfTaken(const Seat& seat, Rule rule) {
  if (state_.WaitingAt(seat)) return Refuse(rule);
  for (const auto& [id, other] : state_.calls) {
    if (other.phase == Phase::kEnded && other.request->seat == seat) MayRefuse(Failure::Of(rule));
  }
}

}  // namespace lockstep::reference
