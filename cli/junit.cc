// A ConformReport in the XML that CI systems read: a test for each case, grouped by rule.
#include <array>
#include <cstdint>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "lockstep/cli/characters.h"
#include "lockstep/cli/conform_report.h"
#include "lockstep/fuzz/conform/suite.h"

namespace lockstep::cli {
namespace {

bool FitsInXml(const Character& character) {
  return character.is_utf8 && !character.IsControl() && character.code != 0xfffe &&
         character.code != 0xffff;
}

// Fit for an attribute too. A byte that XML cannot hold is spelled out, as \x1b.
std::string XmlText(std::string_view text) {
  std::string escaped;
  while (!text.empty()) {
    const Character character = TakeCharacter(text);
    if (!FitsInXml(character)) {
      for (const uint8_t byte : character.bytes) absl::StrAppendFormat(&escaped, "\\x%02x", byte);
    } else if (character.bytes.find_first_of("<>&\"\n\t") == 0) {
      absl::StrAppend(&escaped, "&#", character.code, ";");
    } else {
      escaped += character.bytes;
    }
  }
  return escaped;
}

class JunitSuite {
 public:
  enum Ending { kPassed, kFailure, kError, kSkipped };

  void Add(const std::string& group, const std::string& name, Ending ending, const char* type,
           const std::string& message, const std::string& details = "") {
    constexpr std::array kElements = {"", "failure", "error", "skipped"};
    ++counts_[ending];
    absl::StrAppendFormat(&tests_, R"(    <testcase classname="%s" name="%s")", XmlText(group),
                          XmlText(name));
    if (ending == kPassed) return absl::StrAppend(&tests_, "/>\n");
    const std::string said = ending == kSkipped ? absl::StrCat(type, ": ", message) : message;
    absl::StrAppend(&tests_, ">\n      <", kElements[ending],
                    ending == kSkipped ? "" : absl::StrCat(" type=\"", type, "\""), " message=\"",
                    XmlText(said), "\">", XmlText(details), "</", kElements[ending],
                    ">\n    </testcase>\n");
  }

  std::string Xml(const ConformReport& report) const {
    return absl::StrFormat(
        R"(<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="%s" tests="%d" failures="%d" errors="%d" skipped="%d" time="%.3f">
    <properties>
      <property name="backend_version" value="%s"/>
      <property name="suite_version" value="%d"/>
    </properties>
%s  </testsuite>
</testsuites>
)",
        XmlText("lockstep conform " + report.backend),
        counts_[kPassed] + counts_[kFailure] + counts_[kError] + counts_[kSkipped],
        counts_[kFailure], counts_[kError], counts_[kSkipped], report.seconds,
        XmlText(report.declared ? report.declared->version : ""), report.suite_version, tests_);
  }

 private:
  std::string tests_;
  std::array<int, 4> counts_ = {};
};

JunitSuite::Ending EndingOf(ConformReport::Result result) {
  using enum ConformReport::Result;
  if (result == kPass) return JunitSuite::kPassed;
  if (result == kUnknown) return JunitSuite::kError;
  return result >= kFail ? JunitSuite::kFailure : JunitSuite::kSkipped;
}

}  // namespace

std::string ToJunit(const ConformReport& report) {
  JunitSuite suite;
  for (const ConformReport::CaseRow& row : report.cases) {
    suite.Add(row.name.substr(0, row.name.find('/')), row.name, EndingOf(row.result),
              Name(row.result), row.message,
              row.finding ? ToText(report.findings[*row.finding]) : "");
  }
  if (report.generated_finding) {
    const FailedCase& failed = report.findings[*report.generated_finding];
    suite.Add("generated", "generated", JunitSuite::kFailure, "fail", failed.failure.summary,
              ToText(failed));
  } else if (report.generated) {
    const bool is_judged = report.generated->cases > report.generated->unknown;
    suite.Add("generated", "generated", is_judged ? JunitSuite::kPassed : JunitSuite::kSkipped,
              "unknown", "no case had a verdict");
  }
  for (const ConformReport::UnexpectedPass& pass : report.unexpected_passes) {
    suite.Add("known-failures", pass.name, JunitSuite::kFailure, "unexpected pass",
              pass.place + ": it is a known failure, but passes");
  }
  if (!report.HasFindings() && !report.IsConclusive()) {
    suite.Add("conform", "verdict", JunitSuite::kError, "unknown",
              report.interrupted ? "interrupted" : "not all that was asked could be judged");
  }
  return suite.Xml(report);
}

std::string ErrorJunit(const std::string& backend, const absl::Status& error) {
  JunitSuite suite;
  suite.Add("conform", "verdict", JunitSuite::kError, "error", std::string(error.message()));
  return suite.Xml({.backend = backend, .suite_version = fuzz::kSuiteVersion});
}

}  // namespace lockstep::cli
