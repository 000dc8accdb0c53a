// Every corpus case on every backend: XLA's results (execute.3), and the field cases' verdicts.
#include "support/corpus.h"

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/str_replace.h"
#include "gtest/gtest.h"
#include "lockstep/fuzz/agreement/agreement.h"
#include "lockstep/fuzz/backends.h"
#include "lockstep/fuzz/inputs.h"
#include "lockstep/spec/hlo/verifier.h"

namespace lockstep {
namespace {

struct Seat {
  const corpus::Case* test_case;
  fuzz::BackendInfo backend;
};

std::vector<Seat> Seats(bool (*wanted)(const corpus::Case&)) {
  std::vector<Seat> seats;
  for (const corpus::Case& test_case : corpus::Cases()) {
    if (!wanted(test_case)) continue;
    for (const fuzz::BackendInfo& backend : fuzz::AvailableBackends()) {
      seats.push_back({&test_case, backend});
    }
  }
  return seats;
}

std::string SeatName(const testing::TestParamInfo<Seat>& info) {
  return absl::StrReplaceAll(info.param.test_case->name + "_" + info.param.backend.name,
                             {{"/", "_"}, {"-", "_"}});
}

bool HasResults(const corpus::Case& test_case) { return test_case.has_results; }

// A backend runs one module on all devices, so a case with a module for each has no seat here.
bool HasVerdict(const corpus::Case& test_case) {
  return !test_case.verdict.empty() && test_case.has_module;
}

void ExpectRecordedResults(const corpus::Case& test_case, const hlo::Module& module,
                           const RunResult& result) {
  ASSERT_FALSE(result.finding) << result.finding->message;
  const std::optional<fuzz::Difference> difference =
      fuzz::Compare(test_case.Expected(module), result.outputs, test_case.tolerance);
  EXPECT_FALSE(difference) << ToString(*difference);
}

TEST(Corpus, IsComplete) {
  EXPECT_EQ(corpus::Cases().size(), 77);
  EXPECT_EQ(std::ranges::count_if(corpus::Cases(), HasResults), 70);
  EXPECT_EQ(std::ranges::count_if(corpus::Cases(), HasVerdict), 14);
}

void ExpectXlasResults(const corpus::Case& test_case, const fuzz::BackendInfo& backend) {
  const hlo::Module module = test_case.Module();
  const std::optional<Finding> broken = hlo::Verify(module);
  ASSERT_FALSE(broken) << broken->message;
  ASSERT_EQ(module.Devices(), test_case.devices);

  const absl::StatusOr<RunResult> result =
      backend.make()->Run(module, test_case.Inputs(module), {});
  ASSERT_TRUE(result.ok()) << result.status();
  ExpectRecordedResults(test_case, module, *result);
}

TEST(Corpus, GivesXlasResultsOnAGpu) {
  const absl::StatusOr<const fuzz::BackendInfo*> cuda = fuzz::OpenBackend("cuda");
  if (!cuda.ok()) GTEST_SKIP() << cuda.status().message();
  for (const corpus::Case& test_case : corpus::Cases()) {
    SCOPED_TRACE(test_case.name);
    if (test_case.has_results) ExpectXlasResults(test_case, **cuda);
  }
}

using Results = testing::TestWithParam<Seat>;

TEST_P(Results, AreXlas) { ExpectXlasResults(*GetParam().test_case, GetParam().backend); }

INSTANTIATE_TEST_SUITE_P(Corpus, Results, testing::ValuesIn(Seats(HasResults)), SeatName);

using Verdict = testing::TestWithParam<Seat>;

// execute.9 and channel.14.
TEST_P(Verdict, HoldsWithAndWithoutBuffering) {
  const corpus::Case& test_case = *GetParam().test_case;
  const hlo::Module module = test_case.Module();
  ASSERT_EQ(hlo::Verify(module).has_value(), test_case.verdict == "invalid");
  if (test_case.verdict == "invalid") return;

  const DeviceValues inputs =
      test_case.has_results ? test_case.Inputs(module) : fuzz::DrawInputs(module, 0);
  for (const int capacity : {0, 1}) {
    SCOPED_TRACE("send capacity " + std::to_string(capacity));
    const absl::StatusOr<RunResult> result =
        GetParam().backend.make()->Run(module, inputs, {.send_capacity = capacity});
    ASSERT_TRUE(result.ok()) << result.status();
    if (test_case.verdict == "deadlock" ||
        (test_case.verdict == "deadlock-unbuffered" && capacity == 0)) {
      ASSERT_TRUE(result->finding);
      EXPECT_STREQ(Label(result->finding->rule), "execute.9");
      EXPECT_FALSE(result->finding->notes.empty());
    } else {
      ExpectRecordedResults(test_case, module, *result);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Corpus, Verdict, testing::ValuesIn(Seats(HasVerdict)), SeatName);

}  // namespace
}  // namespace lockstep
