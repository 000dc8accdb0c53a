// Provocation, program cases, their files and their shrinking.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <fstream>
#include <set>
#include <thread>

#include "absl/strings/str_replace.h"
#include "lockstep/fuzz/agreement/rounding.h"
#include "lockstep/fuzz/programs/case_file.h"
#include "lockstep/fuzz/programs/cases.h"
#include "lockstep/fuzz/provocation/dirty_memory.h"
#include "lockstep/fuzz/provocation/provoked.h"
#include "lockstep/optimized/runtime/context.h"
#include "lockstep/reference/interpreter/interpreter.h"
#include "support/effort.h"

namespace lockstep::fuzz {
namespace {

using enum hlo::Opcode;
using enum Trial::Verdict;
using optimized::internal::Task;
using testing::HasSubstr;

constexpr int kScale = kSanitized ? 1 : 4;

Subject Provoked() { return {.make = NewProvokedBackend}; }

std::unique_ptr<Case> FromSeed(uint64_t seed) {
  SeededChoices choices(seed);
  return GenerateProgramCase(choices);
}

std::string Fixture() {
  std::ifstream file(LOCKSTEP_SOURCE_DIR "/tests/shrinking/version_1.hlo");
  return {std::istreambuf_iterator<char>(file), {}};
}

// The reference, on a module that a fault has changed. The fault is told how many runs came before.
using Fault = std::function<absl::Status(hlo::Instruction&, int runs)>;

class FaultyBackend final : public Backend {
 public:
  explicit FaultyBackend(Fault fault) : fault_(std::move(fault)) {}

  void Begin(CallId, const Call&, Completion) override { FAIL() << "programs make no calls"; }
  bool Progress() override { return false; }
  absl::StatusOr<RunResult> Run(const hlo::Module& module, const DeviceValues& inputs,
                                const RunOptions& options) override {
    hlo::Module changed = module;
    for (hlo::Computation& computation : changed.computations) {
      for (hlo::Instruction& instruction : computation.instructions) {
        LOCKSTEP_RETURN_IF_ERROR(fault_(instruction, runs_));
      }
    }
    ++runs_;
    return reference::Interpret(changed, inputs, options);
  }

