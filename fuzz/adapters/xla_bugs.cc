#include "lockstep/fuzz/adapters/xla_bugs.h"

#include <algorithm>
#include <array>
#include <optional>
#include <span>
#include <string_view>
#include <utility>

#include "absl/strings/str_cat.h"
#include "lockstep/fuzz/adapters/appender.h"
#include "lockstep/spec/hlo/transfers.h"

namespace lockstep::fuzz {
namespace {

using hlo::Instruction;
using hlo::Opcode;

// A computation while it is written anew.
class Detour : public Appender {
 public:
  Detour(const hlo::Module& module, hlo::Computation& computation)
      : Appender(computation), module(module), is_entry_(&computation == &module.Entry()) {}

  // Whether XLA may come to know the value while it compiles.
  bool MayBeConstant(int value) {
    while (std::ssize(varies_) <= value) {
      const Instruction& next = (*this)[static_cast<int>(varies_.size())];
      const auto varies = [&](int operand) { return varies_[operand]; };
      const bool is_input =
          (is_entry_ && next.opcode == Opcode::kParameter) || next.opcode == Opcode::kOptBarrier;
      const bool is_of_one_value =
          next.operands.size() == 2 && next.operands[0] == next.operands[1];  // Such as x - x.
      varies_.push_back(
          next.shape.array.ElementCount() > 0 &&
          (is_input || (!next.operands.empty() && next.callees.empty() && !is_of_one_value &&
                        std::ranges::all_of(next.operands, varies))));
    }
    return !varies_[value];
  }

  // Whether XLA may find that the value is that of such an instruction, or a rearrangement of it.
  bool MayComeFrom(int value, std::initializer_list<Opcode> opcodes) const {
    const Instruction& source = (*this)[value];
    if (std::ranges::count(opcodes, source.opcode) > 0) return true;
    switch (source.opcode) {
      case Opcode::kParameter:
        return !is_entry_;
      case Opcode::kCall:
      case Opcode::kConditional:
      case Opcode::kGetTupleElement:
      case Opcode::kWhile:
        return true;
      case Opcode::kOptBarrier:
        return false;
      default:
        return !source.operands.empty() && MayComeFrom(source.operands[0], opcodes) &&
               !hlo::IsBinary(source.opcode);
    }
  }

  bool DependsOn(int value, int source) const {
    std::vector<bool> is_needed(value + 1);
    is_needed[value] = true;
    for (int user = value; user > source; --user) {
      if (!is_needed[user]) continue;
      for (int operand : (*this)[user].operands) is_needed[operand] = true;
    }
    return source <= value && is_needed[source];
  }

  int BehindBarriers(Instruction instruction) {
    for (int& operand : instruction.operands) operand = Barrier(operand);
    return Add(std::move(instruction));
  }

  int Split(const Instruction& collective) {
    return OperandByOperand(collective, [&](Instruction one) { return Add(std::move(one)); });
  }

  // The same elements in a buffer of their own. Different salts keep XLA from merging two.
  int FreshCopy(int value, int64_t salt) {
    const ArrayType type = (*this)[value].shape.array;
    const int64_t count = type.ElementCount();
    const int flat = Change(Opcode::kReshape, {type.element_type, {count}}, value);
    const int padded = Add({.opcode = Opcode::kPad,
                            .shape = Shape::Array(type.element_type, {salt + 1 + count}),
                            .operands = {flat, Zeros({type.element_type, {}})},
                            .padding = {{.low = salt + 1}}});
    const int sliced = Add({.opcode = Opcode::kSlice,
                            .shape = Shape::Array(type.element_type, {count}),
                            .operands = {Barrier(padded)},
                            .slice = {{salt + 1, salt + 1 + count}}});
    return Change(Opcode::kReshape, type, sliced);
  }

  const hlo::Module& module;
  bool is_in_reducer = false;

