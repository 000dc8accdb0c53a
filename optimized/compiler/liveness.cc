#include "lockstep/optimized/compiler/liveness.h"

#include <algorithm>
#include <map>
#include <set>
#include <span>

#include "lockstep/optimized/compiler/forwarding.h"
#include "lockstep/optimized/compiler/in_place.h"
#include "lockstep/optimized/compiler/timeline.h"

namespace lockstep::optimized {
namespace {

using hlo::Opcode;

class Analysis {
 public:
  Analysis(const hlo::Module& module, const Dataflow& flow)
      : module_(module),
        flow_(flow),
        out_{.values = std::vector<Liveness::Value>(flow.values().size() +
                                                    RootLeaves(module.entry).size()),
             .first_result = static_cast<int>(flow.values().size())},
        timeline_(out_.values) {}

  Liveness Run() && {
    DefineFixedValues();
    VisitComputation(module_.entry);

    const std::span<const int> results = RootLeaves(module_.entry);
    std::vector<int> targets(results.size());
    for (int leaf = 0; leaf < targets.size(); ++leaf) {
      targets[leaf] = IsEmpty(results[leaf]) ? Dataflow::kNone : out_.first_result + leaf;
    }
    TieRoot(module_.entry, targets);

    timeline_.Finish();
    for (const auto& [value, window] : window_of_) out_.values[value].window = windows_[window];
    return std::move(out_);
  }

 private:
  // Operand numbers with a leaf of each.
  using OperandLeaves = std::set<std::pair<int, int>>;

  // What an async-done needs to know of its start.
  struct Flight {
    int window = Dataflow::kNone;  // Only the outermost has one.
    std::set<int> updated_leaves;
  };

  // An instruction has three instants: a copy before it reads, that copy writes, and it runs.
  void NextInstruction() { timeline_.Advance(3); }
  int Now() const { return timeline_.now(); }

  // Parameters and constants hold their bytes from the start, wherever they are written.
  void DefineFixedValues() {
    for (int value = 0; value < out_.first_result; ++value) {
      const Dataflow::Value& origin = flow_.values()[value];
      const Opcode opcode = At(origin.computation, origin.instruction).opcode;
      if (opcode == Opcode::kConstant || (opcode == Opcode::kParameter && !origin.IsPhi())) {
        timeline_.Define(value);
        out_.values[value].is_read_only = true;
      }
    }
    const std::vector<int> parameters = module_.Entry().Parameters();
    const std::vector<ShapeIndex> results = module_.Entry().Root().shape.LeafIndices();
    for (const hlo::Alias& alias : module_.aliases) {
      const int parameter = parameters[alias.parameter];
      const int value = flow_.Leaves(
          module_.entry,
          parameter)[LeavesBefore(At(module_.entry, parameter).shape, alias.parameter_index)];
      const int leaf = std::ranges::lower_bound(results, alias.output_index) - results.begin();
      out_.values[value].is_read_only = false;
      out_.twins.emplace_back(value, out_.first_result + leaf);
    }
  }

  void VisitComputation(int computation) {
    std::map<int, Flight> flights;  // By the async-start or async-update.
    const std::vector<hlo::Instruction>& instructions =
        module_.computations[computation].instructions;
    for (int i = 0; i < instructions.size(); ++i) {
      switch (instructions[i].opcode) {
        case Opcode::kConstant:
        case Opcode::kDomain:
        case Opcode::kGetTupleElement:
        case Opcode::kParameter:
        case Opcode::kTuple:
          break;
        case Opcode::kWhile:
          VisitWhile(computation, i);
          break;
        case Opcode::kConditional:
          VisitConditional(computation, i);
          break;
        case Opcode::kCall:
          VisitCall(computation, i);
          break;
        case Opcode::kAsyncStart:
          flights[i] = VisitAsyncStart(computation, i);
          break;
        case Opcode::kAsyncUpdate:
          flights[i] = flights[instructions[i].operands[0]];
          break;
        case Opcode::kAsyncDone:
          VisitAsyncDone(computation, i, flights[instructions[i].operands[0]]);
          break;
        default:
          VisitOperation(computation, i);
      }
    }
  }

  // A done is an operation like any other. It reads all of its start, which keeps the sources and
  // the destinations alive through the window (buffer.7).
  void VisitOperation(int computation, int number) {
    NextInstruction();
    const hlo::Computation& parent = module_.computations[computation];
    const hlo::Instruction& instruction = parent.instructions[number];
    const std::span<const int> results = flow_.Leaves(computation, number);
    OperandLeaves tied;
    for (const InPlacePair& pair : InPlacePairs(module_, parent, instruction)) {
      const int target = results[pair.leaf];
      tied.emplace(pair.operand, pair.operand_leaf);
      if (const auto early = reserved_since_.find(target); early != reserved_since_.end()) {
        timeline_.Reserve(target, {early->second, Now() - 1});
      } else {
        TieOperand(computation, number, pair.operand, pair.operand_leaf, target);
      }
    }
    ReadOperands(computation, number, tied);
    if (DefineResults(computation, number)) NoteOverwrites(computation, number, tied);
  }

