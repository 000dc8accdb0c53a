#include "lockstep/cli/rules_command.h"

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "lockstep/cli/wording.h"

namespace lockstep::cli {
namespace {

std::string Paragraph(absl::string_view sentences) {
  constexpr size_t kParagraphWidth = 80;
  return Wrapped(" ", absl::StrSplit(sentences, ' '), kParagraphWidth);
}

}  // namespace

absl::StatusOr<RulesReport> Rules(const std::optional<std::string>& label) {
  RulesReport report;
  for (const RuleInfo& rule : AllRules()) {
    if (!label || rule.label == *label || absl::StartsWith(rule.label, *label + ".")) {
      report.rules.push_back(rule);
    }
  }
  if (!report.rules.empty()) return report;
  return absl::InvalidArgumentError(
      absl::StrCat("no rule is labelled '", *label, "'; `lockstep rules` lists them"));
}

std::string ToText(const RulesReport& report) {
  std::string text;
  for (const RuleInfo& rule : report.rules) {
    absl::StrAppend(&text, text.empty() ? "" : "\n", rule.label, "  ", Name(rule.force),
                    ", binds the ", Name(rule.binds), ", ", absl::StatusCodeToString(rule.code),
                    "\n", Paragraph(rule.text), Paragraph(absl::StrCat("Source: ", rule.source)));
  }
  return text;
}

const char* Name(RuleInfo::Binds binds) {
  if (binds == RuleInfo::Binds::kBackend) return "backend";
  return binds == RuleInfo::Binds::kCaller ? "caller" : "program";
}

const char* Name(RuleInfo::Force force) {
  return force == RuleInfo::Force::kRequired ? "required" : "habit";
}

}  // namespace lockstep::cli
