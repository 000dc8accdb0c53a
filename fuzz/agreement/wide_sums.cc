#include "lockstep/fuzz/agreement/wide_sums.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "lockstep/reference/interpreter/interpreter.h"
#include "lockstep/spec/hlo/verifier.h"
#include "lockstep/spec/scalar.h"

namespace lockstep::fuzz {
namespace {

bool IsNarrowFloat(const ArrayType& type) {
  return IsFloat(type.element_type) && type.element_type != ElementType::kF64;
}

Shape InF64(Shape shape) {
  if (IsNarrowFloat(shape.array)) shape.array.element_type = ElementType::kF64;
  for (Shape& element : shape.elements) element = InF64(std::move(element));
  return shape;
}

bool FoldsNarrowFloats(const hlo::Instruction& instruction) {
  using enum hlo::Opcode;
  constexpr hlo::Opcode kFolds[] = {kAllReduce, kReduce, kReduceScatter, kReduceWindow, kScatter};
  return std::ranges::count(kFolds, instruction.opcode) > 0 &&
         std::ranges::any_of(instruction.shape.Leaves(), IsNarrowFloat);
}

// A reducer, or what one calls, with all its floats in f64.
hlo::Computation WideTwin(hlo::Computation computation) {
  for (hlo::Instruction& instruction : computation.instructions) {
    instruction.shape = InF64(std::move(instruction.shape));
    for (int& callee : instruction.callees) callee = 2 * callee + 1;
    for (Literal& literal : instruction.literals) {
      if (!IsNarrowFloat(literal.type)) continue;
      Literal wide = Literal::Zeros({ElementType::kF64, literal.type.dimensions});
      for (int64_t i = 0; i < literal.type.ElementCount(); ++i) {
        wide.SetBits(
            i, scalar::Convert(literal.type.element_type, ElementType::kF64, literal.Bits(i)));
      }
      literal = std::move(wide);
    }
  }
  return computation;
}

hlo::Computation WithWideFolds(hlo::Computation computation) {
  std::vector<hlo::Instruction> originals = std::exchange(computation.instructions, {});
  const auto add = [&](hlo::Instruction instruction) {
    computation.instructions.push_back(std::move(instruction));
    return static_cast<int>(computation.instructions.size()) - 1;
  };
  const auto convert = [&](int value, const Shape& shape) {
    if (computation.instructions[value].shape == shape) return value;
    return add({.opcode = hlo::Opcode::kConvert, .shape = shape, .operands = {value}});
  };
  std::vector<int> values;
  for (hlo::Instruction& instruction : originals) {
    const bool folds = FoldsNarrowFloats(instruction);
    instruction.control_predecessors.clear();
    for (int& callee : instruction.callees) callee = 2 * callee + (folds ? 1 : 0);
    for (int& operand : instruction.operands) {
      operand = values[operand];
      if (folds) operand = convert(operand, InF64(computation.instructions[operand].shape));
    }
    const Shape shape = instruction.shape;
    if (folds) instruction.shape = InF64(shape);
    int value = add(std::move(instruction));
    if (folds && shape.IsTuple()) {
      std::vector<int> parts;
      parts.reserve(shape.elements.size());
      for (const Shape& part : shape.elements) {
        parts.push_back(convert(add({.opcode = hlo::Opcode::kGetTupleElement,
                                     .shape = InF64(part),
                                     .operands = {value},
                                     .index = std::ssize(parts)}),
                                part));
      }
      value = add({.opcode = hlo::Opcode::kTuple, .shape = shape, .operands = std::move(parts)});
    }
    values.push_back(convert(value, shape));
  }
  computation.root = values[computation.root];
  return computation;
}

// Computation n becomes 2n, and 2n + 1 is its twin if a fold needs one.
std::optional<hlo::Module> WidenFolds(const hlo::Module& module) {
  std::vector<bool> needs_twin(module.computations.size());
  for (int i = module.entry; i >= 0; --i) {
    for (const hlo::Instruction& instruction : module.computations[i].instructions) {
      if (!needs_twin[i] && !FoldsNarrowFloats(instruction)) continue;
      for (int callee : instruction.callees) needs_twin[callee] = true;
    }
  }
  if (std::ranges::count(needs_twin, true) == 0) return std::nullopt;
  const hlo::Computation unused = {
      .instructions = {{.opcode = hlo::Opcode::kTuple, .shape = Shape::Tuple({})}}};
  hlo::Module wide = {.entry = 2 * module.entry,
                      .replica_count = module.replica_count,
                      .num_partitions = module.num_partitions};
  for (int i = 0; i <= module.entry; ++i) {
    wide.computations.push_back(WithWideFolds(module.computations[i]));
    wide.computations.push_back(needs_twin[i] ? WideTwin(module.computations[i]) : unused);
  }
  return wide;
}

bool IsBracketed(const Literal& narrow, const Literal& wide, const Literal& array, int64_t position,
                 const Tolerance& tolerance) {
  const uint64_t bits = array.Bits(position);
  if (bits == narrow.Bits(position) || bits == wide.Bits(position)) return true;
  if (!IsFloat(array.type.element_type)) return false;
  const double value = FloatAt(array, position);
  const double one = FloatAt(narrow, position);
  const double other = FloatAt(wide, position);
  return (one <= value && value <= other) || (other <= value && value <= one) ||
         FloatsAgree(one, value, tolerance) || FloatsAgree(other, value, tolerance);
}

}  // namespace

std::optional<DeviceValues> ResultsWithWideSums(const hlo::Module& module,
                                                const DeviceValues& inputs,
                                                const RunOptions& options) {
  const std::optional<hlo::Module> wide = WidenFolds(module);
  // A reducer that looks at the bits of a float has no twin.
  if (!wide || hlo::Verify(*wide)) return std::nullopt;
  absl::StatusOr<RunResult> result = reference::Interpret(*wide, inputs, options);
  if (!result.ok() || result->finding) return std::nullopt;
  return std::move(result->outputs);
}

bool Reconcile(const Bracket& bracket, std::span<const Tolerance> tolerances,
               const DeviceValues& expected, DeviceValues& actual) {
  bool changed = false;
  for (size_t device = 0; device < std::min(expected.size(), actual.size()); ++device) {
    for (size_t leaf = 0; leaf < std::min(expected[device].size(), actual[device].size()); ++leaf) {
      const Literal& narrow = bracket.narrow[device][leaf];
      const Literal& wide = bracket.wide[device][leaf];
      const Literal& wanted = expected[device][leaf];
      Literal& got = actual[device][leaf];
      const Tolerance& tolerance = tolerances[leaf];
      const bool is_exact = tolerance.rtol == 0 && tolerance.atol == 0;
      if ((is_exact && IsFloat(narrow.type.element_type)) || narrow.bytes == wide.bytes ||
          got.type != narrow.type || got.bytes.size() != narrow.bytes.size() ||
          wanted.type != narrow.type || !Compare(wanted, got, tolerance)) {
        continue;
      }
      for (int64_t i = 0; i < narrow.type.ElementCount(); ++i) {
        if (narrow.Bits(i) == wide.Bits(i) || !IsBracketed(narrow, wide, wanted, i, tolerance) ||
            !IsBracketed(narrow, wide, got, i, tolerance)) {
          continue;
        }
        changed |= got.Bits(i) != wanted.Bits(i);
        got.SetBits(i, wanted.Bits(i));
      }
    }
  }
  return changed;
}

}  // namespace lockstep::fuzz
