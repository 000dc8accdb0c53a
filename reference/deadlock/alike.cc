#include "lockstep/reference/deadlock/alike.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "lockstep/reference/deadlock/traits.h"

namespace lockstep::reference::deadlock {
namespace {

using Scripts = std::set<const Script*>;

bool IsBalanced(const Script& script) {
  int64_t unfinished = 0;
  std::map<std::tuple<int64_t, std::optional<std::vector<hlo::SourceTarget>>>, int64_t> unreceived;
  for (const Step& step : script.steps) {
    if (step.kind == Step::Kind::kWait) --unfinished;
    if (step.kind != Step::Kind::kStart) continue;
    ++unfinished;
    const hlo::Instruction& start = *step.instruction;
    if (step.transfer->validation) return false;
    if (!IsSendOrRecv(start) || start.is_host_transfer) continue;
    unreceived[{start.channel_id.value_or(0), start.pairs}] +=
        start.opcode == hlo::Opcode::kSend ? 1 : -1;
  }
  return unfinished == 0 &&
         std::ranges::all_of(unreceived, [](const auto& entry) { return entry.second == 0; });
}

}  // namespace

bool MayDiverge(const Outline& outline, const Step& step) {
  const Flow::Facts& facts = outline.flow[step.node];
  return step.Decides() && facts.varies && facts.may_be_known;
}

std::set<const Step*> DecisionsOfBalancedLoops(const Outline& outline) {
  if (outline.has_several_modules) return {};
  const Scripts divergent =
      ScriptsUnder(outline, [&](const Step& step) { return MayDiverge(outline, step); });
  Scripts balanced;
  const auto has_balanced_callees = [&](const Step& step) {
    return std::ranges::all_of(
        step.callees, [&](const Callee& callee) { return balanced.contains(callee.script); });
  };
  for (const Script& script : outline.scripts) {
    if (!divergent.contains(&script) && IsBalanced(script) &&
        std::ranges::all_of(script.steps, has_balanced_callees)) {
      balanced.insert(&script);
    }
  }
  const auto is_balanced_loop = [&](const Step& step) {
    return step.kind == Step::Kind::kLoop && has_balanced_callees(step);
  };
  const Scripts inside = ScriptsUnder(outline, is_balanced_loop);
  std::set<const Step*> decisions;
  for (const Script& script : outline.scripts) {
    for (const Step& step : script.steps) {
      if (is_balanced_loop(step) || (step.Decides() && inside.contains(&script))) {
        decisions.insert(&step);
      }
    }
  }
  return decisions;
}

}  // namespace lockstep::reference::deadlock
