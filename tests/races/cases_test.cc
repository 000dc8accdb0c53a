// Trace and race cases: they raise no false alarm, reach what they should, and shrink.
#include "lockstep/fuzz/traces/cases.h"

#include <gtest/gtest.h>

#include <functional>
#include <map>
#include <mutex>
#include <numeric>
#include <set>
#include <string>
#include <thread>

#include "lockstep/fuzz/threadless.h"
#include "lockstep/fuzz/traces/script.h"
#include "lockstep/fuzz/traces/trace_programs.h"
#include "races/subjects.h"

namespace lockstep::fuzz {
namespace {

using reference::Origin;
using Completion = Backend::Completion;
using Generate = std::unique_ptr<Case> (*)(Choices&, const Capabilities*);
// Sees a call on its way to the reference, and may change it or its completion.
using Meddle = std::function<void(CallId, Call&, Completion&)>;

class Meddler final : public ThreadlessBackend {
 public:
  Meddler(Meddle meddle, uint64_t seed)
      : meddle_(std::move(meddle)), inner_(reference::NewBackend(seed)) {}

  void Begin(CallId id, const Call& call, Completion complete) override {
    Call changed = call;
    {
      const std::lock_guard lock(mutex_);
      meddle_(id, changed, complete);
    }
    inner_->Begin(id, changed, std::move(complete));
  }
  bool Progress() override { return inner_->Progress(); }
  absl::StatusOr<RunResult> Run(const hlo::Module& module, const DeviceValues& inputs,
                                const RunOptions& options) override {
    return inner_->Run(module, inputs, options);
  }

