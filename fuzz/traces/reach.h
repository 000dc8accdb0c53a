// Keeping generated traces within what a backend declares.
#pragma once

#include <optional>

#include "lockstep/fuzz/declaration/capabilities.h"
#include "lockstep/fuzz/traces/trace_generator.h"

namespace lockstep::fuzz {

// A supported call that names nothing and so is always in order, if there is one.
std::optional<Call> HarmlessCall(const Capabilities& within);

// Without what is out of reach. If that leaves no component, it has all that are within reach.
TraceFeatures Narrowed(TraceFeatures features, const Capabilities& within);

// The nearest call that needs none of the features that are lacking. It may still be unsupported.
Call Fitted(Call call, const Capabilities& within);

}  // namespace lockstep::fuzz
