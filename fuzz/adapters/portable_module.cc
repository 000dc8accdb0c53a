#include "lockstep/fuzz/adapters/portable_module.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <set>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "lockstep/fuzz/adapters/appender.h"
#include "lockstep/reference/interpreter/peers.h"
#include "lockstep/spec/hlo/id_space.h"

namespace lockstep::fuzz {
namespace {

using hlo::Instruction;
using hlo::Opcode;

// They speak of the compiler that the module came from, and not of its results.
constexpr std::array<std::string_view, 8> kCompilerNotes = {
    "backend_config", "constrain_layout",      "kind",     "metadata",
    "origin",         "parameter_replication", "sharding", "statistics"};

int64_t UnusedChannelId(const hlo::Module& module) {
  std::set<int64_t> used;
  for (const hlo::Computation& computation : module.computations) {
    for (const Instruction& instruction : computation.instructions) {
      used.insert(instruction.channel_id.value_or(0));
    }
  }
  int64_t id = 1;
  while (used.contains(id)) ++id;
  return id;
}

// The same bytes as elements of another type, in whatever dimensions.
int Reinterpreted(Appender& out, int value, ElementType to) {
  ArrayType from = out[value].shape.array;
  if (from.element_type == to) return value;
  if (from.element_type == ElementType::kPred) {
    from.element_type = ElementType::kU8;
    value = out.Change(Opcode::kConvert, from, value);
  }
  const int width = ByteWidth(from.element_type);
  Dimensions dimensions = from.dimensions;
  if (width > ByteWidth(to)) dimensions.push_back(width / ByteWidth(to));
  if (width < ByteWidth(to)) {
    dimensions = {from.ByteSize() / ByteWidth(to)};
    from.dimensions = {dimensions[0], ByteWidth(to) / width};
    value = out.Change(Opcode::kReshape, from, value);
  }
  return out.Change(Opcode::kBitcastConvert, {to, dimensions}, value);
}

int SpelledOutBitcast(Appender& out, int operand, const Shape& from, const Shape& to) {
  if (to.array.ElementCount() == 0) return out.Zeros(to.array);
  const Dimensions from_order = from.MinorToMajor();
  const Dimensions to_order = to.MinorToMajor();
  const int memory = Reinterpreted(
      out, out.Transpose(operand, {from_order.rbegin(), from_order.rend()}), to.element_type());
  ArrayType stored = {to.element_type(), {}};
  std::vector<int64_t> places(to_order.size());
  for (auto axis = to_order.rbegin(); axis != to_order.rend(); ++axis) {
    places[*axis] = stored.Rank();
    stored.dimensions.push_back(to.dimensions()[*axis]);
  }
  return out.Transpose(out.Change(Opcode::kReshape, stored, memory), places);
}

class PortableComputation {
 public:
  PortableComputation(const hlo::Module& module, int computation, int64_t unused_channel_id)
      : module_(module),
        original_(module.computations[computation]),
        is_entry_(computation == module.entry),
        unused_channel_id_(unused_channel_id) {}

  absl::StatusOr<hlo::Computation> Build() && {
    if (is_entry_) AddFlatParameters();
    for (const Instruction& instruction : original_.instructions) {
      LOCKSTEP_ASSIGN_OR_RETURN(const int value, Translate(instruction));
      values_.push_back(value);
    }
    result_.name = original_.name;
    result_.root = values_[original_.root];
    if (is_entry_) {
      const std::vector<int> leaves = out_.Leaves(result_.root);
      result_.root = leaves.size() == 1 ? leaves[0] : out_.Tuple(leaves);
    }
    return std::move(result_);
  }

 private:
  void AddFlatParameters() {
    std::vector<int> leaves;
    for (const ArrayType& type : module_.InputTypes()) {
      leaves.push_back(out_.Add(
          {.opcode = Opcode::kParameter, .shape = {.array = type}, .index = std::ssize(leaves)}));
    }
    auto next = leaves.cbegin();
    for (int parameter : original_.Parameters()) {
      parameters_.push_back(out_.Assemble(original_.instructions[parameter].shape, next));
    }
  }

  // A start has the value of its done.
  absl::StatusOr<int> Translate(const Instruction& original) {
    Instruction copy = Plain(original);
    switch (original.opcode) {
      case Opcode::kCopyStart:
      case Opcode::kRecv:
      case Opcode::kSend:
        return absl::UnimplementedError(absl::StrCat("unsupported: ", original.name, " is a ",
                                                     original.OpcodeName(),
                                                     ", which this backend does not run"));
      case Opcode::kAddDependency:
      case Opcode::kAllGatherDone:
      case Opcode::kAllReduceDone:
      case Opcode::kAsyncDone:
      case Opcode::kAsyncUpdate:
      case Opcode::kCollectivePermuteDone:
      case Opcode::kCopy:
      case Opcode::kDomain:
        return copy.operands[0];
      case Opcode::kParameter:
        return is_entry_ ? parameters_[original.index] : out_.Add(std::move(copy));
      case Opcode::kBitcast:
        return SpelledOutBitcast(out_, copy.operands[0],
                                 original_.instructions[original.operands[0]].shape, copy.shape);
      case Opcode::kConstant:
        return copy.shape.IsTuple() ? TupleOfConstants(copy) : out_.Add(std::move(copy));
      case Opcode::kOptBarrier:
        return FlatBarrier(copy);
      case Opcode::kAsyncStart:
        return Call(copy, original.shape.elements[1]);
      case Opcode::kFusion:
        return Call(copy, original.shape);
      case Opcode::kAllGatherStart:
      case Opcode::kAllReduceStart:
      case Opcode::kCollectivePermuteStart:
        copy.opcode = reference::interpreter::Operation(original);
        if (copy.opcode != Opcode::kAllReduce) copy.shape = original.shape.elements[1];
        return Collective(std::move(copy));
      default:
        return hlo::IdSpaceOf(copy) ? Collective(std::move(copy)) : out_.Add(std::move(copy));
    }
  }

