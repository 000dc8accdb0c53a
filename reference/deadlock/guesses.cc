#include "lockstep/reference/deadlock/guesses.h"

#include <algorithm>

#include "absl/strings/str_cat.h"

namespace lockstep::reference::deadlock {
namespace {

bool SelectsByPred(const Script& script, const Step& conditional) {
  const int selector = conditional.instruction->operands[0];
  return script.computation->instructions[selector].shape.element_type() == ElementType::kPred;
}

bool LacksAPass(const std::vector<int>& passes) { return std::ranges::count(passes, 0) > 0; }

}  // namespace

bool Guesses::MustGuess(const Script& script, const Step& step, int device, bool is_known) {
  const bool is_waived = waived_.contains(&step);
  if (step.unknown == nullptr && !is_waived) return false;
  const auto [entry, is_new] = numbers_.try_emplace(&step, decisions_.size());
  if (is_new) decisions_.push_back({.script = &script, .step = &step, .is_aligned = is_waived});
  Decision& decision = decisions_[entry->second];
  if (device >= std::ssize(decision.visits)) decision.visits.resize(device + 1);
  const size_t visit = decision.visits[device]++;
  if (visit == decision.was_known.size()) decision.was_known.push_back(is_known);
  decision.devices_differ |= !step.is_gated && decision.was_known[visit] != is_known;
  if (is_known && !decision.is_aligned) return false;
  decision.is_guessed = decision.is_in_pass = true;
  return true;
}

// Conditionals on one predicate, or on its negation, go together.
int Guesses::GuessBranch(const Step& step, uint64_t selector_symbol) {
  Decision& decision = decisions_[numbers_.at(&step)];
  if (decision.branch >= 0) return decision.branch;
  const size_t branches = step.callees.size();
  decision.passes.resize(branches);
  int flip = 0;  // Between a branch, and the truth of the predicate before any negation.
  if (branches == 2) {
    flip = static_cast<int>(selector_symbol & 1) ^ (SelectsByPred(*decision.script, step) ? 1 : 0);
    selector_symbol &= ~uint64_t{1};
  }
  const auto [outcome, is_new] = outcomes_.try_emplace({selector_symbol, branches});
  if (is_new) outcome->second = MostPromisingBranch(decision) ^ flip;
  decision.branch = outcome->second ^ flip;
  took_new_branch_ |= decision.passes[decision.branch]++ == 0;
  return decision.branch;
}

int Guesses::MostPromisingBranch(const Decision& decision) {
  std::vector<std::pair<bool, int>> staleness;
  for (size_t i = 0; i < decision.passes.size(); ++i) {
    const int passes = decision.passes[i];
    staleness.emplace_back(passes > 0 && !HasUntakenBranch(*decision.step->callees[i].script),
                           passes);
  }
  return static_cast<int>(std::ranges::min_element(staleness) - staleness.begin());
}

bool Guesses::HasUntakenBranch(const Script& script) {
  if (const auto known = has_untaken_branch_.find(&script); known != has_untaken_branch_.end()) {
    return known->second;
  }
  bool found = false;
  for (const Step& step : script.steps) {
    const auto number = numbers_.find(&step);
    found |= number != numbers_.end() && LacksAPass(decisions_[number->second].passes);
    for (const Callee& callee : step.callees) found = found || HasUntakenBranch(*callee.script);
  }
  return has_untaken_branch_[&script] = found;
}

void Guesses::BeginWalk() {
  for (Decision& decision : decisions_) {
    decision.visits.clear();
    decision.was_known.clear();
    decision.devices_differ = false;
  }
}

bool Guesses::AlignDevices() {
  bool any = false;
  for (Decision& decision : decisions_) {
    if (decision.devices_differ && !decision.is_aligned) any = decision.is_aligned = true;
  }
  return any;
}

bool Guesses::BeginNextPass() {
  // A branch may be out of reach, as when it repeats the test of the conditional around it.
  constexpr int kMaxFruitlessPasses = 4;
  fruitless_passes_ = took_new_branch_ ? 0 : fruitless_passes_ + 1;
  bool any_lacks_a_pass = false;
  for (Decision& decision : decisions_) {
    if (trips_ > 0) decision.is_incomplete = LacksAPass(decision.passes);
    any_lacks_a_pass |= LacksAPass(decision.passes);
  }
  const bool is_done = fruitless_passes_ == kMaxFruitlessPasses || !any_lacks_a_pass;
  if (is_done && !BeginPassesWithoutTrips()) return false;
  took_new_branch_ = false;
  outcomes_.clear();
  has_untaken_branch_.clear();
  for (Decision& decision : decisions_) {
    decision.branch = -1;
    decision.is_in_pass = false;
  }
  return true;
}

bool Guesses::BeginPassesWithoutTrips() {
  if (trips_ == 0 || std::ranges::none_of(decisions_, [](const Decision& decision) {
        return decision.is_guessed && decision.step->kind == Step::Kind::kLoop;
      })) {
    return false;
  }
  trips_ = fruitless_passes_ = 0;
  for (Decision& decision : decisions_) decision.passes.clear();
  return true;
}

Decisions Guesses::Guessed() const {
  Decisions guessed;
  for (const Decision& decision : decisions_) {
    if (decision.is_guessed) guessed.emplace_back(decision.script, decision.step);
  }
  return guessed;
}

std::vector<Mention> Guesses::Incomplete() const {
  std::vector<Mention> incomplete;
  for (const Decision& decision : decisions_) {
    if (decision.is_incomplete) incomplete.push_back({decision.script, decision.step->instruction});
  }
  return incomplete;
}

std::vector<std::string> Guesses::DescribePass(const Outline& outline) const {
  std::vector<std::string> guesses;
  for (const Decision& decision : decisions_) {
    if (!decision.is_in_pass) continue;
    const Step& step = *decision.step;
    std::string& text = guesses.emplace_back(outline.Describe({decision.script, step.instruction}));
    if (step.kind == Step::Kind::kLoop) {
      text += trips_ == 0 ? " ends as early as it can" : absl::StrCat(" runs ", trips_, " times");
    } else {
      absl::StrAppend(&text, " takes the branch ",
                      step.callees[decision.branch].script->computation->name);
    }
  }
  return guesses;
}

}  // namespace lockstep::reference::deadlock