  void NoteOverwrites(int computation, int number, const OperandLeaves& tied) {
    const hlo::Instruction& instruction = At(computation, number);
    const std::vector<LeafSet> sets =
        ResultsThatMayOverwrite(module_, module_.computations[computation], instruction);
    if (std::ranges::count(sets, 0) == sets.size()) return;
    std::map<int, LeafSet> by_value;  // One value may arrive through several operands.
    for (int operand = 0; operand < sets.size(); ++operand) {
      const std::span<const int> values = flow_.Leaves(computation, instruction.operands[operand]);
      for (int leaf = 0; leaf < values.size(); ++leaf) {
        if (tied.contains({operand, leaf})) continue;
        by_value.emplace(values[leaf], sets[operand]).first->second &= sets[operand];
      }
    }
    const std::span<const int> results = flow_.Leaves(computation, number);
    for (int leaf = 0; leaf < std::min<int>(results.size(), kLeafSetSize); ++leaf) {
      for (const auto& [value, set] : by_value) {
        if ((set >> leaf & 1) != 0 &&
            flow_.values()[value].Bytes() == flow_.values()[results[leaf]].Bytes()) {
          out_.values[results[leaf]].may_overwrite.push_back(value);
        }
      }
    }
  }

  void VisitWhile(int computation, int number) {
    NextInstruction();
    const int condition = At(computation, number).callees[0];
    const int body = At(computation, number).callees[1];
    const int condition_parameter = module_.computations[condition].Parameters()[0];
    const int body_parameter = module_.computations[body].Parameters()[0];
    const std::span<const int> tested = flow_.Leaves(condition, condition_parameter);
    const std::vector<int> phis = PhisWithBytes(computation, number);
    OperandLeaves tied;
    for (int leaf = 0; leaf < phis.size(); ++leaf) {
      if (phis[leaf] == Dataflow::kNone) continue;
      out_.twins.emplace_back(phis[leaf], tested[leaf]);
      out_.twins.emplace_back(phis[leaf], flow_.Leaves(body, body_parameter)[leaf]);
      TieOperand(computation, number, 0, leaf, phis[leaf]);
      tied.emplace(0, leaf);
    }
    ReadOperands(computation, number, tied);

    timeline_.EnterLoop();
    ++loop_depth_;
    DefineResults(condition, condition_parameter);
    VisitComputation(condition);
    timeline_.Advance();
    Read(RootLeaves(condition));
    Read(tested);  // Either the body or what follows the loop needs the state.
    timeline_.Advance();
    DefineResults(body, body_parameter);
    VisitComputation(body);
    TieRoot(body, phis);
    --loop_depth_;
    timeline_.Leave();
    timeline_.Advance();
    DefineResults(computation, number);
  }

  void VisitConditional(int computation, int number) {
    const std::vector<int>& branches = At(computation, number).callees;
    if (branches.size() == 1) return VisitCall(computation, number);
    NextInstruction();
    const int entered_at = Now();
    ReadOperands(computation, number, {});
    const std::vector<int> phis = PhisWithBytes(computation, number);
    for (int branch : branches) {
      timeline_.Advance();
      timeline_.EnterBranch(entered_at);
      VisitComputation(branch);
      TieRoot(branch, phis);
      timeline_.Leave();
    }
    timeline_.Advance();
    DefineResults(computation, number);
  }

  void VisitCall(int computation, int number) {
    NextInstruction();
    ReadOperands(computation, number, {});
    const int callee = At(computation, number).callees[0];
    VisitComputation(callee);
    timeline_.Advance();
    Read(RootLeaves(callee));
  }

  // An operand lives to the done, so the body cannot overwrite it. The exception is one that only
  // the body's root uses, and updates in place: the root's result takes over its bytes at the
  // start.
  Flight VisitAsyncStart(int computation, int number) {
    NextInstruction();
    const hlo::Instruction& start = At(computation, number);
    const int callee = start.callees[0];
    const hlo::Computation& body = module_.computations[callee];
    Flight flight;
    OperandLeaves tied;
    for (const InPlacePair& pair : InPlacePairs(module_, body, body.Root())) {
      const int updated = body.Root().operands[pair.operand];
      const hlo::Instruction& parameter = body.instructions[updated];
      if (parameter.opcode != Opcode::kParameter || parameter.shape.IsTuple()) continue;
      if (CountUses(body, updated) != 1) continue;
      const int operand = static_cast<int>(parameter.index);
      const int target = RootLeaves(callee)[pair.leaf];
      TieOperand(computation, number, operand, 0, target);
      tied.emplace(operand, 0);
      reserved_since_[target] = Now() - 1;
      flight.updated_leaves.insert(LeavesBefore(start.shape, {0, operand}));
    }
    ReadOperands(computation, number, tied);
    DefineResults(computation, number);

    if (open_window_ == Dataflow::kNone) {
      open_window_ = flight.window = static_cast<int>(windows_.size());
      windows_.push_back({Now(), Now()});
    }
    VisitComputation(callee);
    if (flight.window != Dataflow::kNone) open_window_ = Dataflow::kNone;
    return flight;
  }

