#include "lockstep/reference/deadlock/deadlock.h"

#include <algorithm>
#include <set>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "lockstep/reference/deadlock/alike.h"
#include "lockstep/reference/deadlock/trip_counts.h"
#include "lockstep/reference/deadlock/walk.h"
#include "lockstep/spec/check.h"

namespace lockstep::reference {
namespace deadlock {
namespace {

std::string Listed(std::vector<std::string> items) {
  constexpr size_t kMaxListed = 4;
  const size_t unlisted = items.size() - std::min(items.size(), kMaxListed);
  items.resize(items.size() - unlisted);
  return absl::StrCat(absl::StrJoin(items, ", "),
                      unlisted > 0 ? absl::StrCat(" and ", unlisted, " more") : "");
}

std::string DescribeUnknown(const hlo::Instruction& source) {
  if (source.opcode == hlo::Opcode::kParameter) return "the parameter " + source.name;
  if (source.opcode == hlo::Opcode::kConstant) return "the unread constant " + source.name;
  return absl::StrCat("the ", source.OpcodeName(), " ", source.name);
}

class Analysis {
 public:
  Analysis(std::span<const hlo::Module* const> modules, const DeadlockOptions& options)
      : options_(options), devices_(modules[0]->Devices()), budget_(options.max_steps) {
    BuildOutline(modules, options.inputs, terrain_.outline);
    Prune(terrain_.outline);
  }

  absl::StatusOr<DeadlockReport> Run() {
    const Decisions decisions = AllDecisions();
    go_alike_ = DevicesGoAlike(decisions);
    if (go_alike_) {
      NoteGuessed(decisions);
    } else {
      LOCKSTEP_RETURN_IF_ERROR(Wire(terrain_.outline, budget_, terrain_.wiring));
      PrepareInputs();
      LOCKSTEP_RETURN_IF_ERROR(Follow());
    }
    NoteWhatWasLeftOut();
    report_.steps = budget_.spent();
    if (go_alike_ && options_.new_observer && report_.transfers > 0) WalkForObserver();
    return std::move(report_);
  }

  // These are for after Run.
  bool HasGuessed() const { return !guessed_.empty(); }
  std::optional<TripCounts> GuessedCounts() const { return FindTripCounts(outline(), guessed_); }
  bool GuessesMayBeTied() const { return !go_alike_ && MayBeTied(outline(), guessed_); }
  // As with `i < n - id`.
  bool GuessedCountMayVary() const {
    return devices_ > 1 && std::ranges::any_of(guessed_, [&](const auto& decision) {
             const Step& step = *decision.second;
             return step.kind == Step::Kind::kLoop && outline().flow[step.node].varies;
           });
  }

 private:
  const Outline& outline() const { return terrain_.outline; }

  template <typename... Pieces>
  void Note(const Pieces&... pieces) {
    report_.assumptions.push_back(absl::StrCat(pieces...));
  }

  std::string Describe(const std::vector<Mention>& mentions) const {
    std::vector<std::string> names;
    names.reserve(mentions.size());
    for (const Mention& mention : mentions) names.push_back(outline().Describe(mention));
    return Listed(std::move(names));
  }

  Decisions AllDecisions() const {
    Decisions decisions;
    for (const Script& script : outline().scripts) {
      for (const Step& step : script.steps) {
        if (step.Decides()) decisions.emplace_back(&script, &step);
      }
    }
    return decisions;
  }

  // If all devices start the same collectives in the same order, each wait comes after the starts
  // that it needs. Then there is nothing to walk.
  bool DevicesGoAlike(const Decisions& decisions) const {
    if (outline().has_several_modules || outline().has_messages) return false;
    return devices_ == 1 || std::ranges::none_of(decisions, [&](const auto& decision) {
             return MayDiverge(outline(), *decision.second);
           });
  }

  void PrepareInputs() {
    terrain_.inputs.resize(devices_);
    for (int device = 0; device < devices_; ++device) {
      const Script& entry = *outline().entries[device % outline().entries.size()];
      for (size_t i = 0; i < entry.parameters.size() && !budget_.IsExhausted(); ++i) {
        if (entry.parameters[i] == kNoSlot) continue;
        budget_.Spend(Budget::kRecord / 4);
        Leaf& leaf = terrain_.inputs[device].emplace_back(Leaf{.symbol = MixSymbols(1, i)});
        if (options_.inputs.empty()) continue;
        const Literal& input = options_.inputs[device][i];
        if (!IsComputable(input.type.element_type)) continue;
        leaf = FromValue(interpreter::Value(input), leaf.symbol);
      }
    }
  }

  absl::StatusOr<Ending> WalkAligned(bool sends_are_buffered) {
    while (true) {
      const auto observer =
          options_.new_observer ? options_.new_observer(sends_are_buffered) : nullptr;
      absl::StatusOr<Ending> ending =
          Walk(terrain_, sends_are_buffered, guesses_, budget_, observer.get());
      if (ending.ok()) ending->observer = observer;
      if (budget_.IsExhausted() || !guesses_.AlignDevices()) return ending;
    }
  }

