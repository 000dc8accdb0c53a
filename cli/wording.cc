#include "lockstep/cli/wording.h"

#include <utility>

#include "absl/strings/str_cat.h"

namespace lockstep::cli {

std::string Counted(int64_t count, const char* noun) {
  return absl::StrCat(count, " ", noun, count == 1 ? "" : "s");
}

std::string NoteLines(const std::vector<std::string>& notes) {
  std::string text;
  for (const std::string& note : notes) absl::StrAppend(&text, "note: ", note, "\n");
  return text;
}

std::string Wrapped(std::string opening, const std::vector<std::string>& words, size_t width) {
  std::string text;
  std::string line = std::move(opening);
  for (const std::string& word : words) {
    if (line.size() + 1 + word.size() > width) text += std::exchange(line, " ") + "\n";
    absl::StrAppend(&line, " ", word);
  }
  return absl::StrCat(text, line, "\n");
}

std::string WrappedList(const std::string& heading, std::vector<std::string> items) {
  constexpr size_t kListWidth = 100;
  if (items.empty()) return "";
  for (size_t i = 0; i + 1 < items.size(); ++i) items[i] += ',';
  return Wrapped(heading + ":", items, kListWidth);
}

}  // namespace lockstep::cli
