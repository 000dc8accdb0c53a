#include "lockstep/fuzz/programs/shrinking/offers.h"

#include <algorithm>
#include <compare>
#include <utility>

#include "lockstep/fuzz/agreement/rounding.h"
#include "lockstep/fuzz/programs/shrinking/audit.h"
#include "lockstep/fuzz/programs/shrinking/proposals.h"
#include "lockstep/reference/interpreter/interpreter.h"
#include "lockstep/spec/hlo/verifier.h"

namespace lockstep::fuzz::programs {
namespace {

// The boldest first.
constexpr std::array kProposals = {
    ProposeFewerResults, ProposeNoDeadCode,    ProposeFewerDevices,      ProposeInlining,
    ProposeKnownValues,  ProposeFewerMessages, ProposePlainerTransfers,  ProposeShortcuts,
    ProposePlainerFolds, ProposeSmallerTuples, ProposeFewerArguments,    ProposeFewerAttributes,
    ProposeFewerPairs,   ProposePlainerArrays, ProposeSmallerDimensions, ProposeTidierRuns};

// Every offer costs less than its original, so following offers comes to an end.
struct Cost {
  int instructions = 0;
  int computed = 0;  // Those that are not parameters or constants.
  int devices = 0;
  size_t details = 0;
  int untidy = 0;  // Inputs and options.

  auto operator<=>(const Cost&) const = default;
};

size_t Details(const Shape& shape) {
  size_t details = 1;
  for (const Shape& element : shape.elements) details += Details(element);
  if (!shape.IsArray()) return details;
  for (int64_t extent : shape.dimensions()) details += 1 + extent;
  return details + shape.array.ElementCount() + (shape.layout ? 1 : 0) +
         (shape.element_type() == ElementType::kS32 ? 0 : 1);
}

Cost CostOf(const Program& program) {
  const hlo::Module& module = program.module;
  Cost cost = {
      .instructions = InstructionCount(module),
      .devices = module.Devices(),
      .details = module.aliases.size() + module.donors.size() + (module.is_scheduled ? 1 : 0)};
  for (const hlo::Computation& computation : module.computations) {
    for (const hlo::Instruction& instruction : computation.instructions) {
      const hlo::Opcode opcode = instruction.opcode;
      if (opcode != hlo::Opcode::kParameter && opcode != hlo::Opcode::kConstant) ++cost.computed;
      cost.details += Details(instruction.shape) + instruction.operands.size() +
                      instruction.control_predecessors.size() +
                      instruction.other_attributes.size() +
                      (instruction.pairs ? instruction.pairs->size() : 0);
    }
  }
  int lane = 0;
  for (const Run& run : program.runs) {
    cost.untidy += (run.send_capacity == 1 ? 0 : 1) + (run.seed == 0 ? 0 : 1) +
                   (run.host == Host::kWorking ? 0 : 1);
    for (const std::vector<Literal>& device : run.inputs) {
      for (int i = 0; i < device.size(); ++i) {
        if (device[i] != TidyInput(device[i].type, lane, i)) ++cost.untidy;
      }
      ++lane;
    }
  }
  return cost;
}

// The rule that each run breaks on the reference. Nothing if one has no verdict.
using Endings = std::vector<std::optional<Rule>>;

std::optional<Endings> EndingsOf(const Program& program, int64_t loop_steps) {
  Endings endings;
  for (const Run& run : program.runs) {
    RunOptions options = run.Options();
    options.max_loop_steps = std::min(loop_steps, run.max_loop_steps);
    const auto result = reference::Interpret(program.module, run.inputs, options);
    if (!result.ok()) return std::nullopt;
    endings.push_back(result->finding ? std::optional(result->finding->rule) : std::nullopt);
  }
  return endings;
}

// Says how exact the results are now. False if one may differ by more than any tolerance.
bool LabelResults(Edited& edited, const Program& original) {
  const hlo::Module& module = edited.program.module;
  std::vector<Exactness>& exactness = edited.program.exactness;
  const std::vector<ArrayType> types = module.OutputTypes();
  const bool is_new = exactness.size() != types.size();
  if (is_new) {
    const bool may_round = std::ranges::count(original.exactness, Exactness::kRounded) > 0;
    exactness = may_round ? DefaultExactness(module) : std::vector(types.size(), Exactness::kBits);
  }
  const bool keeps_bits = (edited.keeps_values && !is_new) || OnlyMovesFloats(module);
  for (int i = 0; i < types.size(); ++i) {
    if (IsFloat(types[i].element_type)) {
      if (exactness[i] == Exactness::kBits && !keeps_bits) exactness[i] = Exactness::kValues;
    } else if (is_new && exactness[i] == Exactness::kRounded) {
      return false;  // Such as a comparison of rounded floats.
    } else {
      exactness[i] = Exactness::kBits;
    }
  }
  return true;
}

// Numbers every proposal, valid or not, so that those before the first wanted cost nothing.
struct Numbering {
  int64_t first;
  int64_t current = -1;

