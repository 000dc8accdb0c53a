#include "lockstep/cli/failed_case.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "lockstep/cli/wording.h"

namespace lockstep::cli {
namespace {

constexpr int kMostLinesShown = 40;
constexpr size_t kMostBytesShown = 4096;

std::string Indented(const std::string& text) {
  std::string indented;
  if (text.empty()) return indented;
  for (absl::string_view line : absl::StrSplit(absl::StripTrailingAsciiWhitespace(text), '\n')) {
    absl::StrAppend(&indented, line.empty() ? "" : "  ", line, "\n");
  }
  return indented;
}

std::string SearchText(const FailedCase& failed, const FailedCase::Search& search) {
  const bool is_small = std::ranges::count(search.text, '\n') <= kMostLinesShown &&
                        search.text.size() <= kMostBytesShown;
  const bool is_shown = is_small || failed.file.empty();
  const std::string found = search.cases == 0
                                ? ""
                                : absl::StrFormat("found after %s and %.2f s; ",
                                                  Counted(search.cases, "case"), search.seconds);
  return absl::StrFormat("\n%sshrunk from %d to %s%s%s\n%s", found, search.original_size,
                         Counted(failed.size, failed.unit),
                         search.minimal ? "" : ", which may not be the least", is_shown ? ":" : "",
                         is_shown ? Indented(search.text) + "\n" : "");
}

std::string FirstLine(const FailedCase& failed) {
  return absl::StrCat(failed.file.empty() ? "<not saved>" : failed.file, ": ",
                      Label(failed.failure.rule), ": ", failed.failure.summary, "\n");
}

std::string ReplayLine(const FailedCase& failed) {
  if (!failed.search || failed.file.empty()) return "";
  return absl::StrCat("replay: ", failed.search->replay, "\n");
}

}  // namespace

FailedCase Describe(const fuzz::Case& failing, const fuzz::Recurrence& recurrence,
                    std::string file) {
  fuzz::Failure failure = *recurrence.failure;
  // The label is shown apart.
  failure.summary =
      std::string(absl::StripPrefix(failure.summary, absl::StrCat(Label(failure.rule), ": ")));
  return {.file = std::move(file),
          .failure = std::move(failure),
          .failures = recurrence.failures,
          .tries = recurrence.tries,
          .size = failing.Size(),
          .unit = failing.IsProgram() ? "instruction" : "operation"};
}

std::string ToText(const FailedCase& failed) {
  std::string text = FirstLine(failed) + Indented(failed.failure.details);
  if (failed.search) text += SearchText(failed, *failed.search);
  if (failed.tries > 0) {
    absl::StrAppend(&text, "it failed ", failed.failures > 0 ? "" : "once, and then ", "in ",
                    failed.failures, " of ", failed.tries, failed.tries == 1 ? " try" : " tries",
                    "\n");
  }
  return text + ReplayLine(failed);
}

std::string ToBriefText(const FailedCase& failed) { return FirstLine(failed) + ReplayLine(failed); }

const char* Name(fuzz::Failure::Kind kind) {
  if (kind == fuzz::Failure::Kind::kCrash) return "crash";
  return kind == fuzz::Failure::Kind::kHang ? "timeout" : "disagreement";
}

}  // namespace lockstep::cli
