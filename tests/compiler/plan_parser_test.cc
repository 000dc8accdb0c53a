#include "lockstep/spec/plan_parser.h"

#include <gtest/gtest.h>

#include <filesystem>
#include <string>
#include <utility>

#include "support/modules.h"

namespace lockstep {
namespace {

Plan WithoutLines(Plan plan) {
  for (Plan::Allocation& allocation : plan.allocations) {
    for (Plan::Value& value : allocation.values) value.line = 0;
  }
  return plan;
}

TEST(PlanParser, ReadsEveryPartOfTheGrammar) {
  const Plan plan = ParsePlan(
                        "\xEF\xBB\xBF"
                        "BufferAssignment:\r\n"
                        "allocation 0: size 96, color 5, parameter 2, shape |(f32[4], f32[])| at "
                        "ShapeIndex {1,0}, "
                        "output shape is |<unknown shape>|, maybe-live-out:\r\n"
                        " value: <81 while.3{1,2} (phi) @5> (size=16,offset=64): f32[4]{0:S(5)}\r\n"
                        " value: <7 copy-start> (size=0,offset=3): token[]\r\n"
                        "allocation 1: size 0, constant, thread-local, preallocated-temp:\r\n"
                        "\r\nTotal bytes used: 96 (96B)\r\n\r\nUsed values:\r\n<0 p @0>")
                        .value();
  const Plan expected = {{
      {.size = 96,
       .color = 5,
       .parameter = Plan::Parameter{2, {1, 0}},
       .maybe_live_out = true,
       .values = {{"while.3", {1, 2}, 64, 16, 5, true, 3}, {"copy-start", {}, 3, 0, 0, false, 4}}},
      {.is_constant = true, .is_thread_local = true, .is_temporary = true},
  }};
  EXPECT_TRUE(plan == expected) << Print(plan);
  EXPECT_TRUE(WithoutLines(ParsePlan(Print(plan)).value()) == WithoutLines(plan));
}

TEST(PlanParser, ReadsOtherVersionsOfXla) {
  const Plan expected = ParsePlan(R"(BufferAssignment:
allocation 0: size 8, parameter 1, shape |f32[2,1]| at ShapeIndex {}:
allocation 1: size 16, output shape is |(f32[2,1], s32[])|, maybe-live-out:)")
                            .value();
  for (const char* text :
       {R"(BufferAssignment:
allocation 0: 0x55d0c8a3b600, size 8, parameter 1, shape f32[2,1] at ShapeIndex {}:
allocation 1: 0x55d0c8a3b6b0, size 16, output shape is (f32[2,1], s32[]), maybe-live-out:)",
        R"(BufferAssignment:
allocation 0: size 8, page 3, parameter 1 at ShapeIndex {}:
allocation 1: size 16, maybe-live-out:)",
        "BufferAssignment:\rallocation 0: size 8, parameter 1 at ShapeIndex {}:\r"
        "allocation 1: size 16, maybe-live-out:\r"}) {
    EXPECT_TRUE(ParsePlan(text).value() == expected) << text;
  }
}

TEST(PlanParser, RoundTripsTheCorpus) {
  int count = 0;
  for (const std::string& folder : CorpusCases()) {
    if (!std::filesystem::exists(folder + "/buffer-assignment.txt")) continue;
    const Plan plan = ParsePlan(ReadFile(folder + "/buffer-assignment.txt")).value();
    EXPECT_TRUE(WithoutLines(ParsePlan(Print(plan)).value()) == WithoutLines(plan)) << folder;
    ++count;
  }
  EXPECT_EQ(count, 62);
}

TEST(PlanParser, SaysWhereAndWhy) {
  const std::string heading = "BufferAssignment:\n";
  const std::string one = heading + "allocation 0: size 8:\n";
  const std::pair<std::string, std::string> cases[] = {
      {"", "1:1: the text is empty"},
      {"\nBuffers:\n",
       "1:1: this is not a buffer assignment, which begins with `BufferAssignment:`"},
      {"\xFF\xFE"
       "B",
       "1:1: this is UTF-16 rather than UTF-8; pass it through `iconv -f UTF-16 -t UTF-8`"},
      {heading + " value: <0 p>", "2:2: expected an allocation"},
      {heading + "allocation 1: size 8:", "2:13: expected allocation 0"},
      {heading + "allocation 0: size -8:", "2:20: expected a size"},
      {heading + "allocation 0: size 99999999999999999999:", "2:20: a size is too large"},
      {heading + "allocation 0: size 8, pinned:", "2:23: unknown property of an allocation"},
      {heading + "allocation 0: size 8, output shape is |f32",
       "2:40: this shape has no closing \"|\"; the text looks truncated"},
      {one + " value: <0 > (size=8,offset=0): f32[2]", "3:12: expected the name of an instruction"},
      {one + " value: <0 p{1,} @0>\n", "3:16: expected an index"},
      {one + " value: <0 p @0> (size=8,offs",
       "3:26: expected \"offset=\"; the text looks truncated"},
      {one + "Used values:", "3:1: expected an allocation or a value"},
  };
  for (const auto& [text, error] : cases) {
    EXPECT_EQ(ParsePlan(text, "plan.txt").status(),
              absl::InvalidArgumentError("plan.txt:" + error));
  }
}

}  // namespace
}  // namespace lockstep