 private:
  Fault fault_;
  int runs_ = 0;
};

Subject Faulty(const Fault& fault) {
  return {.make = [fault](uint64_t) { return std::make_unique<FaultyBackend>(fault); }};
}

Subject LosingAPair(const std::set<hlo::Opcode>& opcodes, int first_run = 0) {
  return Faulty([=](hlo::Instruction& instruction, int runs) {
    auto& pairs = instruction.pairs;
    if (runs >= first_run && opcodes.contains(instruction.opcode) && pairs && pairs->size() > 1) {
      pairs->pop_back();
    }
    return absl::OkStatus();
  });
}

std::unique_ptr<Case> Follow(std::unique_ptr<Case> start, absl::FunctionRef<bool(Case&)> wants) {
  while (true) {
    std::unique_ptr<Case> next;
    start->OfferSimpler([&](std::unique_ptr<Case> offer) {
      if (wants(*offer)) next = std::move(offer);
      return next != nullptr;
    });
    if (next == nullptr) return start;
    start = std::move(next);
  }
}

std::vector<int> OrderOfTasks(uint64_t seed) {
  static std::vector<int> order;
  const auto context = NewProvokedContext(seed);
  std::array<Task, 4> tasks;
  for (int i = 0; i < tasks.size(); ++i) {
    tasks[i].device = i;
    tasks[i].run = [](Task& task) { order.push_back(task.device); };
    context->scheduler.Post(tasks[i]);
  }
  while (context->scheduler.RunOne()) {
  }
  return std::exchange(order, {});
}

TEST(Provocation, ReachesEveryOrderAndRepeatsEach) {
  std::set<std::vector<int>> orders;
  for (int seed = 0; seed < 1000; ++seed) {
    if (!IsThreadlessSeed(seed)) continue;
    ASSERT_EQ(OrderOfTasks(seed), OrderOfTasks(seed));
    orders.insert(OrderOfTasks(seed));
  }
  EXPECT_EQ(orders.size(), 24);
}

TEST(Provocation, AnEndlessTaskStarvesNobody) {
  for (int seed = 0; seed < 50; ++seed) {
    static std::atomic<bool> stop;
    stop = false;
    std::array<Task, 2> tasks;
    const auto context = NewProvokedContext(seed);
    tasks[0].run = [](Task&) { stop = true; };
    tasks[0].device = 0;
    tasks[1].run = [](Task& task) {
      if (!stop) task.scheduler->Post(task);
    };
    tasks[1].scheduler = &context->scheduler;
    for (Task& task : tasks) context->scheduler.Post(task);
    for (int i = 0; i < 1000 && context->scheduler.RunOne(); ++i) {
    }
    EXPECT_TRUE(stop || !IsThreadlessSeed(seed)) << seed;
  }
}

TEST(Provocation, MemoryIsDirtyThenPoisonedThenReused) {
  DirtyMemory memory;
  auto* block = static_cast<uint8_t*>(memory.allocate(100));
  EXPECT_EQ(block[99], DirtyMemory::kFresh);
  memory.deallocate(block, 100);
  EXPECT_EQ(block[99], DirtyMemory::kFreed);
  EXPECT_EQ(memory.allocate(90), block);
  memory.deallocate(block, 90);
}

TEST(Provocation, MemoryIsDirtyUnderTheCalmSeedToo) {
  const auto context = NewProvokedContext(0);
  auto* block = static_cast<uint8_t*>(context->memory->allocate(100));
  EXPECT_EQ(block[99], DirtyMemory::kFresh);
  context->memory->deallocate(block, 100);
}

// call.2
TEST(Provocation, ServesSeveralThreadsAndCallbacksThatBlock) {
  const programs::Program program = programs::ParseScript(Fixture(), "f")->programs[1];
  const DeviceValues& inputs = program.runs[0].inputs;
  for (int seed = 0; seed < 10 * kScale; ++seed) {
    const auto backend = NewProvokedBackend(seed);
    const auto run = [&] {
      EXPECT_EQ(backend->Run(program.module, inputs, {})->outputs[1][0], inputs[0][0]);
    };
    const std::jthread first(run);
    const std::jthread second(run);
    Handle buffer;
    std::atomic<bool> is_done = false;
    backend->Begin(1, call::Allocate{inputs[0][0].type},
                   [&](const Outcome& outcome) { buffer = outcome.handles[0]; });
    backend->Begin(2, call::Read{buffer}, [&](const Outcome&) {
      run();
      is_done = true;
    });
    while (!is_done) {
      if (!backend->Progress()) std::this_thread::yield();
    }
  }
}

// call.1: although the library's call blocks, Begin does not.
TEST(Provocation, ThoroughSeedsBlockOnThreadsOfTheirOwn) {
  const auto backend = NewProvokedBackend(kFirstThoroughSeed);
  std::map<CallId, Outcome> outcomes;
  std::thread::id receiver;
  const auto begin = [&](CallId id, const Call& call) {
    backend->Begin(id, call, [&, id](const Outcome& outcome) {
      outcomes[id] = outcome;
      if (outcome.message) receiver = std::this_thread::get_id();
    });
  };
  begin(1, call::NewChannel{ChannelType::kHostToDevice, 0});
  const Handle channel = outcomes.at(1).handles.at(0);
  begin(2, call::RegisterRecv{channel});
  begin(3, call::Recv{channel});
  EXPECT_FALSE(outcomes.contains(3));
  begin(4, call::Send{channel, 7, /*wait=*/false});
  while (backend->Progress()) {
  }
  EXPECT_EQ(outcomes.at(3).message, 7);
  EXPECT_NE(receiver, std::this_thread::get_id());
}

// execute.3
TEST(ProgramCases, AgreeUnderProvocationAndSurviveTheirFiles) {
  std::map<Rule, int64_t> exercised;
  for (int seed = 0; seed < 250 * kScale; ++seed) {
    const std::string text = FromSeed(seed)->Text();
    const auto read = ReadProgramCase(text, "f");
    ASSERT_TRUE(read.ok()) << read.status() << "\n" << text;
    ASSERT_EQ((*read)->Text(), text);
    Trial trial = (*read)->Try(Provoked());
    ASSERT_EQ(trial.verdict, kAgrees) << trial.summary << "\n" << text;
    exercised.merge(trial.rules_exercised);
  }
  for (Rule rule : {Rule::kPermuteDelivers, Rule::kSendRecv, Rule::kGroupModes, Rule::kSourceLives,
                    Rule::kDonation, Rule::kHostTransfer, Rule::kAsync}) {
    EXPECT_GT(exercised[rule], 0) << Label(rule);
  }
}

// permute.4, channel.12, collective.2, collective.3 and execute.9.
TEST(ProgramCases, EnumeratedOnesAreDistinctAndAgree) {
  std::set<std::string> texts;
  int permutes = 0;
  int mismatches = 0;
  for (int i = 0; i < EnumeratedProgramCount(); ++i) {
    const auto tiny = EnumeratedProgramCase(i);
    const std::string text = tiny->Text();
    const Trial trial = tiny->Try(Provoked());
    ASSERT_EQ(trial.verdict, kAgrees) << trial.summary << "\n" << text;
    mismatches += trial.rules_exercised.contains(Rule::kCollectivesMatch) ? 1 : 0;
    ASSERT_TRUE(texts.insert(text.substr(text.find("exactness"))).second);
    const bool branches = text.find("conditional") != std::string::npos;
    permutes += !branches && text.find("collective-permute") != std::string::npos ? 1 : 0;
  }
  EXPECT_EQ(permutes, 2 * (2 + 7 + 34 + 209));
  // Six calls meet on a group, and two of those differ only in form. Two permutes differ in their
  // id.
  EXPECT_EQ(mismatches, 6 * 5 - 2 + 2);
}

TEST(ProgramCases, NameTheRuleAndThePlace) {
  const auto fixture = ReadProgramCase(Fixture(), "f").value();
  EXPECT_EQ(fixture->Try(Provoked()).verdict, kAgrees);
  const Trial trial = fixture->Try(LosingAPair({kCollectivePermute}));
  EXPECT_EQ(trial.rule, Rule::kPermuteDelivers);
  EXPECT_THAT(trial.summary, HasSubstr("run 1, device 0, result 0, index [0]: expected 3, got 0"));
  const auto verdict = [&](const absl::Status& status) {
    return fixture->Try(Faulty([&](hlo::Instruction&, int) { return status; })).verdict;
  };
  EXPECT_EQ(verdict(absl::UnimplementedError("")), kUnknown);
  EXPECT_EQ(verdict(absl::ResourceExhaustedError("")), kUnknown);
  EXPECT_EQ(verdict(absl::InvalidArgumentError("")), kDisagrees);
}

// execute.3
TEST(ProgramCases, BlameALoopThatEndsOnlyOnTheReference) {
  const auto loop = ReadProgramCase(R"(// lockstep: version 1
// lockstep: seed 0
// lockstep: exactness bits
// lockstep: run capacity 1 seed 0 loop-steps 100
// lockstep: device 0 input 0 s32[] 1
HloModule loop
condition {
  i = s32[] parameter(0)
  limit = s32[] constant(8)
  ROOT proceeds = pred[] compare(i, limit), direction=LT
}
body {
  j = s32[] parameter(0)
  ROOT next = s32[] add(j, j)
}
ENTRY main {
  x = s32[] parameter(0)
  ROOT end = s32[] while(x), condition=condition, body=body
})",
                                    "f");
  const Trial trial = loop.value()->Try(Faulty([](hlo::Instruction& instruction, int) {
    if (instruction.opcode == kAdd) instruction.opcode = kMultiply;
    return absl::OkStatus();
  }));
  EXPECT_EQ(trial.rule, Rule::kResults) << trial.summary;
}

constexpr char kHostEcho[] = R"(HloModule echo
ENTRY main {
  order = token[] after-all()
  recv = (s32[], u32[], token[]) recv(order), channel_id=1, is_host_transfer=true
  box = ((s32[], u32[], token[])) tuple(recv)
  again = (s32[], u32[], token[]) get-tuple-element(box), index=0
  context = u32[] get-tuple-element(again), index=1
  done = (s32[], token[]) recv-done(again), channel_id=1, is_host_transfer=true
  got = s32[] get-tuple-element(done), index=0
  ROOT result = RESULT
})";

