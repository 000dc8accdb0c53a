// From text that anyone may have written to JSON objects.
#pragma once

#include <cstdint>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace lockstep::fuzz {

using Json = nlohmann::ordered_json;

// Short, and safe to print.
std::string Quote(const Json& json);

// In time linear in the text. INVALID_ARGUMENT also if a member is there twice, and
// RESOURCE_EXHAUSTED past the limits on length and nesting.
absl::StatusOr<Json> ParseJsonObject(std::string_view text);

// For an object that may hold much that Lockstep ignores, such as a backend's reply. It may be of
// any length, nest more deeply and have any members, and of two with one name the last counts.
absl::StatusOr<Json> ParseForeignJsonObject(std::string_view text);

// Cuts JSON Lines into the texts of its objects. Blank lines and comment lines (`#`, `//`) between
// objects are skipped, and an object may be wrapped, as by a pretty-printer.
class JsonRecords {
 public:
  explicit JsonRecords(std::string_view text);

  // Empty at the end.
  std::string_view Next();
  // Where the last one began.
  int64_t line() const { return line_; }

 private:
  std::string_view TakeLine();

  std::string_view rest_;
  char line_end_;
  int64_t lines_taken_ = 0;
  int64_t line_ = 0;
};

}  // namespace lockstep::fuzz
