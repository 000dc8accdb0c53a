// The model on its own, with calls from several threads.
#include "lockstep/reference/model/model.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <set>
#include <string>
#include <unordered_set>

#include "lockstep/fuzz/traces/printing.h"
#include "lockstep/fuzz/traces/trace_programs.h"

namespace lockstep::reference {
namespace {

using Kind = call::Argument::Kind;

class ModelTest : public testing::Test {
 protected:
  CallId Begin(const Call& call) {
    const CallId id = next_id_++;
    model_.Begin(id, /*thread=*/static_cast<int>(id), call);
    return id;
  }

  // Takes obligatory steps while there are any, and completes what has ended. Work that nobody
  // waits for stays unfinished.
  Handle Do(const Call& call) {
    const CallId id = Begin(call);
    while (true) {
      for (const CallId ended : model_.Ended()) EXPECT_TRUE(model_.Complete(ended).ok());
      std::vector<Step> steps = model_.Steps(Model::Scope::kAwaited);
      const auto step = std::ranges::find_if(steps, &Step::obligatory);
      if (step == steps.end()) return Origin(id);
      model_ = std::move(step->next);
    }
  }

  Handle NewBuffer() { return Do(call::Allocate{{ElementType::kS32, {2}}}); }

  // How the calls in progress stand, in each state where a backend may stay.
  std::set<std::string> Endings(Model::Scope scope = Model::Scope::kAll) const {
    std::set<std::string> endings;
    std::unordered_set<Model, Model::Hash> seen = {model_};
    for (std::vector<Model> to_visit = {model_}; !to_visit.empty();) {
      const Model model = std::move(to_visit.back());
      to_visit.pop_back();
      const std::vector<Step> steps = model.Steps(scope);
      for (const Step& step : steps) {
        if (seen.insert(step.next).second) to_visit.push_back(step.next);
      }
      if (std::ranges::any_of(steps, &Step::obligatory)) continue;
      std::string ending;
      for (const auto& [id, call] : model.state().calls) {
        if (!ending.empty()) ending += " | ";
        if (call.phase != Phase::kEnded) {
          ending += "waits";
        } else {
          ending +=
              fuzz::Describe(Outcome{.code = call.outcome->code, .value = call.outcome->value});
        }
      }
      endings.insert(ending);
    }
    return endings;
  }

