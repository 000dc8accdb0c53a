// A cursor over HLO text. HLO's tokens depend on context, so the parser asks for what it expects.
//
// The first failure is kept and moves the cursor to the end, where nothing more is accepted. So
// callers need check ok() only before they use what they have read as an index or a size.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "lockstep/spec/hlo/module.h"

namespace lockstep::hlo {

bool IsName(std::string_view text);

class Lexer {
 public:
  // Counts one level against kMaxNesting while it lives, and marks the text as unfinished.
  class Nested {
   public:
    explicit Nested(Lexer& lexer);
    Nested(const Nested&) = delete;
    Nested& operator=(const Nested&) = delete;
    ~Nested() { --lexer_.depth_; }

   private:
    Lexer& lexer_;
  };

  Lexer(std::string_view text, std::string_view file_name);

  bool ok() const { return status_.ok(); }
  const absl::Status& status() const { return status_; }
  void Fail(size_t at, std::string_view cause);
  void FailLimit(size_t at, std::string_view cause);
  void FailExpecting(std::string_view what);
  // Until this is called, a failure says that the text is not HLO, and never that it is truncated.
  void RecognizeAsHlo() { is_hlo_ = true; }
  // Accounts for memory that short text expands into. False, after failing, once it is too much.
  bool Spend(int64_t bytes);

  // The cursor always rests on a token, past spaces and comments.
  size_t offset() const { return offset_; }
  void Rewind(size_t offset);
  TextPosition Position() { return PositionOf(offset_); }
  std::string_view TextSince(size_t start) const;
  bool AtEnd() const { return offset_ == text_.size(); }
  // Whether a computation could still end.
  bool HasBraceAhead() const { return text_.find('}', offset_) != std::string_view::npos; }
  char Peek() const { return At(offset_); }
  std::string_view PeekWord() const;
  // The first character of what follows the next `length` characters.
  char PeekPast(size_t length) const { return At(SkipBlanks(offset_ + length)); }

  bool Accept(char symbol);
  bool Accept(std::string_view symbols);
  bool AcceptWord(std::string_view word);
  void Expect(char symbol);
  void Expect(std::string_view symbols);

  std::string_view Word(std::string_view what);
  std::string_view Name(std::string_view what);  // A word, perhaps after a `%`.
  // A run such as 3x3, -1.5e+3 or b01f_01io->b01f.
  std::string_view Pattern(std::string_view what);
  int64_t Integer();
  int SmallInteger();
  bool Boolean();
  std::string String();  // Unescaped.
  // A value of unknown form, as written: a string, or a run with balanced brackets. JSON has no
  // comments, and only its braces have to balance.
  std::string_view RawValue(bool is_json = false);

  // Calls `read` for each element of a list with commas, such as {a, b}.
  template <typename Read>
  void List(char open, char close, const Read& read) {
    Expect(open);
    if (Accept(close)) return;
    do {
      if (ok()) read();
    } while (Accept(','));
    if (!Accept(close)) FailExpecting(std::string("',' or '") + close + "'");
  }
  std::vector<int64_t> Integers(char open = '{', char close = '}');
  std::vector<int> SmallIntegers();

 private:
  char At(size_t offset) const { return offset < text_.size() ? text_[offset] : '\0'; }
  std::string_view Take(size_t length);
  size_t SkipBlanks(size_t offset) const;
  // These give npos if the thing does not end.
  size_t EndOfComment(size_t offset) const;
  size_t EndOfString(size_t offset) const;
  size_t EndOfRawValue(bool is_json) const;
  bool StartsComment(size_t offset) const;
  TextPosition PositionOf(size_t offset);
  void Stop(absl::StatusCode code, size_t at, std::string_view cause);
  // `if_hlo` is what follows the cause once the text is recognized.
  void Refuse(size_t at, std::string_view cause, const char* if_hlo);

  std::string_view text_;
  std::string_view file_name_;
  size_t offset_ = 0;
  size_t end_of_last_token_ = 0;
  int depth_ = 0;
  bool is_hlo_ = false;
  int64_t spent_bytes_ = 0;
  // Positions are asked for in ascending order, so each is counted from the one before.
  size_t counted_offset_ = 0;
  TextPosition counted_position_ = {1, 1};
  absl::Status status_;
};

}  // namespace lockstep::hlo