TEST(ProgramCases, HaveNoVerdictOnTheInsidesOfATransferInFlight) {
  const Subject wrong = Faulty([](hlo::Instruction& instruction, int) {
    if (instruction.opcode == kNot) instruction.opcode = kCopy;
    return absl::OkStatus();
  });
  const auto verdict = [&](const char* result) {
    const std::string text = absl::StrReplaceAll(kHostEcho, {{"RESULT", result}});
    return ReadProgramCase(text, "f").value()->Try(wrong).verdict;
  };
  EXPECT_EQ(verdict("u32[] not(context)"), kUnknown);
  EXPECT_EQ(verdict("s32[] not(got)"), kDisagrees);
  for (int seed = 0; seed < 100 * kScale; ++seed) {
    SeededChoices choices(seed);
    ASSERT_FALSE(AnalyzeRounding(GenerateProgram(choices).module).reads_transfer_in_flight) << seed;
  }
}

// channel.16
TEST(CaseFiles, VersionTwoHasHostsThatFail) {
  for (const std::string host : {"missing", "failing", "mistaken"}) {
    const std::string text = R"(// lockstep: version 2
// lockstep: seed 0
// lockstep: exactness bits
// lockstep: run capacity 1 seed 0 loop-steps 1
// lockstep: host )" + host + "\n";
    const std::string module = absl::StrReplaceAll(kHostEcho, {{"RESULT", "s32[] not(got)"}});
    const auto read = ReadProgramCase(text + module, "f").value();
    EXPECT_THAT(read->Text(), testing::StartsWith(text));
    const Trial trial = read->Try(Provoked());
    EXPECT_EQ(trial.verdict, kAgrees);
    EXPECT_THAT(trial.summary, HasSubstr("on the reference too: channel.16"));
  }
}