 private:
  std::mutex mutex_;
  Meddle meddle_;
  std::unique_ptr<Backend> inner_;
};

// Each backend gets a copy of `meddle`.
Subject Meddled(const Meddle& meddle) {
  return {[meddle](uint64_t seed) { return std::make_unique<Meddler>(meddle, seed); }};
}

std::unique_ptr<Case> Generated(Generate generate, uint64_t seed) {
  SeededChoices choices(seed);
  return generate(choices, nullptr);
}

// Gives the rules that were exercised.
std::set<Rule> ExpectAgreement(Generate generate, const Subject& subject, uint64_t cases) {
  std::set<Rule> exercised;
  uint64_t unknown = 0;
  for (uint64_t seed = 0; seed < cases && !testing::Test::HasFailure(); ++seed) {
    const Trial trial = Generated(generate, seed)->Try(subject);
    EXPECT_NE(trial.verdict, kDisagrees) << "seed " << seed << "\n" << trial.details;
    unknown += trial.verdict == Trial::Verdict::kUnknown;
    for (const auto& [rule, count] : trial.rules_exercised) exercised.insert(rule);
  }
  EXPECT_LE(unknown, 1 + cases / 100);
  return exercised;
}

TEST(TraceCases, TheRuntimeAgrees) {
  const std::set<Rule> exercised = ExpectAgreement(GenerateTraceCase, Provoked(), Many(2400));
  for (const Rule rule : {Rule::kCompletesOnce, Rule::kCallbackIsFree, Rule::kStatusCodes,
                          Rule::kLockOrder, Rule::kSourceLives, Rule::kDonation}) {
    EXPECT_TRUE(exercised.contains(rule)) << Label(rule);
  }
}
TEST(TraceCases, TheReferenceAgrees) { ExpectAgreement(GenerateTraceCase, Reference(), Many(400)); }
TEST(RaceCases, TheRuntimeAgrees) { ExpectAgreement(GenerateRaceCase, Provoked(), Many(600)); }
TEST(RaceCases, TheReferenceAgrees) { ExpectAgreement(GenerateRaceCase, Reference(), Many(200)); }

TEST(EnumeratedCases, DifferAndTheRuntimeAgrees) {
  std::set<std::string> seen;
  for (int number = 0; number < EnumeratedTraceCount(); ++number) {
    const std::unique_ptr<Case> tiny = EnumeratedTraceCase(number);
    const Trial trial = tiny->Try(Provoked());
    ASSERT_EQ(trial.verdict, kAgrees) << trial.details;
    const std::string text = tiny->Text();
    seen.insert(text.substr(text.find('\n')));
  }
  // With one rank, the order of arrival makes no difference.
  EXPECT_EQ(seen.size(), EnumeratedTraceCount() - 2);
}

TEST(EnumeratedCases, HoldEveryPartialPermutationOfFourRanks) {  // permute.4
  std::set<std::map<int, int>> seen;
  const Subject subject = Meddled([&](CallId, Call& call, Completion&) {
    const auto* permute = std::get_if<call::NewPairs>(&call);
    if (permute == nullptr || permute->ranks != 4) return;
    std::map<int, int> targets;
    for (const auto& [source, target] : permute->pairs) targets[source] = target;
    seen.insert(targets);
  });
  for (int number = 0; number < 600; ++number) EnumeratedTraceCase(number)->Try(subject);
  EXPECT_EQ(seen.size(), 209);
}

void ExpectCaughtAndShrunk(Generate generate, const Meddle& fault, Rule rule, int size) {
  const Subject subject = Meddled(fault);
  for (uint64_t seed = 0; seed < 5000; ++seed) {
    std::unique_ptr<Case> tried = Generated(generate, seed);
    if (tried->Try(subject).rule != rule) continue;
    tried = Shrunk(std::move(tried), subject);
    EXPECT_LE(tried->Size(), size) << tried->Text();
    return;
  }
  ADD_FAILURE() << "not caught";
}

TEST(TraceCases, CatchACallThatIsLostInsideACallback) {  // call.2
  static int depth = 0;
  const Meddle fault = [](CallId, Call&, Completion& complete) {
    complete = [is_lost = depth > 0, inner = std::move(complete)](Outcome outcome) mutable {
      ++depth;
      if (!is_lost) inner(std::move(outcome));
      --depth;
    };
  };
  ExpectCaughtAndShrunk(GenerateTraceCase, fault, Rule::kCompletesOnce, 2);
}

TEST(TraceCases, CatchAFaultInWidePermutesOnly) {  // permute.4
  const Meddle fault = [](CallId, Call& call, Completion&) {
    if (auto* permute = std::get_if<call::NewPairs>(&call)) {
      std::erase_if(permute->pairs, [&](const auto& pair) { return pair.source >= 11; });
    }
  };
  ExpectCaughtAndShrunk(GenerateTraceCase, fault, Rule::kPermuteDone, 8);
}

TEST(TraceCases, ShrinkAPermutationToTheRanksThatMatter) {  // permute.2
  size_t ranks = 0;
  const Subject accepts_any_targets = Meddled([&](CallId, Call& call, Completion&) {
    auto* whole = std::get_if<call::NewPermutation>(&call);
    if (whole == nullptr) return;
    ranks = whole->devices.size();
    if (std::ranges::max(whole->permutation) >= ranks) return;
    std::iota(whole->permutation.begin(), whole->permutation.end(), 0);
  });
  const Script script = {{{1, call::NewPermutation{{0, 1, 2, 3, 4}, {1, 2, 4, 4, 0}}}}};
  const auto smallest = Shrunk(NewCase(script), accepts_any_targets);
  EXPECT_EQ(smallest->Try(accepts_any_targets).verdict, kDisagrees);
  EXPECT_EQ(ranks, 2);
}

TEST(TraceCases, CatchAndShrinkAWrongResult) {  // execute.3
  const Meddle fault = [](CallId, Call& call, Completion&) {
    auto* execute = std::get_if<call::Execute>(&call);
    if (execute != nullptr && execute->arguments.size() == 1) {
      std::ranges::reverse(execute->arguments[0]);
    }
  };
  ExpectCaughtAndShrunk(GenerateTraceCase, fault, Rule::kResults, 10);
}

// Whichever way the threads interleave, one of them is not the first.
TEST(RaceCases, CatchAFaultThatNeedsASecondThread) {  // call.1
  const Meddle fault = [first = std::thread::id()](CallId, Call&, Completion& complete) mutable {
    if (first == std::thread::id()) first = std::this_thread::get_id();
    if (first == std::this_thread::get_id()) return;
    complete = [inner = std::move(complete)](const Outcome& outcome) mutable {
      inner(outcome);
      inner(outcome);
    };
  };
  ExpectCaughtAndShrunk(GenerateRaceCase, fault, Rule::kCompletesOnce, 4);
}

TEST(RaceCases, KeepConflictingCallsApart) {  // call.3
  Script script = {{{1, call::Allocate{UsualType()}}}};
  for (CallId id = 2; id < 6; ++id) {
    script.steps.push_back({.id = id,
                            .call = call::Write{Origin(1), TaggedValue(UsualType(), id)},
                            .pace = Pace::kRush,
                            .thread = static_cast<int>(id % 4 + 1)});
  }
  const std::unique_ptr<Case> race = NewCase(script);
  for (int i = 0; i < 10; ++i) {
    const Trial trial = race->Try(Provoked());
    ASSERT_EQ(trial.verdict, kAgrees) << trial.details;
    EXPECT_EQ(trial.rules_exercised.at(Rule::kCompletesOnce), 6 * race->Size());  // Six runs.
  }
}

TEST(Endings, OnlyDrainingShowsAnUnlockThatFreesNothing) {  // call.1
  const Subject subject = Meddled([](CallId, Call& call, Completion&) {
    if (std::holds_alternative<call::Unlock>(call)) call = call::Cancel{};
  });
  const call::Lock lock{{{Origin(1)}}};
  const Trace steps = {{1, call::NewVariable{}}, {2, lock}, {3, lock}};
  EXPECT_EQ(NewCase(Script{steps, Ending::kRest})->Try(subject).verdict, kAgrees);
  EXPECT_EQ(NewCase(Script{steps, Ending::kAbrupt})->Try(subject).verdict, kAgrees);
  EXPECT_EQ(NewCase(Script{steps, Ending::kDrain})->Try(subject).rule, Rule::kCompletesOnce);
}

// Takes offers at random, and mostly those that keep the size, which are the ones that could cycle.
TEST(Shrinking, OffersAreValidAndNeverLeadInACircle) {
  for (uint64_t seed = 0; seed < Many(64); ++seed) {
    SeededChoices choices(seed);
    std::unique_ptr<Case> current =
        seed % 2 == 0 ? GenerateTraceCase(choices) : GenerateRaceCase(choices);
    std::set<std::string> seen;
    while (current != nullptr) {
      ASSERT_TRUE(seen.insert(current->Text()).second) << current->Text();
      ASSERT_TRUE(ReadJsonLinesCase(current->Text(), "offer").ok()) << current->Text();
      std::unique_ptr<Case> taken;
      current->OfferSimpler([&](std::unique_ptr<Case> simpler) {
        EXPECT_LE(simpler->Size(), current->Size());
        if (choices.OneIn(simpler->Size() == current->Size() ? 2 : 100)) taken = std::move(simpler);
        return taken != nullptr;
      });
      current = std::move(taken);
    }
  }
}

}  // namespace
}  // namespace lockstep::fuzz
