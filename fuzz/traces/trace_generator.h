// Traces over all five components, from any source of choices.
#pragma once

#include <vector>

#include "lockstep/fuzz/choices.h"
#include "lockstep/fuzz/declaration/capabilities.h"
#include "lockstep/fuzz/traces/trace.h"
#include "lockstep/reference/model/model.h"

namespace lockstep::fuzz {

// A component that is off is still used as far as another needs it: all but channels need buffers.
struct TraceFeatures {
  bool channels = true;
  bool buffers = true;
  bool variables = true;
  bool permutes = true;
  bool executions = true;

  bool misuse = true;    // Stale handles, bad arguments and other calls that must be refused.
  bool failures = true;  // Aborts, and programs that fail.
  bool cancels = true;
  bool overlap = true;  // Calls that begin before earlier ones have settled.
  bool nesting = true;  // Calls that begin inside another's completion callback.
  bool haste = true;    // What a call names is dropped, overwritten or aborted right after it.

  // Switches some off, since rare combinations are likelier among fewer features.
  static TraceFeatures Draw(Choices& choices);
};

// Follows one of the paths that the model allows, in order to know which calls are worth making.
// A backend may take another, and the trace is then as valid, only less well aimed. It is a value,
// so that it can be the state of a rapidcheck state machine.
class TraceGenerator {
 public:
  // Its steps need no more than `within`, which outlives it and has a HarmlessCall.
  explicit TraceGenerator(const TraceFeatures& features = {}, const Capabilities* within = nullptr);

  // A step that this accepts.
  TraceStep Next(Choices& choices) const;
  // Likewise, but one that disturbs the latest step if there is any.
  TraceStep Sequel(Choices& choices) const;
  bool Accepts(const TraceStep& step) const;
  void Apply(const TraceStep& step);
  // Applies and gives steps that look at what the others left behind: they unlock every lock, then
  // lock each variable and take its value, and read the newest buffers.
  Trace Inspect();

 private:
  Call Propose(Choices& choices) const;

  TraceFeatures features_;
  const Capabilities* within_;
  reference::Model model_;
  CallId next_id_ = 1;
  std::vector<Handle> issued_;
  TraceStep latest_;
  std::vector<TraceStep> in_progress_;
  std::vector<TraceStep> just_completed_;  // By the latest step.
};

Trace GenerateTrace(Choices& choices, const TraceFeatures& features, int max_steps = 60);

}  // namespace lockstep::fuzz