  using Set = std::set<std::string>;
  Model model_;
  CallId next_id_ = 1;
};

TEST_F(ModelTest, ForgetsWhatNothingRefersTo) {  // buffer.5, variable.1
  const Handle buffer = NewBuffer();
  const Handle variable = Do(call::NewVariable{buffer});
  const Handle lock = Do(call::Lock{{{variable}}});
  const Handle copy = Do(call::CopyStart{buffer});
  Do(call::ReleaseChannel{Do(call::NewChannel{})});
  Do(call::ReleasePermute{Do(call::NewPairs{1, {}})});
  Do(call::ReleaseBuffer{buffer});
  Do(call::ReleaseBuffer{copy});
  Do(call::ReleaseVariable{variable});
  EXPECT_FALSE(model_ == Model());
  Do(call::Unlock{lock});
  EXPECT_TRUE(model_ == Model());
  EXPECT_EQ(Model::Hash()(model_), Model::Hash()(Model()));
}

TEST_F(ModelTest, AThreadBeginsOnceItsLastCallIsAdmitted) {  // call.1
  model_.Begin(1, /*thread=*/0, call::NewChannel{});
  EXPECT_FALSE(model_.CanBegin(0));
  EXPECT_TRUE(model_.CanBegin(1));
  EXPECT_TRUE(model_.Steps().at(0).next.CanBegin(0));
}

TEST_F(ModelTest, KnowsTheCallersDuties) {  // call.3
  const Handle channel = Do(call::NewChannel{});
  const Handle buffer = NewBuffer();
  const Handle alias = Do(call::RetainBuffer{buffer});
  const Handle donated = NewBuffer();
  Begin(call::RegisterSend{channel});
  Begin(call::Recv{channel});
  Begin(call::ReleaseBuffer{buffer});
  Begin(call::Execute{Handle{}, {{{Kind::kDonatedBuffer, donated}}}});
  const CallId allocation = Begin(call::Allocate{});
  for (const Call& call :
       {Call(call::Send{channel}), Call(call::Recv{channel}), Call(call::Read{buffer}),
        Call(call::Read{donated}), Call(call::Read{Origin(allocation)})}) {
    EXPECT_FALSE(model_.IsWithinDuties(0, call)) << fuzz::Describe(call);
  }
  for (const Call& call : {Call(call::RegisterSend{channel}), Call(call::ReleaseChannel{channel}),
                           Call(call::ReleaseBuffer{alias})}) {
    EXPECT_TRUE(model_.IsWithinDuties(0, call)) << fuzz::Describe(call);
  }
}

TEST_F(ModelTest, ACancelRacesWithARendezvous) {  // channel.10
  const Handle channel = Do(call::NewChannel{ChannelType::kHostToDevice, 0});
  Do(call::RegisterRecv{channel});
  const CallId send = CallOf(Do(call::Send{channel, 7}));
  Begin(call::Recv{channel});
  Begin(call::Cancel{send});
  EXPECT_EQ(Endings(), Set({"OK | OK | OK", "CANCELLED | waits | OK"}));
}

TEST_F(ModelTest, OppositeSetsCannotDeadlock) {  // variable.3
  const Handle a = Do(call::NewVariable{});
  const Handle b = Do(call::NewVariable{});
  Begin(call::Lock{{{a}, {b}}});
  Begin(call::Lock{{{b}, {a}}});
  EXPECT_EQ(Endings(), Set({"OK | waits", "waits | OK"}));
}

TEST_F(ModelTest, AReaderMayPassAWaitingWriterButNeedNot) {  // variable.2
  const Handle variable = Do(call::NewVariable{});
  Do(call::Lock{{{variable, /*read_only=*/true}}});
  Do(call::Lock{{{variable}}});
  Begin(call::Lock{{{variable, /*read_only=*/true}}});
  EXPECT_EQ(Endings(), Set({"waits | OK", "waits | waits"}));
}

TEST_F(ModelTest, OnlyConflictingTryLocksMayBothFail) {  // variable.6
  const Handle variable = Do(call::NewVariable{});
  const Model start = model_;
  for (const bool read_only : {false, true}) {
    model_ = start;
    Begin(call::Lock{{{variable, read_only}}, /*wait=*/false});
    Begin(call::Lock{{{variable, read_only}}, /*wait=*/false});
    EXPECT_EQ(Endings(), read_only ? Set({"OK | OK"})
                                   : Set({"OK | UNAVAILABLE", "UNAVAILABLE | OK",
                                          "UNAVAILABLE | UNAVAILABLE"}));
  }
}

TEST_F(ModelTest, ARunThatOverwritesAPermutesInputMayWaitForIt) {  // buffer.6
  const Handle increment = Do(call::Compile{fuzz::TraceProgram("increment")});
  const Handle accumulate = Do(call::Compile{fuzz::TraceProgram("accumulate")});
  const Handle permute = Do(call::NewPairs{2, {{0, 1}}});
  const Handle input = NewBuffer();
  const Handle bystander = NewBuffer();
  Do(call::Permute{permute, 0, input});
  const Handle output =
      Do(call::Execute{accumulate, {{{Kind::kDonatedBuffer, input}, {Kind::kBuffer, bystander}}}});
  // This run has to wait only because the first one reads what it overwrites.
  const Handle indirect = Do(call::Execute{increment, {{{Kind::kDonatedBuffer, bystander}}}});
  Begin(call::Read{output});
  Begin(call::Read{indirect});
  EXPECT_TRUE(Endings().contains("waits | waits | waits"));
  EXPECT_TRUE(Endings().contains("waits | s32[2]{0, 0} | s32[2]{1, 100}"));
  Begin(call::AbortPermute{permute});
  EXPECT_EQ(Endings(), Set({"ABORTED | s32[2]{0, 0} | s32[2]{1, 100} | OK"}));
}

TEST_F(ModelTest, RacingUpdatesAreNeitherLostNorMixed) {  // execute.4
  const Handle increment = Do(call::Compile{fuzz::TraceProgram("increment")});
  const Handle accumulate = Do(call::Compile{fuzz::TraceProgram("accumulate")});
  const Handle initial = NewBuffer();
  const Handle variable = Do(call::NewVariable{initial});
  Do(call::ReleaseBuffer{initial});
  Do(call::Execute{increment, {{{Kind::kVariable, variable, 0}}}});
  const Handle zeros = NewBuffer();
  const Handle swap = Do(call::Compile{fuzz::TraceProgram("swap")});
  Begin(call::Execute{accumulate, {{{Kind::kVariable, variable, 0}, {Kind::kBuffer, zeros}}}});
  const CallId reader =
      Begin(call::Execute{swap, {{{Kind::kVariable, variable}, {Kind::kBuffer, zeros}}}});
  Begin(call::Read{Origin(reader, 1)});
  const Set endings = {"OK | OK | s32[2]{1, 100}", "OK | OK | s32[2]{2, 200}",
                       "OK | OK | INVALID_ARGUMENT"};  // If the read comes before the launch.
  EXPECT_EQ(Endings(), endings);
  EXPECT_EQ(Endings(Model::Scope::kAwaited), endings);
}

}  // namespace
}  // namespace lockstep::reference
