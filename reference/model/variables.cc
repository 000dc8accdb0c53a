#include "lockstep/reference/model/variables.h"

#include <algorithm>
#include <map>
#include <span>

#include "lockstep/reference/model/turn.h"

namespace lockstep::reference {
namespace {

// variable.2
bool Conflicts(const Claim& claim, std::span<const Claim> others) {
  return claim.variable && std::ranges::any_of(others, [&](const Claim& other) {
           return other.variable == claim.variable && !(other.read_only && claim.read_only);
         });
}

bool IsHeldAgainst(const State& state, const Claim& claim) {
  return std::ranges::any_of(state.locks, [&](const auto& entry) {
    return Conflicts(claim, std::span(entry.second.in_order).first(entry.second.taken));
  });
}

bool WriterWaits(const State& state, VariableName variable) {
  return std::ranges::any_of(state.locks, [&](const auto& entry) {
    const LockSet& set = entry.second;
    return !set.whole() && set.in_order[set.taken] == Claim{variable, /*read_only=*/false};
  });
}

// variable.6: whether another call in progress locks or unlocks the variable in a conflicting mode.
bool IsContested(const State& state, const Claim& claim, CallId asker) {
  return std::ranges::any_of(state.calls, [&](const auto& entry) {
    const CallState& other = entry.second;
    if (entry.first == asker) return false;
    return other.phase == Phase::kBegun ? Conflicts(claim, ClaimsOf(state, other.request->call))
                                        : Conflicts(claim, other.claims);
  });
}

void Grant(State& next, CallId id, Rule rule) {
  next.locks.at(Origin(id)).has_handle = true;
  next.Succeed(id, rule, {.handles = {Origin(id)}});
}

// variable.6
void TryLock(Turn& turn, LockSet set) {
  const Failure unavailable = Failure::Named(Rule::kTryLock);
  for (const Claim& claim : set.in_order) {
    if (IsHeldAgainst(turn.state(), claim)) return turn.Refuse(unavailable);
    if (IsContested(turn.state(), claim, turn.id())) turn.MayRefuse(unavailable);
  }
  State& next = turn.Must();
  set.taken = std::ssize(set.in_order);
  next.locks[Origin(turn.id())] = std::move(set);
  Grant(next, turn.id(), Rule::kTryLock);
}

const LockSet* ResolveLock(Turn& turn, Handle handle) {
  const LockSet* set = Find(turn.state().locks, handle);
  if (set != nullptr && set->has_handle) return set;
  turn.Refuse(Rule::kVariableLifetime);  // variable.1
  return nullptr;
}

void GiveVariable(State& next, CallId id, VariableName variable) {
  next.variable_handles[Origin(id)] = variable;
  next.Succeed(id, Rule::kVariableLifetime, {.handles = {Origin(id)}});
}

}  // namespace

VariableName ResolveVariable(Turn& turn, Handle handle) {
  if (const VariableName* variable = Find(turn.state().variable_handles, handle)) return *variable;
  turn.Refuse(Rule::kVariableLifetime);  // variable.1
  return {};
}

LockSet MakeLockSet(Turn& turn, std::vector<Claim> entries) {
  std::map<VariableName, Claim> by_variable;
  for (const Claim& claim : entries) {
    if (claim.variable && !by_variable.emplace(claim.variable, claim).second) {
      turn.Refuse(Rule::kRepeatedVariable);  // variable.5
    }
  }
  LockSet set{.entries = std::move(entries)};
  for (const VariableName variable : turn.state().creation_order) {  // variable.3
    if (const Claim* claim = Find(by_variable, variable)) set.in_order.push_back(*claim);
  }
  return set;
}

State* TakeNextLock(Turn& turn) {
  const LockSet& set = turn.state().locks.at(Origin(turn.id()));
  const Claim& claim = set.in_order[set.taken];  // variable.3
  if (IsHeldAgainst(turn.state(), claim)) return nullptr;
  // variable.2: a reader may pass a waiting writer, or give way to it.
  const bool may_give_way = claim.read_only && WriterWaits(turn.state(), claim.variable);
  State& next = turn.Add(StepKind::kTakeLock, /*obligatory=*/!may_give_way);
  ++next.locks.at(Origin(turn.id())).taken;
  return &next;
}

std::vector<Claim> ClaimsOf(const State& state, const Call& call) {
  std::vector<Claim> claims;
  const auto add = [&](Handle handle, bool read_only) {
    if (const VariableName* variable = Find(state.variable_handles, handle)) {
      claims.push_back({*variable, read_only});
    }
  };
  if (const auto* lock = std::get_if<call::Lock>(&call)) {
    for (const call::LockEntry& entry : lock->entries) add(entry.variable, entry.read_only);
  } else if (const auto* execute = std::get_if<call::Execute>(&call)) {
    for (const auto& device : execute->arguments) {
      for (const call::Argument& argument : device) add(argument.handle, argument.update < 0);
    }
  } else if (const auto* unlock = std::get_if<call::Unlock>(&call)) {
    if (const LockSet* set = Find(state.locks, unlock->lock)) claims = set->in_order;
  }
  return claims;
}

void Admit(Turn& turn, const call::NewVariable& call) {
  const BufferName buffer = call.value ? ResolveBuffer(turn, call.value) : BufferName{};
  if (turn.refused()) return;
  State& next = turn.Must();
  next.variables[Origin(turn.id())] = buffer;
  next.creation_order.push_back(Origin(turn.id()));
  GiveVariable(next, turn.id(), Origin(turn.id()));
}

void Admit(Turn& turn, const call::RetainVariable& call) {
  if (const VariableName variable = ResolveVariable(turn, call.variable)) {
    GiveVariable(turn.Must(), turn.id(), variable);
  }
}

void Admit(Turn& turn, const call::ReleaseVariable& call) {
  if (!ResolveVariable(turn, call.variable)) return;
  State& next = turn.Must();
  next.variable_handles.erase(call.variable);  // variable.1: it goes with its last reference.
  next.Succeed(turn.id(), Rule::kVariableLifetime);
}

void Admit(Turn& turn, const call::Lock& call) {
  std::vector<Claim> entries;
  entries.reserve(call.entries.size());
  for (const auto& [handle, read_only] : call.entries) {
    entries.push_back({handle ? ResolveVariable(turn, handle) : VariableName{}, read_only});
  }
  LockSet set = MakeLockSet(turn, std::move(entries));
  if (turn.refused()) return;
  if (!call.wait) return TryLock(turn, std::move(set));
  State& next = turn.Must();
  next.Wait(turn.id(), Rule::kExclusion);
  const bool empty = set.whole();
  next.locks[Origin(turn.id())] = std::move(set);
  if (empty) Grant(next, turn.id(), Rule::kLockOrder);  // variable.3
}

void Admit(Turn& turn, const call::Unlock& call) {
  if (ResolveLock(turn, call.lock) == nullptr) return;
  State& next = turn.Must();
  next.locks.erase(call.lock);
  next.Succeed(turn.id(), Rule::kVariableLifetime);
}

// variable.7: the handles share the variables' buffers, so buffer.6 keeps those from changing.
void Admit(Turn& turn, const call::Snapshot& call) {
  const LockSet* set = ResolveLock(turn, call.lock);
  if (set == nullptr) return;
  std::vector<BufferName> buffers;
  for (const Claim& entry : set->entries) {
    if (!entry.variable) continue;
    buffers.push_back(turn.state().variables.at(entry.variable));
    if (!buffers.back()) return turn.Refuse(Rule::kSnapshot);
  }
  State& next = turn.Must();
  Outcome outcome;
  for (const BufferName buffer : buffers) {
    outcome.handles.push_back(Origin(turn.id(), outcome.handles.size()));
    next.buffer_handles[outcome.handles.back()] = buffer;
  }
  next.Succeed(turn.id(), Rule::kSnapshot, std::move(outcome));
}

// variable.8
void Admit(Turn& turn, const call::Assign& call) {
  const State& state = turn.state();
  const BufferName buffer = ResolveBuffer(turn, call.value);
  const LockSet* set = ResolveLock(turn, call.lock);
  if (set == nullptr) return;
  if (call.entry < 0 || call.entry >= std::ssize(set->entries)) return turn.Refuse(Rule::kAssign);
  const Claim& entry = set->entries[call.entry];
  if (!entry.variable || entry.read_only) return turn.Refuse(Rule::kAssign);
  if (!buffer) return;
  const Buffer* earlier = Find(state.buffers, state.variables.at(entry.variable));
  if (earlier != nullptr &&
      earlier->type.element_type != state.buffers.at(buffer).type.element_type) {
    return turn.Refuse(Rule::kAssign);
  }
  State& next = turn.Must();
  next.variables.at(entry.variable) = buffer;
  next.Succeed(turn.id(), Rule::kAssign);
}

void Continue(Turn& turn, const call::Lock& /*call*/) {
  if (turn.call().cancelled) {  // variable.9
    State& next = turn.Must(StepKind::kNoticeCancel);
    next.locks.erase(Origin(turn.id()));
    next.Fail(turn.id(), Failure::Named(Rule::kLockCancel));
  }
  State* next = TakeNextLock(turn);
  if (next != nullptr && next->locks.at(Origin(turn.id())).whole()) {
    Grant(*next, turn.id(), Rule::kExclusion);
  }
}

}  // namespace lockstep::reference