  bool WantsNext() { return ++current >= first; }
};

// Gives true if an offer was taken.
bool OfferSimplerPrograms(const Program& program, Numbering& numbering,
                          absl::FunctionRef<bool(Program)> take) {
  // An edit may make a loop endless, so offers get not many more steps than the original needs.
  int64_t loop_steps = 16;
  std::optional<Endings> endings;
  while (!(endings = EndingsOf(program, loop_steps))) {
    if (loop_steps >= kDefaultMaxLoopSteps) return false;
    loop_steps *= 8;
  }
  const std::optional<Observation> observation =
      Observation::Take(program, loop_steps, [](Site) { return true; });
  const Observation* const before = observation ? &*observation : nullptr;
  const Cost cost = CostOf(program);
  const auto is_admitted = [&](Edited& edited) {
    if (CostOf(edited.program) >= cost || hlo::Verify(edited.program.module)) return false;
    const std::optional<Endings> now = EndingsOf(edited.program, loop_steps);
    const auto is_no_worse = [](auto ending, auto old) { return !ending || ending == old; };
    return now && std::ranges::equal(*now, *endings, is_no_worse) &&
           StaysExact(edited, program.module, before, loop_steps) && LabelResults(edited, program);
  };

  bool is_taken = false;
  const Edit unchanged(program);
  const std::vector<Site> sites = Sites(program.module);
  const Proposer proposer = {program,
                             program.module,
                             unchanged,
                             sites,
                             before,
                             [&](absl::FunctionRef<void(Edit&)> change) {
                               if (is_taken || !numbering.WantsNext()) return;
                               Edit edit = unchanged;
                               change(edit);
                               Edited edited = std::move(edit).Finish();
                               is_taken = is_admitted(edited) && take(std::move(edited.program));
                             }};
  for (const auto propose : kProposals) {
    if (!is_taken) propose(proposer);
  }
  return is_taken;
}

}  // namespace

void OfferSimplerScripts(const Script& script, int64_t first,
                         absl::FunctionRef<bool(int64_t, Script)> take) {
  Numbering numbering = {first};
  const auto offer_changed = [&](absl::FunctionRef<void(Script&)> change) {
    Script simpler = script;
    change(simpler);
    return take(numbering.current, std::move(simpler));
  };
  const auto offer = [&](absl::FunctionRef<void(Script&)> change) {
    return numbering.WantsNext() && offer_changed(change);
  };
  const int programs = static_cast<int>(script.programs.size());
  for (int i = 0; programs > 1 && i < programs; ++i) {
    if (offer([&](Script& s) { s.programs.erase(s.programs.begin() + i); })) return;
  }
  for (int i = 0; i < programs; ++i) {
    const int runs = static_cast<int>(script.programs[i].runs.size());
    for (int run = 0; runs > 1 && run < runs; ++run) {
      if (offer([&](Script& s) { s.programs[i].runs.erase(s.programs[i].runs.begin() + run); }))
        return;
    }
  }
  if (script.seed != 0 && offer([](Script& s) { s.seed = 0; })) return;
  for (int i = programs - 1; i >= 0; --i) {
    const auto take_program = [&](Program simpler) {
      return offer_changed([&](Script& s) { s.programs[i] = std::move(simpler); });
    };
    if (OfferSimplerPrograms(script.programs[i], numbering, take_program)) return;
  }
}

}  // namespace lockstep::fuzz::programs
