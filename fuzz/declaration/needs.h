// What a call or a program asks of a backend, to be held against what the backend declares.
#pragma once

#include <string>
#include <vector>

#include "lockstep/fuzz/declaration/capabilities.h"
#include "lockstep/spec/run.h"

namespace lockstep::fuzz {

// Each adds to `needs`. Modules are verified, and inputs fit them.
void AddNeeds(const Call& call, Capabilities& needs);
void AddNeeds(const hlo::Module& module, Capabilities& needs);
// Only what depends on how the run ends, which the interpreter finds out.
void AddNeedsOfRun(const hlo::Module& module, const DeviceValues& inputs, RunOptions options,
                   Capabilities& needs);
void AddNeeds(const Capabilities& more, Capabilities& needs);

// Such as "call cancel", "feature threads", "opcode dot", "type f64" and "4 devices".
std::vector<std::string> Lacking(const Capabilities& needs, const Capabilities& declared);

bool Supports(const Capabilities& declared, const Call& call);

}  // namespace lockstep::fuzz
