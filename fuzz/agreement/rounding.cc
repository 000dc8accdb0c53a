#include "lockstep/fuzz/agreement/rounding.h"

#include <algorithm>
#include <utility>

namespace lockstep::fuzz {
namespace {

using hlo::Opcode;

Rounding RoundingOf(ElementType type) {
  switch (type) {
    case ElementType::kF64:
      return Rounding::kF64;
    case ElementType::kF32:
      return Rounding::kF32;
    case ElementType::kF16:
      return Rounding::kF16;
    case ElementType::kBF16:
      return Rounding::kBF16;
    default:
      return Rounding::kNone;
  }
}

// Whether two correct backends may give different floats for the same operands.
bool Rounds(Opcode opcode) {
  switch (opcode) {
    case Opcode::kAbs:
    case Opcode::kCeil:
    case Opcode::kFloor:
    case Opcode::kMaximum:
    case Opcode::kMinimum:
    case Opcode::kNegate:
    case Opcode::kRoundNearestAfz:
    case Opcode::kRoundNearestEven:
    case Opcode::kSign:
      return false;
    case Opcode::kConvolution:
    case Opcode::kCustomCall:
    case Opcode::kDot:
    case Opcode::kOther:
      return true;
    default:
      return hlo::IsUnary(opcode) || hlo::IsBinary(opcode);
  }
}

// XLA converts by way of f32, so that a value which f32 cannot hold is rounded twice.
bool MayRoundTwice(const hlo::Computation& computation, const hlo::Instruction& instruction) {
  if (instruction.opcode != Opcode::kConvert) return false;
  const ElementType from = computation.instructions[instruction.operands[0]].shape.element_type();
  const ElementType to = instruction.shape.element_type();
  return IsFloat(to) && BitWidth(to) < 32 && BitWidth(from) >= 32 && from != ElementType::kF32;
}

// A graph with a node for each leaf of each instruction, along whose edges rounding spreads.
class FlowGraph {
 public:
  explicit FlowGraph(const hlo::Module& module) : module_(module) {
    for (const hlo::Computation& computation : module.computations) {
      values_.emplace_back();
      for (const hlo::Instruction& instruction : computation.instructions) {
        const Leaves value = AddNodes(instruction.shape);
        values_.back().push_back(value);
        Connect(computation, instruction, value);
      }
    }
    Spread();
  }

  ModuleRounding Answer() const {
    ModuleRounding answer;
    const Leaves root = Root(module_.entry);
    for (int i = 0; i < root.count; ++i) answer.results.push_back(nodes_[root.first + i].rounding);
    for (const auto& [id, channel] : channels_) answer.sends[id] = nodes_[channel.first].rounding;
    answer.reads_transfer_in_flight = ReadsTransferInFlight();
    return answer;
  }

 private:
  struct Node {
    Rounding of_type = Rounding::kNone;
    Rounding rounding = Rounding::kNone;
    std::vector<int> users;
  };

  struct Leaves {
    int first = 0;
    int count = 0;
  };

  Leaves AddNodes(const Shape& shape) {
    const int first = nodes_.size();
    for (const ArrayType& leaf : shape.Leaves()) nodes_.push_back({RoundingOf(leaf.element_type)});
    return {first, static_cast<int>(nodes_.size()) - first};
  }

  static Leaves Element(Leaves tuple, const Shape& shape, int64_t index) {
    for (int i = 0; i < index; ++i) tuple.first += shape.elements[i].Leaves().size();
    return {tuple.first, static_cast<int>(shape.elements[index].Leaves().size())};
  }

  Leaves Root(int computation) const {
    return values_[computation][module_.computations[computation].root];
  }

  Leaves Channel(const hlo::Instruction& transfer) {
    const auto [channel, is_new] = channels_.try_emplace(transfer.channel_id.value_or(0));
    if (is_new) channel->second = AddNodes(Shape::Token());
    return channel->second;
  }

  void LeafByLeaf(Leaves from, Leaves to) {
    for (int i = 0; i < std::min(from.count, to.count); ++i) {
      nodes_[from.first + i].users.push_back(to.first + i);
    }
  }

  // Through one extra node, so that the edges stay linear in number.
  void AllToAll(const std::vector<Leaves>& sources, Leaves to) {
    const int hub = AddNodes(Shape::Token()).first;
    for (const Leaves& from : sources) {
      for (int i = 0; i < from.count; ++i) nodes_[from.first + i].users.push_back(hub);
    }
    for (int i = 0; i < to.count; ++i) nodes_[hub].users.push_back(to.first + i);
  }

