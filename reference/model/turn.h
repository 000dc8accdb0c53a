// How the components say what may happen next.
#pragma once

#include <vector>

#include "lockstep/reference/model/model.h"
#include "lockstep/reference/model/state.h"

namespace lockstep::reference {

// Collects the steps of one call, or of the work that it started. Each step is an alternative to
// the others: it starts as a copy of the state, which the caller changes before adding another.
//
//   if (call.capacity < 0) return turn.Refuse(Rule::kNewChannel);  // The only step is to fail.
//   State& next = turn.Must();                                     // Or else it is this one.
//   next.Succeed(turn.id(), Rule::kNewChannel);
class Turn {
 public:
  Turn(const State& state, CallId id, std::vector<Step>& steps)
      : state_(state), id_(id), steps_(steps) {}

  const State& state() const { return state_; }
  CallId id() const { return id_; }
  const CallState& call() const { return state_.calls.at(id_); }

  // Both give the state after a new step, in which the call has `touched` all that it can reach.
  State& Add(StepKind kind, bool obligatory);
  State& Must(StepKind kind = StepKind::kAdmit) { return Add(kind, /*obligatory=*/true); }

  // Each adds an admission that fails. Several rules may refuse one call (call.4), so a component
  // makes all its checks and then asks `refused`.
  void Refuse(Rule rule) { Refuse(Failure::Of(rule)); }
  void Refuse(Failure failure);
  // A refusal that is only permitted. The call may also go ahead.
  void MayRefuse(Failure failure);
  // channel.8, permute.8: must while another call waits there, and may until that has completed.
  void RefuseIfTaken(const Seat& seat, Rule rule);
  bool refused() const { return !refusals_.empty(); }

 private:
  const State& state_;
  CallId id_;
  std::vector<Step>& steps_;
  std::vector<Failure> refusals_;
  std::vector<Failure> permitted_refusals_;
};

}  // namespace lockstep::reference