TEST(CaseFiles, VersionOneOpensInAnyDress) {
  const programs::Script script = programs::ParseScript(Fixture(), "f").value();
  EXPECT_EQ(script.seed, 5);
  EXPECT_THAT(script.programs[0].runs[0].inputs[0][0].As<uint32_t>(),
              testing::ElementsAre(0x80000000, 0x3dcccccd, 0xff800000, 0x7fc00000, 0x7fc00001));
  EXPECT_EQ(script.programs[1].runs[1].send_capacity, 2);
  EXPECT_TRUE(programs::ParseScript(PrintScript(script), "f").value() == script);
  const std::string dressed = "\xEF\xBB\xBF" + absl::StrReplaceAll(Fixture(), {{"\n", "\r\n  "}});
  EXPECT_TRUE(programs::ParseScript(dressed, "f").value() == script);
  const std::string plain = Fixture().substr(Fixture().find("HloModule swap"));
  EXPECT_EQ(ReadProgramCase(plain, "f").value()->Try(Provoked()).verdict, kAgrees);
}

TEST(CaseFiles, MistakesAreLocated) {
  const std::array<std::array<const char*, 3>, 9> mistakes = {{
      {"version 1", "version 3", "f:2: version 3 is not known"},
      {"seed 5", "seed five", "f:3: expected `seed N`"},
      {"f32[5] parameter", "f32[5 parameter", "f:6:"},
      {"values rounded", "values", "f:11: the module has 2 results, not 1"},
      {"-128 127", "-128 128", "f:13: element 1 is not a value of s8"},
      {"s8[2] 3 4", "s8[2] 3", "f:15: expected 2 elements, not 1"},
      {"capacity 2", "capacity 99999999", "f:17: the capacity is at most"},
      {"// lockstep: device 1 input 1 bf16[] 1\n", "", "f:20: expected `device 1 input 1"},
      {"{1,0}}", "{1,1}}", "f:27: permute.2"},
  }};
  for (const auto& [right, wrong, message] : mistakes) {
    const auto read = ReadProgramCase(absl::StrReplaceAll(Fixture(), {{right, wrong}}), "f");
    EXPECT_THAT(std::string(read.status().message()), testing::StartsWith(message));
  }
}

TEST(Shrinking, EndsSmallAndStillTrue) {
  for (const Subject& subject :
       {LosingAPair({kCollectivePermuteStart}), LosingAPair({kSend, kRecv}),
        LosingAPair({kCollectivePermute}, /*first_run=*/1)}) {
    const auto fails = [&](Case& tried) { return tried.Try(subject).verdict == kDisagrees; };
    std::vector<int> sizes;
    for (int seed = 0; seed < 5000 && sizes.size() < 2 * kScale + 1; ++seed) {
      if (!fails(*FromSeed(seed))) continue;
      const auto shrunk = ReadProgramCase(Follow(FromSeed(seed), fails)->Text(), "f").value();
      EXPECT_TRUE(fails(*shrunk)) << shrunk->Text();
      EXPECT_EQ(shrunk->Try(Provoked()).verdict, kAgrees) << shrunk->Text();
      sizes.push_back(shrunk->Size());
    }
    ASSERT_FALSE(sizes.empty());
    std::ranges::sort(sizes);
    EXPECT_LE(sizes[sizes.size() / 2], 10);
  }
}