  Instruction Plain(Instruction instruction) const {
    for (int& operand : instruction.operands) operand = values_[operand];
    instruction.control_predecessors.clear();
    instruction.operand_aliases.clear();
    instruction.frontend_attributes.clear();
    std::erase_if(instruction.other_attributes, [](const hlo::Attribute& attribute) {
      return std::ranges::count(kCompilerNotes, attribute.name) > 0;
    });
    return instruction;
  }

  int Call(const Instruction& caller, const Shape& shape) {
    return out_.Add({.name = caller.name,
                     .opcode = Opcode::kCall,
                     .shape = shape,
                     .operands = caller.operands,
                     .callees = caller.callees});
  }

  int TupleOfConstants(const Instruction& constant) {
    std::vector<int> leaves;
    leaves.reserve(constant.literals.size());
    for (const Literal& leaf : constant.literals) leaves.push_back(out_.Constant(leaf));
    auto next = leaves.cbegin();
    return out_.Assemble(constant.shape, next);
  }

  int FlatBarrier(const Instruction& barrier) {
    std::vector<int> leaves = out_.Leaves(barrier.operands[0]);
    if (leaves.size() == 1) leaves = {out_.Barrier(leaves[0])};
    if (leaves.size() > 1) leaves = out_.Leaves(out_.Barrier(out_.Tuple(leaves)));
    auto next = leaves.cbegin();
    return out_.Assemble(barrier.shape, next);
  }

  int Collective(Instruction collective) {
    // collective.2: to StableHLO, a channel id of 0 is none.
    if (collective.channel_id && *collective.channel_id <= 0) {
      collective.channel_id = unused_channel_id_;
    }
    const Opcode opcode = collective.opcode;
    if (opcode == Opcode::kAllToAll && collective.replica_groups.empty()) {
      std::vector<int>& everyone = collective.replica_groups.emplace_back(
          hlo::IdCount(module_, hlo::IdSpaceOf(collective).value_or(hlo::IdSpace::kReplicas)));
      std::iota(everyone.begin(), everyone.end(), 0);
    }
    // StableHLO has no gathering or scattering of nothing, and only one operand for two others.
    const bool is_empty =
        (opcode == Opcode::kAllGather || opcode == Opcode::kReduceScatter) &&
        std::ranges::any_of(collective.shape.Leaves(), [&](const ArrayType& leaf) {
          return leaf.dimensions[collective.dimensions[0]] == 0;
        });
    if (collective.shape.IsTuple() &&
        (is_empty || opcode == Opcode::kCollectivePermute || opcode == Opcode::kReduceScatter)) {
      return out_.OperandByOperand(collective,
                                   [&](Instruction one) { return Collective(std::move(one)); });
    }
    return is_empty ? out_.Zeros(collective.shape.array) : out_.Add(std::move(collective));
  }

  const hlo::Module& module_;
  const hlo::Computation& original_;
  const bool is_entry_;
  const int64_t unused_channel_id_;
  hlo::Computation result_;
  Appender out_{result_};
  std::vector<int> values_;      // Of each of the original's instructions.
  std::vector<int> parameters_;  // Of an entry, put together from their leaves.
};

}  // namespace

absl::StatusOr<hlo::Module> PortableModule(const hlo::Module& module) {
  hlo::Module portable = {.name = module.name,
                          .entry = module.entry,
                          .replica_count = module.replica_count,
                          .num_partitions = module.num_partitions};
  const int64_t unused_channel_id = UnusedChannelId(module);
  for (int i = 0; i <= module.entry; ++i) {
    LOCKSTEP_ASSIGN_OR_RETURN(portable.computations.emplace_back(),
                              PortableComputation(module, i, unused_channel_id).Build());
  }
  for (hlo::Alias alias : module.aliases) {
    alias.output_index = {module.OutputNumber(alias.output_index)};
    if (!portable.Entry().Root().shape.IsTuple()) alias.output_index.clear();
    alias.parameter = module.InputNumber(alias.parameter, std::exchange(alias.parameter_index, {}));
    portable.aliases.push_back(std::move(alias));
  }
  for (const hlo::Donor& donor : module.donors) {
    portable.donors.push_back({module.InputNumber(donor.parameter, donor.parameter_index), {}});
  }
  return portable;
}

}  // namespace lockstep::fuzz
