#include "lockstep/spec/hlo/lexer.h"

#include <algorithm>
#include <charconv>
#include <cstring>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "lockstep/spec/limits.h"
#include "lockstep/spec/text.h"

namespace lockstep::hlo {
namespace {

constexpr size_t kNowhere = std::string_view::npos;
// What replica groups and inferred shapes may take, for any text and for each of its bytes. A large
// dump for thousands of devices has that many groups in earnest.
constexpr int64_t kBaseExpansionBytes = int64_t{1} << 28;
constexpr int64_t kExpansionPerByte = 32;

bool StartsName(char c) { return absl::ascii_isalpha(c) || c == '_'; }
bool ContinuesName(char c) { return absl::ascii_isalnum(c) || c == '_' || c == '.' || c == '-'; }
bool StartsCharacter(char byte) { return (byte & 0xC0) != 0x80; }

// Whether eight bytes are all ASCII, and none is a control character below the space.
bool ArePrintable(const char* bytes) {
  constexpr uint64_t kEach = 0x0101010101010101;
  uint64_t word = 0;
  std::memcpy(&word, bytes, sizeof word);
  return ((word | (word - kEach * ' ')) & kEach * 0x80) == 0;
}

}  // namespace

bool IsName(std::string_view text) {
  return !text.empty() && StartsName(text[0]) && std::ranges::all_of(text, ContinuesName);
}

Lexer::Nested::Nested(Lexer& lexer) : lexer_(lexer) {
  if (++lexer.depth_ > kMaxNesting) {
    lexer.FailLimit(lexer.offset_, absl::StrCat("nested more than ", kMaxNesting, " deep"));
  }
}

Lexer::Lexer(std::string_view text, std::string_view file_name)
    : text_(WithoutByteOrderMark(text)), file_name_(file_name) {
  offset_ = SkipBlanks(0);
}

void Lexer::Stop(absl::StatusCode code, size_t at, std::string_view cause) {
  if (!ok()) return;
  const TextPosition position = PositionOf(at);
  status_ = {code, absl::StrCat(std::string(file_name_), ":", position.line, ":", position.column,
                                ": ", std::string(cause))};
  offset_ = text_.size();
}

void Lexer::Refuse(size_t at, std::string_view cause, const char* if_hlo) {
  constexpr const char* kNotHlo =
      "this is not HLO text, which begins with `HloModule` or a computation: ";
  Stop(absl::StatusCode::kInvalidArgument, at,
       absl::StrCat(is_hlo_ ? "" : kNotHlo, std::string(cause), is_hlo_ ? if_hlo : ""));
}

void Lexer::Fail(size_t at, std::string_view cause) {
  if (!ok()) return;
  Refuse(at, cause, depth_ > 0 && !HasBraceAhead() ? "; the text looks truncated" : "");
}

void Lexer::FailLimit(size_t at, std::string_view cause) {
  Stop(absl::StatusCode::kResourceExhausted, at, cause);
}

void Lexer::FailExpecting(std::string_view what) {
  if (!ok()) return;
  if (AtEnd() || StartsComment(offset_)) {
    Refuse(AtEnd() ? end_of_last_token_ : offset_,
           absl::StrCat("expected ", std::string(what), ", but the text ends",
                        AtEnd() ? "" : " inside this comment"),
           "; it looks truncated");
    return;
  }
  size_t length = 1;
  while (length < 40 && ContinuesName(Peek()) && ContinuesName(At(offset_ + length))) ++length;
  const std::string_view token = text_.substr(offset_, length);
  const std::string found =
      DescribeOddCharacter(text_.substr(offset_))
          .value_or(absl::StrCat("'", absl::CHexEscape(std::string(token)), "'"));
  Fail(offset_, absl::StrCat("expected ", std::string(what), ", but found ", found));
}

bool Lexer::Spend(int64_t bytes) {
  const int64_t limit = kBaseExpansionBytes + kExpansionPerByte * std::ssize(text_);
  spent_bytes_ += std::min(bytes, limit + 1);
  if (spent_bytes_ > limit) {
    FailLimit(offset_, absl::StrCat("replica groups and inferred shapes expand to more than ",
                                    limit >> 20, " MiB"));
  }
  return ok();
}

TextPosition Lexer::PositionOf(size_t offset) {
  if (offset < counted_offset_) {
    counted_offset_ = 0;
    counted_position_ = {1, 1};
  }
  for (; counted_offset_ < offset; ++counted_offset_) {
    while (counted_offset_ + 8 < std::min(offset, text_.size()) &&
           ArePrintable(&text_[counted_offset_])) {
      counted_offset_ += 8;
      counted_position_.column += 8;
    }
    const char byte = At(counted_offset_);
    if (byte == '\n' || (byte == '\r' && At(counted_offset_ + 1) != '\n')) {
      counted_position_ = {counted_position_.line + 1, 1};
    } else if (StartsCharacter(byte)) {
      ++counted_position_.column;
    }
  }
  return counted_position_;
}

bool Lexer::StartsComment(size_t offset) const {
  return At(offset) == '/' && (At(offset + 1) == '/' || At(offset + 1) == '*');
}

size_t Lexer::EndOfComment(size_t offset) const {
  if (At(offset + 1) == '/') return std::min(text_.find_first_of("\r\n", offset), text_.size());
  const size_t close = text_.find("*/", offset + 2);
  return close == kNowhere ? kNowhere : close + 2;
}

size_t Lexer::EndOfString(size_t offset) const {
  for (size_t quote = text_.find('"', offset + 1); quote != kNowhere;
       quote = text_.find('"', quote + 1)) {
    size_t backslashes = 0;
    while (text_[quote - 1 - backslashes] == '\\') ++backslashes;
    if (backslashes % 2 == 0) return quote + 1;
  }
  return kNowhere;
}

size_t Lexer::SkipBlanks(size_t offset) const {
  while (true) {
    while (absl::ascii_isspace(At(offset))) ++offset;
    if (!StartsComment(offset)) return offset;
    const size_t end = EndOfComment(offset);
    if (end == kNowhere) return offset;  // Nothing accepts it, and FailExpecting explains.
    offset = end;
  }
}

std::string_view Lexer::Take(size_t length) {
  const std::string_view token = text_.substr(offset_, length);
  end_of_last_token_ = offset_ + length;
  offset_ = SkipBlanks(end_of_last_token_);
  return token;
}

void Lexer::Rewind(size_t offset) {
  if (ok()) offset_ = offset;
}

std::string_view Lexer::TextSince(size_t start) const {
  return ok() ? text_.substr(start, end_of_last_token_ - start) : "";
}

std::string_view Lexer::PeekWord() const {
  if (!StartsName(Peek())) return {};
  size_t end = offset_ + 1;
  while (ContinuesName(At(end))) ++end;
  return text_.substr(offset_, end - offset_);
}

bool Lexer::Accept(char symbol) {
  if (Peek() != symbol) return false;
  Take(1);
  return true;
}

bool Lexer::Accept(std::string_view symbols) {
  if (!text_.substr(offset_).starts_with(symbols)) return false;
  Take(symbols.size());
  return true;
}

bool Lexer::AcceptWord(std::string_view word) { return PeekWord() == word && Accept(word); }

void Lexer::Expect(char symbol) {
  if (!Accept(symbol)) FailExpecting(std::string("'") + symbol + "'");
}

void Lexer::Expect(std::string_view symbols) {
  if (!Accept(symbols)) FailExpecting(absl::StrCat("'", std::string(symbols), "'"));
}

std::string_view Lexer::Word(std::string_view what) {
  const size_t length = PeekWord().size();
  if (length == 0) FailExpecting(what);
  return Take(length);
}

std::string_view Lexer::Name(std::string_view what) {
  if (Peek() == '%' && StartsName(At(offset_ + 1))) ++offset_;
  return Word(what);
}

std::string_view Lexer::Pattern(std::string_view what) {
  size_t end = offset_;
  while (ContinuesName(At(end)) || At(end) == '+' || At(end) == '>') ++end;
  const size_t length = end - offset_;
  if (length == 0) FailExpecting(what);
  return Take(length);
}

int64_t Lexer::Integer() {
  int64_t value = 0;
  const char* first = text_.data() + offset_;
  const auto [end, error] = std::from_chars(first, text_.data() + text_.size(), value);
  if (error == std::errc::result_out_of_range) {
    Fail(offset_, "this integer does not fit in 64 bits");
  } else if (error != std::errc()) {
    FailExpecting("an integer");
  } else {
    Take(end - first);
  }
  return value;
}

int Lexer::SmallInteger() {
  const size_t start = offset_;
  const int64_t value = Integer();
  if (std::in_range<int>(value)) return static_cast<int>(value);
  Fail(start, "this integer does not fit in 32 bits");
  return 0;
}

bool Lexer::Boolean() {
  if (AcceptWord("true")) return true;
  if (!AcceptWord("false")) FailExpecting("true or false");
  return false;
}

std::string Lexer::String() {
  const size_t start = offset_;
  if (Peek() != '"') FailExpecting("a string");
  const std::string_view quoted = RawValue();
  std::string text;
  if (ok() && !absl::CUnescape({quoted.data() + 1, quoted.size() - 2}, &text)) {
    Fail(start, "this string has an invalid escape");
  }
  return text;
}

size_t Lexer::EndOfRawValue(bool is_json) const {
  if (Peek() == '"') return EndOfString(offset_);
  int64_t open = 0;
  size_t end = offset_;
  while (end < text_.size()) {
    const char c = text_[end];
    const bool counts = !is_json || open == 0 || c == '{' || c == '}';
    const bool closes = counts && (c == '}' || c == ']' || c == ')');
    if (open == 0 && (closes || c == ',' || absl::ascii_isspace(c) || StartsComment(end))) break;
    if (c == '"') {
      end = EndOfString(end);
    } else if (!is_json && StartsComment(end)) {
      end = EndOfComment(end);
    } else {
      open += (counts && (c == '{' || c == '[' || c == '(')) - closes;
      ++end;
    }
  }
  return open == 0 ? end : kNowhere;
}

std::string_view Lexer::RawValue(bool is_json) {
  const size_t end = EndOfRawValue(is_json);
  if (end == kNowhere) {
    Refuse(offset_, "the text ends inside this value",
           "; it is truncated, or a quote or bracket is missing");
  } else if (end == offset_) {
    FailExpecting("a value");
  }
  return ok() ? Take(end - offset_) : "";
}

std::vector<int64_t> Lexer::Integers(char open, char close) {
  std::vector<int64_t> integers;
  List(open, close, [&] { integers.push_back(Integer()); });
  return integers;
}

std::vector<int> Lexer::SmallIntegers() {
  std::vector<int> integers;
  List('{', '}', [&] { integers.push_back(SmallInteger()); });
  return integers;
}

}  // namespace lockstep::hlo
