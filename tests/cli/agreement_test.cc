#include "lockstep/fuzz/agreement/agreement.h"

#include <cmath>
#include <limits>
#include <string>
#include <vector>

#include "gtest/gtest.h"
#include "lockstep/fuzz/agreement/rounding.h"
#include "lockstep/fuzz/inputs.h"
#include "lockstep/spec/hlo/parser.h"

namespace lockstep::fuzz {
namespace {

using enum ElementType;

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

Literal Floats(const std::vector<float>& elements) {
  return Literal::Of({kF32, {std::ssize(elements)}}, elements);
}

bool Agree(float expected, float actual, const Tolerance& tolerance) {
  return !Compare(Floats({expected}), Floats({actual}), tolerance);
}

hlo::Module Parse(const std::string& text) {
  absl::StatusOr<hlo::Module> module = hlo::Parse(text);
  EXPECT_TRUE(module.ok()) << module.status();
  return module.value();
}

TEST(Agreement, ToleranceIsRelativeToTheExpectedValue) {
  EXPECT_TRUE(Agree(8, 13, {.rtol = 0.5, .atol = 1}));
  EXPECT_FALSE(Agree(8, 13.001, {.rtol = 0.5, .atol = 1}));
  EXPECT_TRUE(Agree(-8, -4, {.rtol = 0.5}));
  EXPECT_FALSE(Agree(-4, -8, {.rtol = 0.5}));
}

TEST(Agreement, NoToleranceReachesNanOrInfinity) {
  const Tolerance huge = {1e300, 1e300};
  EXPECT_TRUE(Agree(kNan, -kNan, kExact));
  EXPECT_TRUE(Agree(kInfinity, kInfinity, kExact));
  for (const float special : {kNan, kInfinity}) {
    EXPECT_FALSE(Agree(special, 1, huge));
    EXPECT_FALSE(Agree(1, special, huge));
    EXPECT_FALSE(Agree(special, -kInfinity, huge));
  }
}

TEST(Agreement, OnlyExactnessSeesTheSignOfZero) {
  EXPECT_TRUE(Agree(0.0F, -0.0F, {}));
  EXPECT_FALSE(Agree(0.0F, -0.0F, kExact));
}

TEST(Agreement, NamesTheFirstDifferenceAndCountsAll) {
  const auto matrix = [](const std::vector<int8_t>& elements) {
    return Literal::Of({kS8, {2, 3}}, elements);
  };
  const Literal zeros = matrix({0, 0, 0, 0, 0, 0});
  const std::optional<Difference> difference = Compare(
      {{zeros, zeros}, {zeros, zeros}, {zeros, zeros}},
      {{zeros, zeros}, {zeros, matrix({0, 0, 0, -1, 0, 1})}, {matrix({1, 0, 0, 0, 0, 0}), zeros}},
      Tolerance{10, 10});
  ASSERT_TRUE(difference);
  EXPECT_EQ(ToString(*difference),
            "device 1, result 1, index [1,0]: expected 0, got -1 (3 elements differ)");
}

TEST(Agreement, AWrongOrMissingArrayIsADifference) {
  const DeviceValues one = {{Floats({1})}};
  EXPECT_EQ(ToString(Compare(one, {{Floats({1, 1})}}, kExact).value()),
            "device 0, result 0: expected f32[1], got f32[2]");
  EXPECT_EQ(ToString(Compare(one, {}, kExact).value()),
            "device 0, result 0: expected f32[1], got nothing");
  EXPECT_EQ(ToString(Compare(one, {{Floats({1}), Floats({1})}}, kExact).value()),
            "device 0, result 1: expected nothing, got f32[1]");
}

TEST(Agreement, FindingsAgreeInRuleAndWaitingDevices) {
  const Finding deadlock = {Rule::kDeadlock, {}, "a", {{.device = 0}, {.device = 2}}};
  const Finding reworded = {Rule::kDeadlock, {}, "b", {{.text = "c", .device = 0}, {.device = 2}}};
  const Finding elsewhere = {Rule::kDeadlock, {}, "a", {{.device = 0}, {.device = 1}}};
  const Finding mismatch = {Rule::kCollectivesMatch, {}, "a", deadlock.notes};
  EXPECT_TRUE(FindingsAgree(std::nullopt, std::nullopt));
  EXPECT_TRUE(FindingsAgree(deadlock, reworded));
  EXPECT_TRUE(FindingsAgree(mismatch, Finding{Rule::kCollectivesMatch}));
  EXPECT_FALSE(FindingsAgree(deadlock, elsewhere));
  EXPECT_FALSE(FindingsAgree(deadlock, mismatch));
  EXPECT_FALSE(FindingsAgree(deadlock, std::nullopt));
  EXPECT_FALSE(FindingsAgree(std::nullopt, deadlock));
}

constexpr const char* kMovedAndComputed = R"(
HloModule m, num_partitions=3
ENTRY main {
  x = f32[2] parameter(0)
  moved = f32[2] collective-permute(x), channel_id=1, source_target_pairs={{0,1}}
  sum = f32[2] add(x, moved)
  ROOT both = (f32[2], f32[2]) tuple(moved, sum)
})";

TEST(Agreement, DefaultsAllowForCancellationButNotInMovedData) {
  const hlo::Module module = Parse(kMovedAndComputed);
  const Literal expected = Floats({1000, 0});
  const std::vector<Tolerance> tolerances = ResultTolerances(module, {{expected, expected}});
  EXPECT_EQ(tolerances[0], kExact);
  EXPECT_FALSE(Compare(expected, Floats({1000, 0.01}), tolerances[1]));
  EXPECT_TRUE(Compare(expected, Floats({1000, 1}), tolerances[1]));
  EXPECT_EQ(Magnitude(Floats({kInfinity, -3, kNan})), 3);
}

TEST(Agreement, AMaskHidesNoFaultInTheElementsBesideIt) {
  const hlo::Module module = Parse(kMovedAndComputed);
  const Literal expected = Floats({-1e9, 2});
  const Tolerance tolerance = ResultTolerances(module, {{expected, expected}})[1];
  EXPECT_FALSE(Compare(expected, Floats({-1.00001e9, 2.0001}), tolerance));
  EXPECT_TRUE(Compare(expected, Floats({-1e9, 2.01}), tolerance));
  // This one may be what is left of two large terms.
  const Literal remains = Floats({1e6, 0.0625});
  EXPECT_FALSE(
      Compare(remains, Floats({1e6, 0.25}), ResultTolerances(module, {{remains, remains}})[1]));
}

TEST(Rounding, AConversionByWayOfF32MayRoundTwice) {
  EXPECT_EQ(AnalyzeRounding(Parse(R"(ENTRY main {
    x = s32[] parameter(0)
    y = f32[] parameter(1)
    a = bf16[] convert(x)
    b = bf16[] convert(y)
    ROOT both = tuple(a, b)
  })"))
                .results,
            std::vector({Rounding::kBF16, Rounding::kNone}));
}

TEST(Agreement, AChosenToleranceLoosensMovedDataOnlyAgainstARecord) {
  const hlo::Module module = Parse(kMovedAndComputed);
  const DeviceValues expected = {{Floats({1, 2}), Floats({1, 2})}};
  const Tolerance chosen = {0.5, 0.25};
  EXPECT_EQ(ResultTolerances(module, expected, chosen), std::vector({kExact, chosen}));
  EXPECT_EQ(RecordTolerances(module, expected, chosen), std::vector({chosen, chosen}));
  EXPECT_EQ(RecordTolerances(module, expected)[0], Tolerance());
}

TEST(Rounding, FollowsValuesThroughLoopsReducersAndChannels) {
  const ModuleRounding rounding = AnalyzeRounding(Parse(R"(
HloModule m, num_partitions=2
sum { a = f32[] parameter(0)  b = f32[] parameter(1)  ROOT c = f32[] add(a, b) }
largest { a = f32[] parameter(0)  b = f32[] parameter(1)  ROOT c = f32[] maximum(a, b) }
again { s = (f32[], f32[], f32[]) parameter(0)  ROOT no = pred[] constant(false) }
shift {
  s = (f32[], f32[], f32[]) parameter(0)
  first = f32[] get-tuple-element(s), index=0
  third = f32[] get-tuple-element(s), index=2
  square = f32[] multiply(first, first)
  ROOT next = (f32[], f32[], f32[]) tuple(square, first, third)
}
ENTRY main {
  x = f32[] parameter(0)
  start = (f32[], f32[], f32[]) tuple(x, x, x)
  loop = (f32[], f32[], f32[]) while(start), condition=again, body=shift
  summed = f32[] all-reduce(x), replica_groups={}, to_apply=sum
  picked = f32[] all-reduce(x), replica_groups={}, to_apply=largest
  narrow = bf16[] convert(summed)
  wide = f32[] convert(narrow)
  t = token[] after-all()
  r = (f32[], u32[], token[]) recv(t), channel_id=5
  received = (f32[], token[]) recv-done(r), channel_id=5
  value = f32[] get-tuple-element(received), index=0
  s = (f32[], u32[], token[]) send(wide, t), channel_id=5
  sent = token[] send-done(s), channel_id=5
  ROOT all = ((f32[], f32[], f32[]), f32[], f32[], f32[]) tuple(loop, summed, picked, value)
})"));
  EXPECT_EQ(rounding.results, std::vector({Rounding::kF32, Rounding::kF32, Rounding::kNone,
                                           Rounding::kF32, Rounding::kNone, Rounding::kBF16}));
  EXPECT_EQ(rounding.sends.at(5), Rounding::kBF16);
}

// A seed in a bug report must mean the same on every machine and in every version.
TEST(Inputs, NeverChange) {
  const DeviceValues inputs = DrawInputs(Parse(kMovedAndComputed), 7);
  ASSERT_EQ(inputs.size(), 3);
  EXPECT_EQ(inputs[0][0].As<float>(), std::vector<float>({-0.109375, -0.484375}));
  EXPECT_EQ(inputs[2][0].As<float>(), std::vector<float>({-0.078125, 0.859375}));
  EXPECT_EQ(DrawArray({kS8, {6}}, 1, {7, 0}).As<int8_t>(),
            std::vector<int8_t>({4, 15, 5, 6, 13, 3}));
}

TEST(Inputs, AReplicatedParameterIsTheSameOnAllPartitions) {
  const DeviceValues inputs = DrawInputs(Parse(R"(
HloModule m, replica_count=2, num_partitions=2
ENTRY main {
  whole = s32[4] parameter(0), sharding={replicated}
  part = s32[4] parameter(1), sharding={devices=[2]<=[2]}
})"),
                                         0);
  EXPECT_EQ(inputs[0][0], inputs[1][0]);
  EXPECT_NE(inputs[0][0], inputs[2][0]);
  EXPECT_NE(inputs[0][1], inputs[1][1]);
}

TEST(Inputs, AreTameAndTellDevicesApart) {
  EXPECT_EQ(Magnitude(DrawArray({kBF16, {2000}}, 0, {1})), 1);
  for (const float value : DrawArray({kF32, {2000}}, 0, {1}).As<float>()) {
    ASSERT_EQ(std::fmod(value * 64, 1), 0);
  }
  for (int type = 0; IsComputable(static_cast<ElementType>(type)); ++type) {
    const ArrayType scalar = {static_cast<ElementType>(type), {}};
    for (int device = 0; device < 200; ++device) {
      ASSERT_NE(DrawArray(scalar, device, {1}), DrawArray(scalar, device + 1, {1}));
    }
  }
  EXPECT_NE(DrawArray({kU8, {32}}, 0, {1, 2}), DrawArray({kU8, {32}}, 0, {2, 1}));
}

}  // namespace
}  // namespace lockstep::fuzz