 private:
  const bool is_entry_;
  std::vector<bool> varies_;
};

// Each function gives the value that stands for the instruction, if that could meet its bug.
using Replacement = std::optional<int>;
constexpr int kNoWayRound = -1;

Replacement VariadicAllGather(Detour& out, const Instruction& gather) {
  if (!gather.shape.IsTuple()) return {};
  return out.Split(gather);
}

Replacement VariadicAllReduce(Detour& out, const Instruction& reduce) {
  if (!reduce.shape.IsTuple() || !reduce.channel_id) return {};
  return out.Split(reduce);
}

Replacement CustomBf16Collective(Detour& out, const Instruction& collective) {
  if (collective.shape.Leaves()[0].element_type != ElementType::kBF16 ||
      std::string_view(hlo::ReductionKind(out.module, collective)) != "custom") {
    return {};
  }
  return kNoWayRound;
}

Replacement OneTupleAllToAll(Detour& out, const Instruction& exchange) {
  if (exchange.shape.elements.size() != 1) return {};
  return out.Tuple(exchange.operands);
}

Replacement TransposedAllToAll(Detour& out, const Instruction& exchange) {
  if (!exchange.shape.IsTuple() || exchange.shape.elements[0].array.Rank() < 2) return {};
  Instruction plain = exchange;
  for (int& operand : plain.operands) {
    if (!out.MayComeFrom(operand, {Opcode::kTranspose})) continue;
    const ArrayType type = out[operand].shape.array;
    operand = out.Change(Opcode::kReshape, {type.element_type, {type.ElementCount()}}, operand);
    operand = out.Change(Opcode::kReshape, type, out.Barrier(operand));
  }
  if (plain.operands == exchange.operands) return {};
  return out.Add(std::move(plain));
}

Replacement BitcastConvertChain(Detour& out, const Instruction& convert) {
  if (!out.MayComeFrom(convert.operands[0], {Opcode::kBitcastConvert})) return {};
  return out.BehindBarriers(convert);
}

Replacement FoldedIntegers(Detour& out, const Instruction& instruction) {
  const auto may_be_constant = [&](int operand) { return out.MayBeConstant(operand); };
  if (IsFloat(instruction.shape.element_type()) ||
      !std::ranges::all_of(instruction.operands, may_be_constant)) {
    return {};
  }
  return out.BehindBarriers(instruction);
}

Replacement FoldedIndex(Detour& out, const Instruction& original) {
  Instruction hidden = original;
  for (int& index : std::span(hidden.operands).subspan(1)) {
    if (out[index].shape.element_type() == ElementType::kU64 && out.MayBeConstant(index)) {
      index = out.Barrier(index);
    }
  }
  if (hidden.operands == original.operands) return {};
  return out.Add(std::move(hidden));
}

Replacement UseOfSquare(Detour& out, const Instruction& user) {
  if (!IsSigned(user.shape.element_type()) ||
      (user.opcode != Opcode::kAbs && !out.MayBeConstant(user.operands[1])) ||
      !out.MayComeFrom(user.operands[0], {Opcode::kMultiply, Opcode::kAbs})) {
    return {};
  }
  return out.BehindBarriers(user);
}

Replacement UpdateFromOwnOperand(Detour& out, const Instruction& update) {
  int source = update.operands[0];
  while (out[source].opcode == Opcode::kReshape) source = out[source].operands[0];
  if (!out.DependsOn(update.operands[1], source)) return {};
  Instruction apart = update;
  apart.operands[0] = out.FreshCopy(update.operands[0], 0);
  return out.Add(std::move(apart));
}

// The callee has been through this already, so it has no such call.
Replacement CallInReducer(Detour& out, const Instruction& call) {
  if (!out.is_in_reducer) return {};
  const hlo::Computation& callee = out.module.computations[call.callees[0]];
  std::vector<int> values;
  for (Instruction instruction : callee.instructions) {
    for (int& operand : instruction.operands) operand = values[operand];
    const bool is_parameter = instruction.opcode == Opcode::kParameter;
    values.push_back(is_parameter ? call.operands[instruction.index] : out.Add(instruction));
  }
  return values[callee.root];
}

Replacement SliceOfSlice(Detour& out, const Instruction& slice) {
  if (!out.MayComeFrom(slice.operands[0], {Opcode::kDynamicSlice, Opcode::kGather})) return {};
  return out.BehindBarriers(slice);
}

Replacement SliceAtUnsignedConstant(Detour& out, const Instruction& slice) {
  const auto is_unsigned_constant = [&](int index) {
    return IsUnsigned(out[index].shape.element_type()) && out.MayBeConstant(index);
  };
  if (slice.shape.array.ElementCount() != 1 ||
      std::ranges::none_of(std::span(slice.operands).subspan(1), is_unsigned_constant)) {
    return {};
  }
  // Clamped here, the starts are small enough to read as signed.
  Instruction clamped = slice;
  for (size_t axis = 1; axis < slice.operands.size(); ++axis) {
    const ArrayType wide = {ElementType::kU64, {}};
    const uint64_t last = out[slice.operands[0]].shape.dimensions()[axis - 1] - 1;
    const int start = out.Change(Opcode::kConvert, wide, slice.operands[axis]);
    clamped.operands[axis] =
        out.Add({.opcode = Opcode::kMinimum,
                 .shape = {.array = wide},
                 .operands = {start, out.Constant(Literal::Of<uint64_t>(wide, {last}))}});
  }
  if (const Replacement apart = SliceOfSlice(out, clamped)) return apart;
  return out.Add(std::move(clamped));
}

Replacement CroppingWindow(Detour& out, const Instruction& reduce) {
  const auto crops = [](const hlo::WindowDimension& side) {
    return side.padding_low < 0 || side.padding_high < 0;
  };
  const auto is_one = [](const hlo::WindowDimension& side) { return side.size == 1; };
  if (!std::ranges::all_of(reduce.window, is_one) || !std::ranges::any_of(reduce.window, crops)) {
    return {};
  }
  Instruction uncropped = reduce;
  const size_t count = reduce.operands.size() / 2;
  for (size_t i = 0; i < count; ++i) {
    Instruction pad = {.opcode = Opcode::kPad,
                       .shape = out[reduce.operands[i]].shape,
                       .operands = {reduce.operands[i], reduce.operands[count + i]}};
    for (size_t axis = 0; axis < reduce.window.size(); ++axis) {
      const hlo::WindowDimension& side = reduce.window[axis];
      pad.padding.push_back({side.padding_low, side.padding_high, side.base_dilation - 1});
      int64_t& extent = pad.shape.array.dimensions[axis];
      extent += std::max<int64_t>(extent - 1, 0) * (side.base_dilation - 1) + side.padding_low +
                side.padding_high;
      if (extent < 0) return kNoWayRound;
      uncropped.window[axis] = {.stride = side.stride};
    }
    uncropped.operands[i] = out.Barrier(out.Add(std::move(pad)));
  }
  return out.Add(std::move(uncropped));
}

// Gives the operands a first dimension of size 1, and indexes that.
Replacement ScatterWithoutIndices(Detour& out, const Instruction& original) {
  Instruction scatter = original;
  hlo::IndexingDimensions& indexing = scatter.indexing.value();
  if (!indexing.index_map.empty()) return {};
  for (int64_t& axis : indexing.collapsed) ++axis;
  for (int64_t& axis : indexing.operand_batching) ++axis;
  indexing.collapsed.insert(indexing.collapsed.begin(), 0);
  indexing.index_map = {0};

  const std::vector<ArrayType> types = original.shape.Leaves();
  ArrayType indices = out[scatter.operands[types.size()]].shape.array;
  indices.dimensions[indexing.index_vector_dimension] = 1;
  scatter.operands[types.size()] = out.Barrier(out.Zeros(indices));
  for (int i = 0; i < types.size(); ++i) {
    ArrayType& type = (scatter.shape.IsTuple() ? scatter.shape.elements[i] : scatter.shape).array;
    type.dimensions.insert(type.dimensions.begin(), 1);
    scatter.operands[i] = out.FreshCopy(out.Change(Opcode::kReshape, type, scatter.operands[i]), i);
  }
  std::vector<int> results = out.Leaves(out.Add(std::move(scatter)));
  for (int i = 0; i < types.size(); ++i) {
    results[i] = out.Change(Opcode::kReshape, types[i], results[i]);
  }
  return original.shape.IsTuple() ? out.Tuple(results) : results[0];
}

Replacement ScatterIntoOneBufferTwice(Detour& out, const Instruction& original) {
  const std::vector<ArrayType> types = original.shape.Leaves();
  Instruction scatter = original;
  for (int i = 1; i < types.size(); ++i) {
    if (std::count(types.begin(), types.begin() + i, types[i]) == 0) continue;
    scatter.operands[i] = out.FreshCopy(scatter.operands[i], i);
  }
  if (scatter.operands == original.operands) return {};
  return out.Add(std::move(scatter));
}

struct XlaBug {
  const char* name;  // That of its case in the known failures.
  std::vector<Opcode> opcodes;
  Replacement (*avoid)(Detour&, const Instruction&);
};

const std::vector<XlaBug>& XlaBugs() {
  using enum Opcode;
  static const std::vector<XlaBug> bugs = {
      {"all-gather-variadic", {kAllGather}, VariadicAllGather},
      {"all-reduce-bf16-custom", {kAllReduce, kReduceScatter}, CustomBf16Collective},
      {"all-reduce-variadic", {kAllReduce}, VariadicAllReduce},
      {"all-to-all-one-tuple", {kAllToAll}, OneTupleAllToAll},
      {"all-to-all-transposed", {kAllToAll}, TransposedAllToAll},
      {"bitcast-convert-chain", {kBitcastConvert}, BitcastConvertChain},
      {"call-in-reducer", {kCall}, CallInReducer},
      {"dynamic-slice-unsigned", {kDynamicSlice}, SliceAtUnsignedConstant},
      {"dynamic-slice-chain", {kDynamicSlice, kGather}, SliceOfSlice},
      {"dynamic-update-overlap", {kDynamicUpdateSlice}, UpdateFromOwnOperand},
      {"folded-convolution", {kConvolution}, FoldedIntegers},
      {"folded-division", {kDivide, kRemainder}, FoldedIntegers},
      {"folded-index", {kDynamicUpdateSlice, kGather}, FoldedIndex},
      {"folded-leading-zeros", {kCountLeadingZeros}, FoldedIntegers},
      {"reduce-window-cropping", {kReduceWindow}, CroppingWindow},
      {"scatter-no-indices", {kScatter}, ScatterWithoutIndices},
      {"scatter-same-operand", {kScatter}, ScatterIntoOneBufferTwice},
      {"signed-square", {kAbs, kDivide, kRemainder}, UseOfSquare},
  };
  return bugs;
}

// Reducers and comparators, and all that they call.
std::vector<bool> Reducers(const hlo::Module& module) {
  std::vector<bool> reducers(module.computations.size());
  for (int i = module.entry; i >= 0; --i) {
    for (const Instruction& caller : module.computations[i].instructions) {
      const bool is_control = caller.opcode == Opcode::kCall || caller.opcode == Opcode::kWhile ||
                              caller.opcode == Opcode::kConditional;
      for (int callee : caller.callees)
        reducers[callee] = reducers[callee] || reducers[i] || !is_control;
    }
  }
  return reducers;
}

absl::StatusOr<int> AddAvoiding(Detour& out, const Instruction& instruction,
                                std::vector<bool>& avoided) {
  for (size_t i = 0; i < XlaBugs().size(); ++i) {
    const XlaBug& bug = XlaBugs()[i];
    if (std::ranges::count(bug.opcodes, instruction.opcode) == 0) continue;
    const Replacement replacement = bug.avoid(out, instruction);
    if (!replacement) continue;
    avoided[i] = true;
    if (*replacement != kNoWayRound) return *replacement;
    return absl::UnimplementedError(absl::StrCat("left out for XLA's known bug ", bug.name));
  }
  return out.Add(instruction);
}

}  // namespace

std::vector<std::string> AvoidedXlaBugs() {
  std::vector<std::string> names;
  names.reserve(XlaBugs().size());
  for (const XlaBug& bug : XlaBugs()) names.emplace_back(bug.name);
  return names;
}

absl::StatusOr<hlo::Module> AvoidXlaBugs(hlo::Module module, std::vector<bool>& avoided) {
  avoided.resize(XlaBugs().size());
  const std::vector<bool> reducers = Reducers(module);
  for (size_t i = 0; i < module.computations.size(); ++i) {
    hlo::Computation& computation = module.computations[i];
    std::vector<Instruction> originals = std::exchange(computation.instructions, {});
    Detour out(module, computation);
    out.is_in_reducer = reducers[i];
    std::vector<int> values;
    for (Instruction& instruction : originals) {
      for (int& operand : instruction.operands) operand = values[operand];
      LOCKSTEP_ASSIGN_OR_RETURN(values.emplace_back(), AddAvoiding(out, instruction, avoided));
    }
    computation.root = values[computation.root];
  }
  return module;
}

}  // namespace lockstep::fuzz