TEST(Shrinking, MakesVariadicFoldsPlain) {
  const Subject subject = Faulty([](hlo::Instruction& instruction, int) {
    return instruction.opcode == kReduce ? absl::InternalError("no") : absl::OkStatus();
  });
  const auto fails = [&](Case& tried) { return tried.Try(subject).verdict == kDisagrees; };
  auto argmax = ReadProgramCase(R"(HloModule argmax
greater {
  a = s32[] parameter(0)
  i = s32[] parameter(1)
  b = s32[] parameter(2)
  j = s32[] parameter(3)
  wins = pred[] compare(a, b), direction=GT
  value = s32[] select(wins, a, b)
  index = s32[] select(wins, i, j)
  ROOT both = (s32[], s32[]) tuple(value, index)
}
ENTRY main {
  x = s32[4] parameter(0)
  y = s32[4] parameter(1)
  zero = s32[] constant(0)
  best = (s32[], s32[]) reduce(x, y, zero, zero), dimensions={0}, to_apply=greater
  ROOT where = s32[] get-tuple-element(best), index=1
})",
                                "f");
  const std::unique_ptr<Case> shrunk = Follow(std::move(argmax).value(), fails);
  EXPECT_EQ(shrunk->Size(), 6) << shrunk->Text();
}

TEST(Shrinking, ResumesAtAnyOffer) {
  const std::unique_ptr<Case> fixture = ReadProgramCase(Fixture(), "f").value();
  using Offers = std::map<int64_t, std::string>;
  const auto offers_from = [&](int64_t first) {
    Offers offers;
    fixture->OfferSimplerFrom(first, [&](int64_t number, const std::unique_ptr<Case>& offer) {
      offers[number] = offer->Text();
      return false;
    });
    return offers;
  };
  const Offers all = offers_from(0);
  ASSERT_GT(all.size(), 10);
  for (auto first = all.begin(); first != all.end(); ++first) {
    EXPECT_EQ(offers_from(first->first), Offers(first, all.end()));
  }
}

TEST(Shrinking, NoOfferRaisesAFalseAlarm) {
  for (int seed = 0; seed < Many(40); ++seed) {
    SeededChoices choices(seed);
    int offers = 0;  // A large program has thousands, so in the end the boldest are taken.
    Follow(FromSeed(seed), [&](Case& offer) {
      const Trial trial = ReadProgramCase(offer.Text(), "f").value()->Try(Provoked());
      EXPECT_EQ(trial.verdict, kAgrees) << trial.summary << "\n" << offer.Text();
      return choices.OneIn(40) || ++offers > 150;
    });
  }
}

// Without the clamp the product would round, and without the select the bits of a zero would show.
TEST(Shrinking, KeepsTheGuardsOfDelicateInstructions) {
  const auto guarded = ReadProgramCase(R"(// lockstep: version 1
// lockstep: seed 0
// lockstep: exactness values bits
// lockstep: run capacity 1 seed 0 loop-steps 1
// lockstep: device 0 input 0 f32[] 0.1
// lockstep: device 0 input 1 f32[] -0
HloModule guarded
ENTRY main {
  x = f32[] parameter(0)
  y = f32[] parameter(1)
  one = f32[] constant(1)
  whole = f32[] clamp(one, x, one)
  product = f32[] multiply(whole, whole)
  loose = f32[] negate(y)
  zero = f32[] constant(0)
  is_zero = pred[] compare(loose, zero), direction=EQ
  fixed = f32[] select(is_zero, zero, loose)
  bits = s32[] bitcast-convert(fixed)
  ROOT both = (f32[], s32[]) tuple(product, bits)
})",
                                       "f");
  int offers = 0;
  guarded.value()->OfferSimpler([&](const std::unique_ptr<Case>& offer) {
    EXPECT_THAT(offer->Text(), testing::Not(testing::AnyOf(HasSubstr("multiply(%x"),
                                                           HasSubstr("bitcast-convert(%loose"))));
    ++offers;
    return false;
  });
  EXPECT_GT(offers, 10);
}

}  // namespace
}  // namespace lockstep::fuzz
