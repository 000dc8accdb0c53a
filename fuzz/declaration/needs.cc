#include "lockstep/fuzz/declaration/needs.h"

#include <algorithm>
#include <optional>
#include <variant>

#include "absl/strings/str_cat.h"
#include "lockstep/reference/interpreter/interpreter.h"
#include "lockstep/spec/hlo/support.h"
#include "lockstep/spec/limits.h"

namespace lockstep::fuzz {
namespace {

using enum BackendFeature;

void NeedIf(bool condition, BackendFeature feature, Capabilities& needs) {
  if (condition) needs.features.insert(feature);
}

void NeedDevices(int64_t count, Capabilities& needs) {
  needs.devices = static_cast<int>(std::clamp<int64_t>(count, needs.devices, kMaxDevices));
}

void AddTypes(const Shape& shape, Capabilities& needs) {
  if (!shape.IsTuple()) needs.element_types.insert(shape.element_type());
  for (const Shape& element : shape.elements) AddTypes(element, needs);
}

template <typename Other>
void AddDetails(const Other& call, Capabilities& needs) {
  if constexpr (requires { call.wait; }) NeedIf(!call.wait, kTries, needs);
}

void AddDetails(const call::NewChannel& call, Capabilities& needs) {
  NeedIf(call.type == ChannelType::kDeviceToHost || call.type == ChannelType::kHostToDevice,
         kHostChannels, needs);
}

void AddDetails(const call::Allocate& call, Capabilities& needs) {
  needs.element_types.insert(call.type.element_type);
}

void AddDetails(const call::Write& call, Capabilities& needs) {
  needs.element_types.insert(call.value.type.element_type);
}

void AddDetails(const call::NewPermutation& call, Capabilities& needs) {
  NeedDevices(std::ssize(call.devices), needs);
  for (const int device : call.devices) NeedDevices(int64_t{device} + 1, needs);
}

void AddDetails(const call::NewPairs& call, Capabilities& needs) { NeedDevices(call.ranks, needs); }

// The arguments of its runs are not known yet, so zeros stand in for them.
void AddDetails(const call::Compile& call, Capabilities& needs) {
  if (call.module == nullptr) return;
  AddNeeds(*call.module, needs);
  if (!hlo::CheckSupported(*call.module).ok()) return;
  std::vector<Literal> zeros;
  for (const ArrayType& type : call.module->InputTypes()) zeros.push_back(Literal::Zeros(type));
  constexpr int64_t kLoopSteps = 1 << 12;
  AddNeedsOfRun(*call.module, DeviceValues(call.module->Devices(), zeros),
                {.max_loop_steps = kLoopSteps}, needs);
}

void AddDetails(const call::Execute& call, Capabilities& needs) {
  NeedIf(!call.synchronous, kAsyncExecute, needs);
  if (call.cancelled) needs.calls.insert(call::Cancel::kName);
  for (const std::vector<call::Argument>& device : call.arguments) {
    for (const call::Argument& argument : device) {
      NeedIf(argument.kind == call::Argument::Kind::kDonatedBuffer, kDonation, needs);
      if (argument.kind == call::Argument::Kind::kVariable) {
        needs.calls.insert(call::NewVariable::kName);
      }
    }
  }
}

bool HasOpcode(const hlo::Module& module, bool (*wanted)(hlo::Opcode)) {
  return std::ranges::any_of(module.computations, [&](const hlo::Computation& computation) {
    return std::ranges::any_of(computation.instructions, wanted, &hlo::Instruction::opcode);
  });
}

template <typename Set, typename NameOf>
void ListMissing(const char* noun, const Set& needed, const Set& declared, NameOf name_of,
                 std::vector<std::string>& lacking) {
  for (const auto& member : needed) {
    if (!declared.contains(member)) lacking.push_back(absl::StrCat(noun, " ", name_of(member)));
  }
}

}  // namespace

void AddNeeds(const Call& call, Capabilities& needs) {
  needs.calls.emplace(Name(call));
  std::visit([&](const auto& kind) { AddDetails(kind, needs); }, call);
}

void AddNeeds(const hlo::Module& module, Capabilities& needs) {
  NeedDevices(module.Devices(), needs);
  NeedIf(module.Replicas() > 1, kReplicas, needs);
  NeedIf(module.Partitions() > 1, kPartitions, needs);
  NeedIf(!module.aliases.empty() || !module.donors.empty(), kDonation, needs);
  for (const hlo::Computation& computation : module.computations) {
    for (const hlo::Instruction& instruction : computation.instructions) {
      needs.opcodes.insert(instruction.opcode);
      AddTypes(instruction.shape, needs);
      NeedIf(instruction.is_host_transfer, kHostTransfers, needs);
    }
  }
}

void AddNeedsOfRun(const hlo::Module& module, const DeviceValues& inputs, RunOptions options,
                   Capabilities& needs) {
  const auto is_transfer = [](hlo::Opcode opcode) {
    return opcode >= hlo::Opcode::kAllGather && opcode <= hlo::Opcode::kSendDone;
  };
  if (!HasOpcode(module, is_transfer)) return;
  const auto ending_at = [&](int64_t capacity) -> std::optional<Finding> {
    options.send_capacity = capacity;
    const absl::StatusOr<RunResult> result = reference::Interpret(module, inputs, options);
    return result.ok() ? result->finding : std::nullopt;
  };
  const std::optional<Finding> ending = ending_at(options.send_capacity);
  NeedIf(ending && ending->rule != Rule::kHostTransfer, kDeadlockDetection, needs);
  if (!HasOpcode(module, [](hlo::Opcode opcode) { return opcode == hlo::Opcode::kSend; })) return;
  // A backend that ignores the capacity may buffer nothing, or everything.
  NeedIf(ending_at(0) != ending_at(kMaxChannelCapacity), kBufferedSends, needs);
}

void AddNeeds(const Capabilities& more, Capabilities& needs) {
  needs.calls.insert(more.calls.begin(), more.calls.end());
  needs.features.insert(more.features.begin(), more.features.end());
  needs.opcodes.insert(more.opcodes.begin(), more.opcodes.end());
  needs.element_types.insert(more.element_types.begin(), more.element_types.end());
  NeedDevices(more.devices, needs);
}

std::vector<std::string> Lacking(const Capabilities& needs, const Capabilities& declared) {
  std::vector<std::string> lacking;
  const auto name = [](auto member) { return Name(member); };
  ListMissing("call", needs.calls, declared.calls, std::identity(), lacking);
  ListMissing("feature", needs.features, declared.features, name, lacking);
  ListMissing("opcode", needs.opcodes, declared.opcodes, name, lacking);
  ListMissing("type", needs.element_types, declared.element_types, name, lacking);
  if (needs.devices > declared.devices) lacking.push_back(absl::StrCat(needs.devices, " devices"));
  return lacking;
}

bool Supports(const Capabilities& declared, const Call& call) {
  if (!declared.calls.contains(std::string_view(Name(call)))) return false;
  Capabilities needs;
  AddNeeds(call, needs);
  return Lacking(needs, declared).empty();
}

}  // namespace lockstep::fuzz
