#include "lockstep/reference/deadlock/trip_counts.h"

#include <algorithm>
#include <utility>

#include "lockstep/spec/hlo/attributes.h"

namespace lockstep::reference::deadlock {
namespace {

constexpr size_t kMaxValuesTried = 32;

bool IsCount(const hlo::Instruction* source) {
  if (source == nullptr || source->opcode != hlo::Opcode::kParameter) return false;
  const ElementType type = source->shape.element_type();
  return (IsSigned(type) || IsUnsigned(type)) && IsComputable(type) &&
         source->shape.array.ElementCount() == 1;
}

void AddNeighboursOfConstants(const Script& script, std::set<int64_t>& values) {
  for (const Step& step : script.steps) {
    for (const Leaf& constant : step.constants) {
      const Number* number = constant.number();
      if (number == nullptr || number->value < 0 || number->value >= INT32_MAX) continue;
      const auto value = static_cast<int64_t>(number->value);
      values.insert({std::max<int64_t>(value - 1, 0), value, value + 1});
    }
  }
}

}  // namespace

bool TripCounts::AreOneNumber() const {
  if (parameters.size() != 1) return false;
  const std::string* sharding =
      hlo::FindAttribute((*parameters.begin())->other_attributes, "sharding");
  return sharding == nullptr || sharding->starts_with("{replicated");
}

DeviceValues TripCounts::InputsAt(int64_t value, std::span<const hlo::Module* const> modules,
                                  DeviceValues inputs) const {
  inputs.resize(modules[0]->Devices());
  for (size_t device = 0; device < inputs.size(); ++device) {
    const hlo::Module& module = *modules[device % modules.size()];
    inputs[device].resize(module.InputTypes().size(), {{ElementType::kToken}});
    for (const hlo::Instruction& instruction : module.Entry().instructions) {
      if (!parameters.contains(&instruction)) continue;
      Literal& input = inputs[device][module.InputNumber(static_cast<int>(instruction.index), {})];
      input = Literal::Zeros(instruction.shape.array);
      input.SetBits(0, ToBits(input.type.element_type, value));
    }
  }
  return inputs;
}

bool MayBeTied(const Outline& outline, const Decisions& guessed) {
  std::vector<const Step*> loops;
  for (const auto& [script, step] : guessed) {
    if (step->kind == Step::Kind::kLoop) loops.push_back(step);
  }
  if (loops.size() != 1) return !loops.empty();
  const std::set<const Script*> within =
      ScriptsUnder(outline, [&](const Step& step) { return &step == loops[0]; });
  return std::ranges::any_of(guessed, [&](const auto& decision) {
    return within.contains(decision.first) && decision.second->unknown == loops[0]->unknown;
  });
}

std::optional<TripCounts> FindTripCounts(const Outline& outline, const Decisions& guessed) {
  TripCounts counts = {.values = {0, 1, 2, 3, 100}};
  for (const auto& [script, step] : guessed) {
    if (step->kind != Step::Kind::kLoop) continue;
    if (!IsCount(step->unknown)) return std::nullopt;
    counts.parameters.insert(step->unknown);
    counts.names.insert(step->unknown->name);
  }
  if (counts.parameters.empty()) return std::nullopt;
  std::set<int64_t> values = counts.values;
  for (const Script& script : outline.scripts) AddNeighboursOfConstants(script, values);
  counts.lacks_constants = values.size() > kMaxValuesTried;
  if (!counts.lacks_constants) counts.values = std::move(values);
  return counts;
}

}  // namespace lockstep::reference::deadlock