  void VisitAsyncDone(int computation, int number, const Flight& flight) {
    NextInstruction();
    OperandLeaves gone;
    for (int leaf : flight.updated_leaves) gone.emplace(0, leaf);
    ReadOperands(computation, number, gone);
    if (flight.window != Dataflow::kNone) windows_[flight.window].end = Now();
  }

  static int64_t CountUses(const hlo::Computation& computation, int instruction) {
    int64_t count = 0;
    for (const hlo::Instruction& user : computation.instructions) {
      count += std::ranges::count(user.operands, instruction);
    }
    return count;
  }

  // For each leaf of a while or conditional: its phi, or kNone if it needs no tie.
  std::vector<int> PhisWithBytes(int computation, int number) const {
    std::vector<int> phis;
    for (int value : flow_.Leaves(computation, number)) {
      const bool is_phi = flow_.IsDefinedBy(value, computation, number) && !IsEmpty(value);
      phis.push_back(is_phi ? value : Dataflow::kNone);
    }
    return phis;
  }

  void TieOperand(int computation, int number, int operand, int leaf, int target) {
    const int source = flow_.Leaves(computation, At(computation, number).operands[operand])[leaf];
    AddTie({computation, number, operand, leaf, source, target, loop_depth_});
  }

  // A done may follow the root, so a computation hands over its result after its last instruction.
  void TieRoot(int computation, const std::vector<int>& targets) {
    NextInstruction();
    const std::span<const int> sources = RootLeaves(computation);
    for (int leaf = 0; leaf < sources.size(); ++leaf) {
      if (targets[leaf] == Dataflow::kNone) {
        Read(sources.subspan(leaf, 1));
      } else {
        AddTie({computation, Tie::kRoot, 0, leaf, sources[leaf], targets[leaf], loop_depth_});
      }
    }
  }

  void AddTie(const Tie& tie) {
    timeline_.Use(tie.source, Now() - 2);
    timeline_.Reserve(tie.target, {Now() - 1, Now() - 1});
    out_.ties.push_back(tie);
  }

  void ReadOperands(int computation, int number, const OperandLeaves& skipped) {
    const std::vector<int>& operands = At(computation, number).operands;
    for (int operand = 0; operand < operands.size(); ++operand) {
      const std::span<const int> values = flow_.Leaves(computation, operands[operand]);
      for (int leaf = 0; leaf < values.size(); ++leaf) {
        if (!skipped.contains({operand, leaf})) Read(values.subspan(leaf, 1));
      }
    }
  }

  void Read(std::span<const int> values) {
    for (int value : values) timeline_.Use(value, Now());
  }

  // Returns whether the instruction defines anything.
  bool DefineResults(int computation, int number) {
    bool defines = false;
    for (int value : flow_.Leaves(computation, number)) {
      if (!flow_.IsDefinedBy(value, computation, number)) continue;
      timeline_.Define(value);
      if (open_window_ != Dataflow::kNone) window_of_.emplace_back(value, open_window_);
      defines = true;
    }
    return defines;
  }

  bool IsEmpty(int value) const { return flow_.values()[value].Bytes() == 0; }

  const hlo::Instruction& At(int computation, int number) const {
    return module_.computations[computation].instructions[number];
  }

  std::span<const int> RootLeaves(int computation) const {
    return flow_.Leaves(computation, module_.computations[computation].root);
  }

  const hlo::Module& module_;
  const Dataflow& flow_;
  Liveness out_;
  Timeline timeline_;
  int loop_depth_ = 0;

  std::vector<Interval> windows_;
  std::vector<std::pair<int, int>> window_of_;  // Values, each with its window.
  int open_window_ = Dataflow::kNone;
  std::map<int, int> reserved_since_;  // The results that an async-start has tied already.
};

}  // namespace

void Normalize(std::vector<Interval>& intervals) {
  std::ranges::sort(intervals);
  size_t kept = 0;
  for (const Interval& interval : intervals) {
    if (kept > 0 && interval.begin <= intervals[kept - 1].end) {
      intervals[kept - 1].end = std::max(intervals[kept - 1].end, interval.end);
    } else {
      intervals[kept++] = interval;
    }
  }
  intervals.resize(kept);
}

Liveness Liveness::Analyze(const hlo::Module& module, const Dataflow& flow) {
  return Analysis(module, flow).Run();
}

}  // namespace lockstep::optimized
