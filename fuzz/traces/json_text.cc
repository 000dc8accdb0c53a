#include "lockstep/fuzz/traces/json_text.h"

#include <algorithm>
#include <set>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "lockstep/spec/text.h"

namespace lockstep::fuzz {
namespace {

constexpr size_t kMaxObjectBytes = size_t{1} << 30;
constexpr size_t kMaxJsonDepth = 9;  // No format nests half as deeply.
constexpr size_t kMaxForeignJsonDepth = 33;
constexpr size_t kMaxMembers = 32;

// Goes through the text before anything is built. JSON itself lets a member come twice, and the
// library would silently keep one of the two. Its parser with a callback would do, but for taking
// quadratic time on a list of objects.
class Screening : public Json::json_sax_t {
 public:
  Screening(size_t max_depth, bool checks_members)
      : max_depth_(max_depth), checks_members_(checks_members) {}

  const absl::Status& status() const { return status_; }

  bool null() override { return true; }
  bool boolean(bool /*value*/) override { return true; }
  bool number_integer(number_integer_t /*value*/) override { return true; }
  bool number_unsigned(number_unsigned_t /*value*/) override { return true; }
  bool number_float(number_float_t /*value*/, const string_t& /*text*/) override { return true; }
  bool string(string_t& /*value*/) override { return true; }
  bool binary(binary_t& /*value*/) override { return true; }
  bool start_object(size_t /*size*/) override { return Open(); }
  bool start_array(size_t /*size*/) override { return Open(); }
  bool end_object() override { return Close(); }
  bool end_array() override { return Close(); }

  bool key(string_t& name) override {
    if (!checks_members_) return true;
    if (!members_.back().insert(name).second) {
      status_ = absl::InvalidArgumentError("the member " + Quote(name) + " is there twice");
    } else if (members_.back().size() > kMaxMembers) {
      status_ = absl::InvalidArgumentError("an object has too many members");
    }
    return status_.ok();
  }

  bool parse_error(size_t /*position*/, const std::string& /*token*/,
                   const Json::exception& exception) override {
    constexpr size_t kMaxLength = 200;
    // The library starts with its own code, and counts lines within this text.
    const std::string what = exception.what();
    const size_t place = what.find("at line ");
    const bool is_on_first_line = place != what.npos && place == what.find("at line 1, ");
    const size_t start = is_on_first_line     ? what.find("column")
                         : place != what.npos ? place + 3
                                              : what.find(' ') + 1;
    status_ = absl::InvalidArgumentError(absl::StrCat(
        "not valid JSON: ", place == what.npos || is_on_first_line ? "" : "this object's ",
        absl::StrReplaceAll(absl::CHexEscape(what.substr(start, kMaxLength)),
                            {{"\\'", "'"}, {"\\\"", "\""}})));
    return false;
  }

 private:
  bool Open() {
    members_.emplace_back();
    if (members_.size() <= max_depth_) return true;
    status_ = absl::ResourceExhaustedError(
        absl::StrCat("the JSON is nested more than ", max_depth_, " deep"));
    return false;
  }

  bool Close() {
    members_.pop_back();
    return true;
  }

  const size_t max_depth_;
  const bool checks_members_;
  std::vector<std::set<std::string>> members_;  // For each object or list that is open.
  absl::Status status_;
};

absl::StatusOr<Json> ParseScreened(std::string_view text, Screening screening) {
  if (!Json::sax_parse(text, &screening)) return screening.status();
  Json json = Json::parse(text);
  if (json.is_object()) return json;
  return absl::InvalidArgumentError("expected a JSON object, found " + Quote(json));
}

// How many more brackets the line opens than it closes.
int64_t OpenedBrackets(std::string_view line) {
  int64_t opened = 0;
  bool in_string = false;
  for (size_t i = 0; i < line.size(); ++i) {
    const char c = line[i];
    if (c == '"') in_string = !in_string;
    if (in_string && c == '\\') ++i;
    if (!in_string && (c == '{' || c == '[')) ++opened;
    if (!in_string && (c == '}' || c == ']')) --opened;
  }
  return opened;
}

}  // namespace

std::string Quote(const Json& json) {
  constexpr size_t kMaxLength = 40;
  if (json.is_structured()) return json.is_array() ? "a list" : "an object";
  const std::string text = json.dump(-1, ' ', /*ensure_ascii=*/true);
  return text.size() <= kMaxLength ? text : text.substr(0, kMaxLength) + "...";
}

absl::StatusOr<Json> ParseJsonObject(std::string_view text) {
  if (text.size() > kMaxObjectBytes) {
    return absl::ResourceExhaustedError(
        absl::StrCat("the line is longer than the limit of ", kMaxObjectBytes, " bytes"));
  }
  if (text.find('\0') != text.npos) {
    return absl::InvalidArgumentError("the line has a zero byte; the file must be UTF-8 text");
  }
  return ParseScreened(text, Screening(kMaxJsonDepth, /*checks_members=*/true));
}

absl::StatusOr<Json> ParseForeignJsonObject(std::string_view text) {
  return ParseScreened(text, Screening(kMaxForeignJsonDepth, /*checks_members=*/false));
}

JsonRecords::JsonRecords(std::string_view text)
    : rest_(WithoutByteOrderMark(text)), line_end_(LineEnd(text)) {}

std::string_view JsonRecords::TakeLine() {
  const std::string_view line = rest_.substr(0, rest_.find(line_end_));
  rest_.remove_prefix(std::min(line.size() + 1, rest_.size()));
  ++lines_taken_;
  return line;
}

std::string_view JsonRecords::Next() {
  while (!rest_.empty()) {
    const std::string_view start = rest_;
    const std::string_view first = TakeLine();
    const size_t indent = first.find_first_not_of(" \t\r\v\f");
    if (indent == first.npos || first[indent] == '#' || first.substr(indent, 2) == "//") continue;
    line_ = lines_taken_;
    std::string_view last = first;
    // A brace at the margin begins the next object, so one that lacks its end is blamed alone.
    for (int64_t open = OpenedBrackets(first); open > 0 && !rest_.empty() && rest_[0] != '{';) {
      last = TakeLine();
      open += OpenedBrackets(last);
    }
    return start.substr(0, last.data() - start.data() + last.size());
  }
  return {};
}

}  // namespace lockstep::fuzz