  // The verdict needs no walk, so this one gets few steps and cannot change it.
  void WalkForObserver() {
    budget_ = Budget(options_.max_steps / 32);
    if (!Wire(terrain_.outline, budget_, terrain_.wiring).ok()) return;
    PrepareInputs();
    if (budget_.IsExhausted()) return;
    const absl::StatusOr<Ending> ending = WalkAligned(false);
    if (ending.ok() && !ending->finding) report_.observer = ending->observer;
  }

  // More buffering never holds a device up, so the two extremes decide (channel.14).
  absl::StatusOr<Ending> WalkOnePass() {
    LOCKSTEP_ASSIGN_OR_RETURN(Ending unbuffered, WalkAligned(false));
    if (!unbuffered.finding || unbuffered.finding->rule != Rule::kDeadlock) return unbuffered;
    if (!outline().has_messages) return unbuffered;
    absl::StatusOr<Ending> buffered = WalkAligned(true);
    if (options_.assume_buffered || (buffered.ok() && buffered->finding)) return buffered;
    if (!buffered.ok()) {
      Note("whether it finishes with buffering is not known: ", buffered.status().message());
    }
    unbuffered.finding->rule = Rule::kNeedsBuffering;
    return unbuffered;
  }

  // A pass that needs buffering does not end the search, as a later one may fail outright.
  absl::Status WalkAllPasses() {
    std::vector<std::string> path;
    const Transfer* unreceived = nullptr;
    bool is_settled = false;
    do {
      absl::StatusOr<Ending> ending = WalkOnePass();
      if (!ending.ok() && !report_.finding) return ending.status();
      if (!ending.ok()) break;
      if (unreceived == nullptr) unreceived = ending->unreceived;
      is_settled = ending->finding && ending->finding->rule != Rule::kNeedsBuffering;
      if (!report_.observer) report_.observer = ending->observer;
      if (is_settled || (ending->finding && !report_.finding)) {
        report_.finding = std::move(ending->finding);
        report_.device = ending->device;
        report_.observer = ending->observer;
        path = guesses_.DescribePass(outline());
      }
    } while (!is_settled && guesses_.BeginNextPass());

    NoteGuessed(guesses_.Guessed());
    if (!path.empty()) Note("it was found on the path where ", Listed(std::move(path)));
    if (const std::vector<Mention> incomplete = guesses_.Incomplete();
        !is_settled && !incomplete.empty()) {
      Note("no path that was tried takes every branch of ", Describe(incomplete));
    }
    if (unreceived != nullptr) {
      Note("some of what ", outline().Describe({unreceived->script, unreceived->start}),
           " sends is never received");
    }
    return absl::OkStatus();
  }

  // Walks afresh, with a part of the steps that are left.
  absl::Status Attempt(int64_t steps, std::set<const Step*> waived = {}) {
    budget_ = Budget(budget_.spent() + std::min(steps, options_.max_steps - budget_.spent()),
                     budget_.spent());
    guesses_ = Guesses(std::move(waived));
    report_ = {};
    return WalkAllPasses();
  }

  // Where following each iteration takes long, balanced loops are tried as if they were unknown.
  // A finding may then lie on a path that is never taken, so only the lack of one counts.
  absl::Status Follow() {
    std::set<const Step*> balanced = DecisionsOfBalancedLoops(outline());
    if (balanced.empty()) return WalkAllPasses();
    const int64_t trial = options_.max_steps / 32;
    if (absl::Status status = Attempt(trial); !budget_.IsExhausted()) return status;
    if (Attempt(4 * trial, std::move(balanced)).ok() && !report_.finding) {
      Note(
          "loops that all devices run alike, and that receive what they send, were not followed "
          "to their ends: each of their branches was visited");
      return absl::OkStatus();
    }
    return Attempt(options_.max_steps);
  }

  void NoteGuessed(Decisions guessed) {
    std::erase_if(guessed, [](const auto& decision) { return !decision.second->unknown; });
    guessed_ = std::move(guessed);
    if (guessed_.empty()) return;
    std::vector<std::string> names;
    for (const auto& [script, step] : guessed_) {
      names.push_back(absl::StrCat(outline().Describe({script, step->instruction}), " (from ",
                                   DescribeUnknown(*step->unknown), ")"));
    }
    Note("assumed that all devices go the same way where that depends on data: ",
         Listed(std::move(names)));
  }

  void NoteWhatWasLeftOut() {
    report_.transfers = std::ranges::count_if(outline().transfers, [](const Transfer& transfer) {
      return !transfer.start->is_host_transfer;
    });
    if (report_.transfers < std::ssize(outline().transfers)) {
      Note("assumed that the host answers its transfers, which have no peer in the module");
    }
    if (outline().infers_peers) {
      Note("assumed that a send or recv without a pair list meets the other module on its channel");
    }
    if (devices_ > 1 && outline().custom_calls > 0) {
      Note("assumed that no custom call waits for another device");
    }
    if (!outline().unfollowed.empty()) {
      Note("transfers by or within these were not followed: ", Describe(outline().unfollowed));
    }
    if (options_.assume_buffered && outline().has_messages) Note("assumed that sends never wait");
  }

