// What buffers hold, and the work that defines it.
//
// A value is defined once and never changes; writing to a buffer gives it another value. Work names
// the values that it reads, so it cannot see a later write or lose its source (buffer.5, buffer.7).
#pragma once

#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "lockstep/reference/model/basics.h"

namespace lockstep::reference {

struct Value {
  Rule rule;  // The one that says what the data is.
  Shared<Literal> data;
  std::optional<Failure> poison;

  bool pending() const { return !data && !poison; }
  bool operator==(const Value&) const = default;
};

// Spares the copies of a state from interpreting the same run again. It is no part of the state.
struct RunMemo {
  std::shared_ptr<std::vector<Value>> outputs;  // Empty until they are known.

  bool operator==(const RunMemo&) const { return true; }
};

// A copy, a write or a run that has not ended. It may outlast the call that started it.
struct Work {
  enum class Kind { kCopy, kWrite, kRun };

  Kind kind;
  std::vector<ValueName> inputs;
  std::vector<ValueName> overwritten;  // A backend may use their memory for the outputs.
  std::vector<ValueName> outputs;      // A run has one more than its leaves, for how it ended.
  Shared<Literal> written;             // Of a write.
  // Of a run.
  std::shared_ptr<const hlo::Module> module;
  bool cancelled = false;
  RunMemo memo;

  bool operator==(const Work&) const = default;
};

// Ends the call with the value, now or when it is defined. Until then it waits under `rule`.
void Await(State& next, CallId id, ValueName value, Rule rule);
// Gives a pending value its data or poison, and ends the calls that await it.
void Define(State& next, ValueName name, const Value& value);

// The work that a backend may put off until a waiting permute has ended: memory changes only once
// earlier work is done with it (buffer.6), and a permute is the only work that can wait for a call.
std::set<CallId> HeldUpWork(const State& state);

}  // namespace lockstep::reference
