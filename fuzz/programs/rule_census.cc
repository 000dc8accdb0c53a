#include "lockstep/fuzz/programs/rule_census.h"

#include <algorithm>
#include <optional>

namespace lockstep::fuzz::programs {
namespace {

using enum hlo::Opcode;

// The rule that says what an instruction yields, if it is not just execute.3.
std::optional<Rule> RuleOf(const hlo::Instruction& instruction) {
  switch (instruction.opcode) {
    case kCollectivePermute:
    case kCollectivePermuteDone:
      return Rule::kPermuteDelivers;
    case kAllGather:
    case kAllGatherDone:
    case kAllReduce:
    case kAllReduceDone:
    case kAllToAll:
    case kCollectiveBroadcast:
    case kReduceScatter:
      return Rule::kGroupModes;
    case kSendDone:
    case kRecvDone:
      return instruction.is_host_transfer ? Rule::kHostTransfer : Rule::kSendRecv;
    case kCopyDone:
      return Rule::kSourceLives;
    case kAsyncDone:
      return Rule::kAsync;
    default:
      return std::nullopt;
  }
}

const hlo::Instruction& Maker(const hlo::Module& module, const hlo::Computation& computation,
                              const ShapeIndex& leaf) {
  ShapeIndex index = leaf;
  const hlo::Instruction* at = &computation.Root();
  while (true) {
    int operand = 0;
    if (at->opcode == kTuple) {
      operand = index.front();
      index.erase(index.begin());
    } else if (at->opcode == kGetTupleElement) {
      index.insert(index.begin(), static_cast<int>(at->index));
    } else if (at->opcode == kCall || at->opcode == kWhile) {
      const hlo::Instruction& inner = Maker(module, module.computations[at->callees.back()], index);
      return inner.opcode == kParameter ? *at : inner;
    } else if (at->opcode != kOptBarrier && at->opcode != kAddDependency && at->opcode != kDomain) {
      return *at;
    }
    at = &computation.instructions[at->operands[operand]];
  }
}

}  // namespace

std::map<Rule, int64_t> RulesExercised(const hlo::Module& module) {
  std::map<Rule, int64_t> counts = {
      {Rule::kResults, std::max<int64_t>(module.OutputTypes().size(), 1)}};
  if (!module.aliases.empty()) counts[Rule::kDonation] = std::ssize(module.aliases);
  for (const hlo::Computation& computation : module.computations) {
    for (const hlo::Instruction& instruction : computation.instructions) {
      if (const std::optional<Rule> rule = RuleOf(instruction)) ++counts[*rule];
    }
  }
  return counts;
}

Origin OriginOfResult(const hlo::Module& module, int result) {
  const std::vector<ShapeIndex> leaves = module.Entry().Root().shape.LeafIndices();
  if (result >= leaves.size()) return {};
  const hlo::Instruction& maker = Maker(module, module.Entry(), leaves[result]);
  const bool is_aliased =
      std::ranges::count(module.aliases, leaves[result], &hlo::Alias::output_index) > 0;
  return {RuleOf(maker).value_or(is_aliased ? Rule::kDonation : Rule::kResults),
          absl::StrCat("result ", result, " comes from the ", maker.OpcodeName(), " named ",
                       maker.name, is_aliased ? ", and shares a parameter's memory\n" : "\n")};
}

}  // namespace lockstep::fuzz::programs
