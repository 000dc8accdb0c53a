// Takes a JSON object apart, with a message that names the member when one is wrong.
#pragma once

#include <cstdint>
#include <limits>
#include <set>
#include <span>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "lockstep/fuzz/traces/json_text.h"

namespace lockstep::fuzz {

// Only the first thing that is wrong is kept, so a caller can read on and look at `error` in the
// end.
class ObjectReader {
 public:
  ObjectReader(const Json& object, std::string& error);

  // Null if it is absent.
  const Json* Optional(const char* name);
  const Json* Required(const char* name);
  void Fail(const std::string& cause);
  // For what is well formed, but more than Lockstep takes.
  void FailLimit(const std::string& cause);
  bool is_past_limit() const { return is_past_limit_; }
  // Says that the member last asked for has this value, and should have had another.
  void Expected(const std::string& what, const Json& value);
  void RefuseOtherMembers();

  template <typename T>
  T Integer(const Json& json, T least = std::numeric_limits<T>::min(),
            T most = std::numeric_limits<T>::max()) {
    const auto fits = [&](auto n) {
      return std::cmp_greater_equal(n, least) && std::cmp_less_equal(n, most);
    };
    if (json.is_number_unsigned() ? fits(json.get<uint64_t>())
                                  : json.is_number_integer() && fits(json.get<int64_t>())) {
      return static_cast<T>(json.get<uint64_t>());
    }
    Expected(absl::StrCat("a whole number from ", least, " to ", most), json);
    return least;
  }
  // Of a member, which may be absent. Empty then, and if it is no string.
  std::string Text(const Json* json);
  // The position of a string among `names`, or else 0.
  int OneOf(const Json& json, std::span<const char* const> names);

  std::string& error() { return error_; }

 private:
  const Json& object_;
  std::string& error_;
  std::set<std::string> known_;
  const char* member_ = "";
  bool is_past_limit_ = false;
};

}  // namespace lockstep::fuzz
