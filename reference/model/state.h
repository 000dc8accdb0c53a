// Everything that the model remembers: the calls in progress, and the five components.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "lockstep/reference/model/basics.h"
#include "lockstep/reference/model/buffers.h"
#include "lockstep/reference/model/channels.h"
#include "lockstep/reference/model/executions.h"
#include "lockstep/reference/model/permutes.h"
#include "lockstep/reference/model/values.h"
#include "lockstep/reference/model/variables.h"

namespace lockstep::reference {

// What carries one call at a time: an end of a channel, or a rank of a permute.
struct Seat {
  enum class Kind { kSender, kReceiver, kRank };

  static Seat Sender(Handle channel) { return {Kind::kSender, channel}; }
  static Seat Receiver(Handle channel) { return {Kind::kReceiver, channel}; }
  static Seat Rank(Handle permute, int rank) { return {Kind::kRank, permute, rank}; }

  Kind kind;
  Handle object;
  int rank = 0;

  bool operator==(const Seat&) const = default;
};

// A call, with what can be told from it alone.
struct Request {
  explicit Request(Call of);

  Call call;
  std::vector<Handle> handles;  // Those that it names and that are not empty.
  std::optional<Seat> seat;

  bool operator==(const Request&) const = default;
};

enum class Phase {
  kBegun,    // Its next step is its admission.
  kWaiting,  // Admitted.
  kEnded,    // Its outcome is settled, and the caller has yet to see it.
};

// A call that has begun and has not completed.
struct CallState {
  int thread = 0;
  Shared<Request> request;
  Phase phase = Phase::kBegun;
  Rule rule = Rule::kCompletesOnce;  // Why it waits, or why it ended as it did.
  bool cancelled = false;
  ValueName awaited;
  Shared<Outcome> outcome;     // Once it has ended. Before that, what a successful run will give.
  bool code_is_named = false;  // As in Failure.
  // What a backend may still hold on to until the call completes (buffer.6, variable.6).
  std::set<BufferName> touched;
  std::vector<Claim> claims;

  bool operator==(const CallState&) const = default;
};

// Objects that can have only one handle go by that handle.
struct State {
  std::map<CallId, CallState> calls;

  std::map<Handle, Channel> channels;

  std::map<Handle, BufferName> buffer_handles;
  std::map<BufferName, Buffer> buffers;
  std::map<ValueName, Value> values;
  std::map<CallId, Work> work;  // By the call that started it.

  std::map<Handle, VariableName> variable_handles;
  std::map<VariableName, BufferName> variables;
  std::vector<VariableName> creation_order;  // variable.3
  std::map<Handle, LockSet> locks;           // By the Origin of the Lock or Execute.

  std::map<Handle, Permuter> permuters;
  std::map<CallId, WaitingRank> waiting_ranks;

  std::map<Handle, std::shared_ptr<const hlo::Module>> executables;
  std::map<CallId, Launch> launches;

  // These set a call's phase.
  void Wait(CallId id, Rule rule);
  void Succeed(CallId id, Rule rule, Outcome outcome = {});
  void Fail(CallId id, Failure failure);

  std::optional<CallId> WaitingAt(const Seat& seat) const;

  bool operator==(const State&) const = default;
};

}  // namespace lockstep::reference