  const DeadlockOptions& options_;
  int devices_;
  Budget budget_;
  Terrain terrain_;
  bool go_alike_ = false;
  Guesses guesses_;
  Decisions guessed_;  // Those that depend on unknown data.
  DeadlockReport report_;
};

// What real values in place of guessed trip counts have shown.
struct Trials {
  std::vector<int64_t> judged;
  DeadlockReport worst;  // The first with the gravest finding, or else the last.
};

// Stops at a value that cannot be judged, or, unless `may_guess`, not without a guess.
Trials TryEach(const TripCounts& counts, std::span<const hlo::Module* const> modules,
               const DeadlockOptions& options, int64_t steps, bool may_guess) {
  DeadlockOptions trial = options;
  trial.max_steps = steps / std::ssize(counts.values);
  const auto severity = [](const DeadlockReport& report) {
    return !report.finding ? 0 : report.finding->rule == Rule::kNeedsBuffering ? 1 : 2;
  };
  Trials trials;
  for (const int64_t value : counts.values) {
    trial.inputs = counts.InputsAt(value, modules, options.inputs);
    Analysis analysis(modules, trial);
    absl::StatusOr<DeadlockReport> report = analysis.Run();
    if (!report.ok() || (analysis.HasGuessed() && !may_guess)) break;
    trials.judged.push_back(value);
    if (trials.worst.finding && severity(*report) <= severity(trials.worst)) continue;
    trials.worst = *std::move(report);
    if (!trials.worst.finding) continue;
    trials.worst.assumptions.push_back(absl::StrCat("it was found with ",
                                                    absl::StrJoin(counts.names, " and "), " at ",
                                                    value, " on all devices"));
  }
  return trials;
}

// A finding gives way to what real counts show, if all of them can be judged.
DeadlockReport DoubtFinding(DeadlockReport report, const Analysis& analysis,
                            std::span<const hlo::Module* const> modules,
                            const DeadlockOptions& options) {
  const std::optional<TripCounts> counts = analysis.GuessedCounts();
  if (!analysis.GuessesMayBeTied() || !counts || counts->lacks_constants) return report;
  Trials trials = TryEach(*counts, modules, options, options.max_steps, /*may_guess=*/true);
  if (trials.judged.size() < counts->values.size()) return report;
  if (!trials.worst.finding) {
    trials.worst.assumptions.push_back(
        absl::StrCat("assumed that all devices go the same way in the loops that depend on ",
                     absl::StrJoin(counts->names, " and "), ", which was tried at ",
                     absl::StrJoin(trials.judged, ", ")));
  }
  return std::move(trials.worst);
}

// The lack of one gives way only to a finding that rests on no guess, not even on how two
// parameters or two shards are related.
DeadlockReport DoubtSuccess(DeadlockReport report, const Analysis& analysis,
                            std::span<const hlo::Module* const> modules,
                            const DeadlockOptions& options) {
  if (analysis.GuessesMayBeTied()) {
    report.assumptions.emplace_back(
        "assumed that all loops whose counts depend on data run equally often");
  } else if (!analysis.GuessedCountMayVary()) {
    return report;
  }
  const std::optional<TripCounts> counts = analysis.GuessedCounts();
  if (!counts || !counts->AreOneNumber()) return report;
  // Each replica has arguments of its own, as for a loop from `4 * id` to an end that is passed in.
  if (modules[0]->Replicas() > 1 && analysis.GuessedCountMayVary()) return report;
  Trials trials = TryEach(*counts, modules, options, options.max_steps / 4, /*may_guess=*/false);
  if (trials.worst.finding) return std::move(trials.worst);
  if (trials.judged.empty()) return report;
  report.assumptions.push_back(absl::StrCat("the devices were also followed with ",
                                            *counts->names.begin(), " at ",
                                            absl::StrJoin(trials.judged, ", ")));
  // Such as that a message is never received.
  for (std::string& assumption : trials.worst.assumptions) {
    if (std::ranges::count(report.assumptions, assumption) > 0) continue;
    report.assumptions.push_back(std::move(assumption));
  }
  return report;
}

}  // namespace
}  // namespace deadlock

absl::StatusOr<DeadlockReport> FindDeadlock(std::span<const hlo::Module* const> modules,
                                            const DeadlockOptions& options) {
  LOCKSTEP_CHECK(modules.size() == 1 || std::ssize(modules) == modules[0]->Devices());
  deadlock::Analysis analysis(modules, options);
  LOCKSTEP_ASSIGN_OR_RETURN(DeadlockReport report, analysis.Run());
  if (report.finding) return deadlock::DoubtFinding(std::move(report), analysis, modules, options);
  return deadlock::DoubtSuccess(std::move(report), analysis, modules, options);
}

}  // namespace lockstep::reference
