#include "lockstep/reference/model/model.h"

#include <algorithm>
#include <set>

#include "lockstep/reference/model/duties.h"
#include "lockstep/reference/model/turn.h"
#include "lockstep/spec/check.h"

namespace lockstep::reference {
namespace {

// Only sets a flag. What it may lead to is in channel.10, variable.9 and execute.7.
void Admit(Turn& turn, const call::Cancel& call) {
  State& next = turn.Must();
  CallState* target = Find(next.calls, call.call);
  if (target != nullptr && target->phase == Phase::kWaiting) target->cancelled = true;
  Work* work = Find(next.work, call.call);
  if (work != nullptr && work->kind == Work::Kind::kRun) work->cancelled = true;
  next.Succeed(turn.id(), Rule::kCompletesOnce);
}

// Each component has an Admit for each of its calls, and a Continue for those that wait.
void AddCallSteps(const State& state, std::vector<Step>& steps) {
  for (const auto& entry : state.calls) {
    const Phase phase = entry.second.phase;
    Turn turn(state, entry.first, steps);
    std::visit(
        [&](const auto& call) {
          if (phase == Phase::kBegun) Admit(turn, call);
          // A call that waits only for a value needs none: Define ends it.
          if constexpr (requires { Continue(turn, call); }) {
            if (phase == Phase::kWaiting) Continue(turn, call);
          }
        },
        entry.second.request->call);
  }
}

void AddWorkSteps(const State& state, Model::Scope scope, std::vector<Step>& steps) {
  const std::set<CallId> awaited = AwaitedWork(state);
  const std::set<CallId> held_up = HeldUpWork(state);
  for (const auto& [id, work] : state.work) {
    if (scope == Model::Scope::kAwaited && !awaited.contains(id)) continue;
    Turn turn(state, id, steps);
    switch (work.kind) {
      case Work::Kind::kCopy:
        LandCopy(turn, work);
        break;
      case Work::Kind::kWrite:
        LandWrite(turn, work, held_up.contains(id));
        break;
      case Work::Kind::kRun:
        EndRun(turn, work, held_up.contains(id));
        break;
    }
  }
}

}  // namespace

bool Model::CanBegin(int thread) const {
  return std::ranges::none_of(state_.calls, [&](const auto& entry) {
    return entry.second.thread == thread && entry.second.phase == Phase::kBegun;
  });
}

bool Model::IsWithinDuties(int thread, const Call& call) const {
  return KeepsDuties(state_, thread, Request(call));
}

void Model::Begin(CallId id, int thread, Shared<Request> request) {
  LOCKSTEP_CHECK(CanBegin(thread) && !state_.calls.contains(id));
  state_.calls[id] = {.thread = thread, .request = std::move(request)};
}

std::vector<Step> Model::Steps(Scope scope) const {
  std::vector<Step> steps;
  AddCallSteps(state_, steps);
  AddWorkSteps(state_, scope, steps);
  for (Step& step : steps) DropUnreachable(step.next.state_);
  return steps;
}

std::vector<CallId> Model::Ended() const {
  std::vector<CallId> ended;
  for (const auto& [id, call] : state_.calls) {
    if (call.phase == Phase::kEnded) ended.push_back(id);
  }
  return ended;
}

Outcome Model::Complete(CallId id) {
  const auto call = state_.calls.extract(id);
  LOCKSTEP_CHECK(call && call.mapped().phase == Phase::kEnded);
  return *call.mapped().outcome;
}

}  // namespace lockstep::reference
