#include "lockstep/fuzz/traces/trace_generator.h"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "lockstep/fuzz/declaration/needs.h"
#include "lockstep/fuzz/traces/call_proposer.h"
#include "lockstep/fuzz/traces/reach.h"

namespace lockstep::fuzz {
namespace {

// Sequels end things, so they are rare except where the call has left something going on.
int OddsOfASequel(const TraceStep& step, const reference::State& state) {
  if (state.work.contains(step.id) || std::holds_alternative<call::ReleaseBuffer>(step.call) ||
      std::holds_alternative<call::NewVariable>(step.call)) {
    return 2;
  }
  return state.calls.contains(step.id) ? 5 : 40;
}

}  // namespace

TraceFeatures TraceFeatures::Draw(Choices& choices) {
  TraceFeatures features;
  for (bool* component : {&features.channels, &features.buffers, &features.variables,
                          &features.permutes, &features.executions}) {
    *component = !choices.OneIn(2);
  }
  for (bool* extra : {&features.misuse, &features.failures, &features.cancels, &features.overlap,
                      &features.nesting, &features.haste}) {
    *extra = !choices.OneIn(4);
  }
  return features;
}

TraceGenerator::TraceGenerator(const TraceFeatures& features, const Capabilities* within)
    : features_(within != nullptr ? Narrowed(features, *within) : features), within_(within) {}

Call TraceGenerator::Propose(Choices& choices) const {
  constexpr int kMostProposals = 24;
  if (within_ == nullptr) return ProposeCall(model_.state(), issued_, next_id_, features_, choices);
  for (int i = 0; i < kMostProposals; ++i) {
    Call call =
        Fitted(ProposeCall(model_.state(), issued_, next_id_, features_, choices), *within_);
    if (Supports(*within_, call)) return call;
  }
  return HarmlessCall(*within_).value();
}

TraceStep TraceGenerator::Next(Choices& choices) const {
  TraceStep step{next_id_};
  std::optional<Call> sequel;
  if (features_.nesting && !just_completed_.empty() && choices.OneIn(8)) {
    const TraceStep& outer = just_completed_[choices.Below(just_completed_.size())];
    step.inside = outer.id;
    if (choices.Flip()) sequel = ProposeSequel(model_.state(), outer, features_, choices);
  } else if (features_.haste && choices.OneIn(OddsOfASequel(latest_, model_.state()))) {
    sequel = ProposeSequel(model_.state(), latest_, features_, choices);
  }
  if (sequel && within_ != nullptr && !Supports(*within_, *sequel)) sequel.reset();
  step.call = sequel ? *std::move(sequel) : Propose(choices);
  // The proposal may have named a handle that a waiting execute donates.
  if (!Accepts(step)) step.call = HarmlessCall(within_ ? *within_ : Capabilities::All()).value();
  if (features_.overlap) {
    step.pace =
        choices.Pick({Pace::kSettle, Pace::kSettle, Pace::kRush, Pace::kRush, Pace::kNudge});
  }
  return step;
}

TraceStep TraceGenerator::Sequel(Choices& choices) const {
  const std::optional<Call> call = ProposeSequel(model_.state(), latest_, features_, choices);
  if (call && Accepts({next_id_, *call})) return {next_id_, *call};
  return Next(choices);
}

bool TraceGenerator::Accepts(const TraceStep& step) const {
  return step.id >= next_id_ && model_.IsWithinDuties(/*thread=*/0, step.call) &&
         (within_ == nullptr || Supports(*within_, step.call));
}

void TraceGenerator::Apply(const TraceStep& step) {
  next_id_ = step.id + 1;
  model_.Begin(step.id, /*thread=*/0, step.call);
  latest_ = step;
  in_progress_.push_back(step);
  just_completed_.clear();
  while (true) {
    for (const CallId id : model_.Ended()) {
      const auto ended = std::ranges::find(in_progress_, id, &TraceStep::id);
      just_completed_.push_back(std::move(*ended));
      in_progress_.erase(ended);
      for (const Handle handle : model_.Complete(id).handles) issued_.push_back(handle);
    }
    if (model_.state().calls.empty()) return;
    // Runs that nobody waits for stay unfinished, and so remain targets for a cancel.
    std::vector<reference::Step> steps = model_.Steps(reference::Model::Scope::kAwaited);
    const auto obligatory = std::ranges::find_if(steps, &reference::Step::obligatory);
    if (obligatory == steps.end()) return;
    model_ = std::move(obligatory->next);
  }
}

Trace TraceGenerator::Inspect() {
  constexpr int kMaxReads = 8;
  Trace steps;
  const auto add = [&](Call call) {
    TraceStep step{next_id_, std::move(call)};
    if (!Accepts(step)) return false;
    Apply(step);
    steps.push_back(std::move(step));
    return true;
  };
  // Each unlock may grant a set that waited.
  while (!model_.state().locks.empty()) {
    const auto& locks = model_.state().locks;
    const auto held = std::ranges::find_if(locks, [](auto& set) { return set.second.has_handle; });
    if (held == locks.end() || !add(call::Unlock{held->first})) return steps;
  }
  for (const auto& [handle, variable] : std::map(model_.state().variable_handles)) {
    const Handle lock = reference::Origin(next_id_);
    if (!add(call::Lock{{{handle}}})) break;
    add(call::Snapshot{lock});
    add(call::Unlock{lock});
  }
  const std::map<Handle, Handle> buffers = model_.state().buffer_handles;
  auto newest = buffers.rbegin();
  for (int i = 0; i < kMaxReads && newest != buffers.rend(); ++i) add(call::Read{newest++->first});
  return steps;
}

Trace GenerateTrace(Choices& choices, const TraceFeatures& features, int max_steps) {
  TraceGenerator generator(features);
  Trace trace;
  while (std::ssize(trace) < max_steps && choices.Below(128) != 0) {
    trace.push_back(generator.Next(choices));
    generator.Apply(trace.back());
  }
  return trace;
}

}  // namespace lockstep::fuzz
