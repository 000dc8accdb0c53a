// The contract's five components as a value with a pure step. See docs/model.md.
#pragma once

#include <cstddef>
#include <utility>
#include <vector>

#include "lockstep/reference/model/economy.h"
#include "lockstep/reference/model/state.h"
#include "lockstep/spec/calls.h"

namespace lockstep::reference {

enum class StepKind {
  kAdmit,     // Resolves a call's handles, and does what needs no waiting.
  kTransfer,  // Of a channel's message, or between two ranks of a permute.
  kTakeLock,
  kLaunch,
  kEndRun,
  kEndPermute,
  kLand,  // A copy or a write.
  kNoticeCancel,
  kNoticeAbort,
};

struct Step;

// A call is a Begin, some internal steps and a Complete. Its handles are named by Origin().
//
// Copies share a memo of what their runs compute, so two threads do not step copies of one model.
class Model {
 public:
  enum class Scope {
    kAll,
    // Leaves out the copies and runs that no call waits for yet. They can happen later just as
    // well, so every history stays possible, with far fewer states.
    kAwaited,
  };

  Model() = default;

  // call.1: whether the thread's last call has been admitted.
  bool CanBegin(int thread) const;
  // call.3, and that no handle is named before the call that gives it has completed. The model says
  // nothing of worth about a call that fails this.
  bool IsWithinDuties(int thread, const Call& call) const;
  // Needs CanBegin(thread), and an id that has not been used.
  void Begin(CallId id, int thread, Shared<Request> request);
  void Begin(CallId id, int thread, const Call& call) { Begin(id, thread, Shared(Request(call))); }

  // Every internal step that the contract allows.
  std::vector<Step> Steps(Scope scope = Scope::kAll) const;

  // The calls that can complete now.
  std::vector<CallId> Ended() const;
  // Needs a call that has ended.
  Outcome Complete(CallId id);

  const State& state() const { return state_; }

  bool operator==(const Model&) const = default;
  struct Hash {
    size_t operator()(const Model& model) const { return HashOf(model.state_); }
  };

 private:
  friend class Turn;
  explicit Model(State state) : state_(std::move(state)) {}

  State state_;
};

struct Step {
  StepKind kind;
  CallId call;  // Whose step it is. A copy or a run may outlast its call.
  // A backend must not stay for ever in a state that has an obligatory step, though it may leave by
  // any step. Where all steps are merely permitted, it may stay.
  bool obligatory;
  Model next;
};

}  // namespace lockstep::reference
