// Execution: execute.1 to execute.8. The interpreter says what a run computes.
#pragma once

#include <memory>
#include <vector>

#include "lockstep/reference/model/basics.h"
#include "lockstep/reference/model/values.h"

namespace lockstep::reference {

// An Execute between its admission and its launch.
struct Launch {
  struct Input {
    call::Argument::Kind kind;
    Handle object;  // A BufferName or a VariableName.
    bool donated;   // A donated buffer, or a variable that is updated.
    bool must_alias;

    bool operator==(const Input&) const = default;
  };

  std::shared_ptr<const hlo::Module> module;
  std::vector<Input> inputs;  // Device by device.

  bool operator==(const Launch&) const = default;
};

void Admit(Turn& turn, const call::Compile& call);
void Admit(Turn& turn, const call::ReleaseExecutable& call);
void Admit(Turn& turn, const call::Execute& call);

void Continue(Turn& turn, const call::Execute& call);

// `held_up` is as HeldUpWork says.
void EndRun(Turn& turn, const Work& run, bool held_up);

}  // namespace lockstep::reference
