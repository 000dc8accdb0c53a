// Variables and their locks: variable.1 to variable.9.
#pragma once

#include <vector>

#include "lockstep/reference/model/basics.h"

namespace lockstep::reference {

// A variable, and the mode in which it is wanted.
struct Claim {
  VariableName variable;  // None for an empty entry.
  bool read_only = false;

  bool operator==(const Claim&) const = default;
};

// The locks of one Lock or Execute, from its admission on.
struct LockSet {
  std::vector<Claim> entries;   // As the call gave them.
  std::vector<Claim> in_order;  // variable.3: oldest variable first, with no empty entry.
  int taken = 0;                // How many of `in_order` it holds.
  bool has_handle = false;      // Once a Lock has been granted it.

  bool whole() const { return taken == std::ssize(in_order); }
  bool operator==(const LockSet&) const = default;
};

void Admit(Turn& turn, const call::NewVariable& call);
void Admit(Turn& turn, const call::RetainVariable& call);
void Admit(Turn& turn, const call::ReleaseVariable& call);
void Admit(Turn& turn, const call::Lock& call);
void Admit(Turn& turn, const call::Unlock& call);
void Admit(Turn& turn, const call::Snapshot& call);
void Admit(Turn& turn, const call::Assign& call);

void Continue(Turn& turn, const call::Lock& call);

// The variable that a handle refers to. If there is none, refuses the call and gives an empty name.
VariableName ResolveVariable(Turn& turn, Handle handle);
// A set that holds nothing yet. Refuses the call if a variable is repeated.
LockSet MakeLockSet(Turn& turn, std::vector<Claim> entries);
// The state after the call has taken the next lock of its set, or null if it has to wait.
State* TakeNextLock(Turn& turn);
// What a call that has not been admitted is about to lock or unlock.
std::vector<Claim> ClaimsOf(const State& state, const Call& call);

}  // namespace lockstep::reference
