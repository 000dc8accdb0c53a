// What lockstep conform found, and its forms as text and as JUnit XML.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "lockstep/cli/failed_case.h"
#include "lockstep/cli/fuzz_command.h"

namespace lockstep::cli {

struct ConformReport {
  // From the best to the worst. A rule has the worst of its cases'.
  enum class Result {
    kNotBinding,   // The rule binds callers or programs.
    kSkipped,      // It is only a habit, and --strict was not given.
    kUnsupported,  // It is beyond what the backend declares, or was answered with UNIMPLEMENTED.
    kPass,
    kUnknown,  // There is no verdict for another reason.
    kKnown,    // It fails, as the known-failures file says.
    kFail,
    kHang,
    kCrash,
  };

  struct CaseRow {
    std::string name;
    std::optional<Rule> rule;  // None for a saved case that did not fail.
    Result result = Result::kPass;
    std::string message;             // Why it is not a pass.
    bool only_after_others = false;  // It passes alone.
    std::optional<size_t> finding;   // Its place among the findings.
  };

  struct RuleRow {
    Rule rule;
    Result result = Result::kNotBinding;
    int cases = 0;  // Of the suite.
    int passed = 0;
    int64_t generated = 0;  // How often the generated cases exercised it.
    std::string remark;     // For people: the counts, and what stood in the way.
  };

  struct UnexpectedPass {
    std::string place;  // "FILE:LINE" of the known failure.
    std::string name;
  };

  // What is not declared, and what cannot be done to a backend from outside.
  struct OutOfReach {
    std::vector<std::string> rules, calls, features, opcodes, element_types, provocations;
  };

  std::string backend;
  std::optional<fuzz::Declaration> declared;
  int suite_version = 0;
  bool strict = false;
  double deadline_seconds = 0;
  double seconds = 0;
  bool interrupted = false;
  std::vector<RuleRow> rules;  // In the contract's order. A filter leaves out the others.
  std::vector<CaseRow> cases;
  std::optional<FuzzReport> generated;      // Its finding has been moved to `findings`.
  std::optional<size_t> generated_finding;  // Its place there.
  std::vector<FailedCase> findings;         // Cases that shrink to the same share one.
  std::vector<UnexpectedPass> unexpected_passes;
  OutOfReach out_of_reach;
  std::vector<std::string> notes;

  int Count(Result result) const;  // Of cases.
  bool HasFindings() const { return !findings.empty() || !unexpected_passes.empty(); }
  // Whether something was judged, and all that was within reach.
  bool IsConclusive() const;
};

// "pass", "fail", "crash", "hang", "known", "unsupported", "unknown", "skipped" or "n/a".
const char* Name(ConformReport::Result result);

std::string ToText(const ConformReport& report);
std::string ToJunit(const ConformReport& report);
// Of a run that has no report.
std::string ErrorJunit(const std::string& backend, const absl::Status& error);

}  // namespace lockstep::cli