  void Pass(const std::vector<Leaves>& arguments, int callee) {
    const std::vector<int> parameters = module_.computations[callee].Parameters();
    for (int i = 0; i < parameters.size(); ++i) {
      LeafByLeaf(arguments[i], values_[callee][parameters[i]]);
    }
  }

  void Connect(const hlo::Computation& computation, const hlo::Instruction& instruction,
               Leaves value) {
    std::vector<Leaves> operands;
    operands.reserve(instruction.operands.size());
    for (int operand : instruction.operands) operands.push_back(values_.back()[operand]);
    const auto operand_element = [&](int64_t index) {
      return Element(operands[0], computation.instructions[instruction.operands[0]].shape, index);
    };
    const std::vector<int>& callees = instruction.callees;
    switch (instruction.opcode) {
      case Opcode::kTuple:
        for (const Leaves& operand : operands) {
          LeafByLeaf(operand, value);
          value.first += operand.count;
        }
        return;
      case Opcode::kGetTupleElement:
        return LeafByLeaf(operand_element(instruction.index), value);
      case Opcode::kAddDependency:
      case Opcode::kAsyncUpdate:
      case Opcode::kCopy:
      case Opcode::kDomain:
      case Opcode::kOptBarrier:
        return LeafByLeaf(operands[0], value);
      case Opcode::kCall:
      case Opcode::kFusion:
        Pass(operands, callees[0]);
        return LeafByLeaf(Root(callees[0]), value);
      case Opcode::kAsyncStart:
        Pass(operands, callees[0]);
        return LeafByLeaf(Root(callees[0]), Element(value, instruction.shape, 1));
      case Opcode::kAsyncDone:
        return LeafByLeaf(operand_element(1), value);
      case Opcode::kConditional:
        predicates_.push_back(operands[0]);
        for (int branch = 0; branch < callees.size(); ++branch) {
          Pass({operands[branch + 1]}, callees[branch]);
          LeafByLeaf(Root(callees[branch]), value);
        }
        return;
      case Opcode::kWhile:
        predicates_.push_back(Root(callees[0]));
        LeafByLeaf(operands[0], value);
        LeafByLeaf(Root(callees[1]), value);
        for (int callee : callees) Pass({value}, callee);
        return;
      case Opcode::kSend:
        in_flight_.push_back(Element(value, instruction.shape, 1));
        return AllToAll({operands[0]}, Channel(instruction));
      case Opcode::kRecv:
        in_flight_.push_back({value.first, value.count - 1});  // All but the token.
        return;
      case Opcode::kRecvDone:
        return AllToAll({Channel(instruction)}, value);
      case Opcode::kAfterAll:
      case Opcode::kSendDone:
        return;
      default:
        for (int reducer : callees) operands.push_back(Root(reducer));
        AllToAll(operands, value);
        if (!Rounds(instruction.opcode) && !MayRoundTwice(computation, instruction)) return;
        for (int i = value.first; i < value.first + value.count; ++i) {
          changes_.emplace_back(i, nodes_[i].of_type);
        }
    }
  }

  void Spread() {
    while (!changes_.empty()) {
      const auto [index, rounding] = changes_.back();
      changes_.pop_back();
      Node& node = nodes_[index];
      if (rounding <= node.rounding) continue;
      node.rounding = std::max(rounding, node.of_type);
      for (int user : node.users) changes_.emplace_back(user, node.rounding);
    }
  }

  bool ReadsTransferInFlight() const {
    std::vector<bool> is_undefined(nodes_.size());
    for (std::vector<Leaves> pending = in_flight_; !pending.empty();) {
      const auto [first, count] = pending.back();
      pending.pop_back();
      for (int i = first; i < first + count; ++i) {
        if (is_undefined[i]) continue;
        is_undefined[i] = true;
        for (int user : nodes_[i].users) pending.push_back({user, 1});
      }
    }
    std::vector<Leaves> shown = predicates_;
    shown.push_back(Root(module_.entry));
    for (const auto& [id, channel] : channels_) shown.push_back(channel);
    return std::ranges::any_of(shown, [&](Leaves value) {
      const auto first = is_undefined.begin() + value.first;
      return std::count(first, first + value.count, true) > 0;
    });
  }

  const hlo::Module& module_;
  std::vector<Node> nodes_;
  std::vector<std::vector<Leaves>> values_;  // [computation][instruction]
  std::map<int64_t, Leaves> channels_;
  std::vector<Leaves> in_flight_;
  std::vector<Leaves> predicates_;                 // Of branches and loops.
  std::vector<std::pair<int, Rounding>> changes_;  // Still to be spread.
};

}  // namespace

ModuleRounding AnalyzeRounding(const hlo::Module& module) { return FlowGraph(module).Answer(); }

}  // namespace lockstep::fuzz
