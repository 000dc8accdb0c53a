#include "lockstep/fuzz/traces/reach.h"

#include <algorithm>
#include <array>
#include <utility>
#include <variant>

#include "lockstep/fuzz/declaration/needs.h"
#include "lockstep/fuzz/traces/trace_programs.h"

namespace lockstep::fuzz {

std::optional<Call> HarmlessCall(const Capabilities& within) {
  static const ArrayType token;
  const std::array<Call, 4> calls = {call::Allocate{token}, call::Allocate{UsualType()},
                                     call::NewChannel{}, call::NewVariable{}};
  for (const Call& call : calls) {
    if (Supports(within, call)) return call;
  }
  return std::nullopt;
}

TraceFeatures Narrowed(TraceFeatures features, const Capabilities& within) {
  const auto has = [&](const char* call) { return within.calls.contains(call); };
  const bool has_buffers = Supports(within, call::Allocate{UsualType()});
  const std::array components = {
      std::pair(&features.channels, has(call::NewChannel::kName)),
      std::pair(&features.buffers, has_buffers),
      std::pair(&features.variables, has(call::NewVariable::kName)),
      std::pair(&features.permutes,
                has_buffers && (has(call::NewPairs::kName) || has(call::NewPermutation::kName))),
      std::pair(&features.executions, has_buffers && has(call::Compile::kName))};
  const bool any_is_left = std::ranges::any_of(
      components, [](const auto& component) { return *component.first && component.second; });
  for (const auto& [wanted, is_within_reach] : components) {
    *wanted = is_within_reach && (*wanted || !any_is_left);
  }
  features.cancels &= has(call::Cancel::kName);
  features.nesting &= within.Has(BackendFeature::kNestedCalls);
  return features;
}

Call Fitted(Call call, const Capabilities& within) {
  using enum BackendFeature;
  std::visit(
      [&](auto& kind) {
        if constexpr (requires { kind.wait; }) kind.wait |= !within.Has(kTries);
      },
      call);
  auto* channel = std::get_if<call::NewChannel>(&call);
  if (channel != nullptr && channel->type != ChannelType::kInvalid && !within.Has(kHostChannels)) {
    channel->type = ChannelType::kDeviceToDevice;
  }
  auto* execute = std::get_if<call::Execute>(&call);
  if (execute == nullptr) return call;
  execute->synchronous |= !within.Has(kAsyncExecute);
  for (std::vector<call::Argument>& device : execute->arguments) {
    for (call::Argument& argument : device) {
      if (argument.kind == call::Argument::Kind::kDonatedBuffer && !within.Has(kDonation)) {
        argument.kind = call::Argument::Kind::kBuffer;
      }
    }
  }
  return call;
}

}  // namespace lockstep::fuzz
