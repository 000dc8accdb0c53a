// What all parts of the model share: names, failures, and data that never changes.
#pragma once

#include <cstdint>
#include <memory>
#include <utility>
#include <variant>

#include "lockstep/spec/calls.h"

namespace lockstep::reference {

struct State;
class Turn;

// The model names each handle and object after the call that made it, so that no name depends on
// the interleaving and a trace can name a call's results before it is run.
constexpr Handle Origin(CallId call, uint32_t result = 0) {
  return {(uint64_t{call} << 32) + result + 1};
}
constexpr CallId CallOf(Handle name) { return static_cast<CallId>((name.id - 1) >> 32); }
constexpr uint32_t ResultOf(Handle name) { return static_cast<uint32_t>(name.id - 1); }

// Handles lead to buffers and variables, variables to buffers, and buffers to values. A caller sees
// only the handles. The others have names of the same form, and an empty one means none.
using VariableName = Handle;
using BufferName = Handle;
using ValueName = Handle;

// Why a call fails or a value is poisoned.
struct Failure {
  absl::StatusCode code;
  Rule rule;
  bool code_is_named = false;  // By the rule's text, which makes it binding on every backend.

  static Failure Of(Rule rule) { return {Info(rule).code, rule}; }
  static Failure Named(Rule rule) { return Named(rule, Info(rule).code); }
  static Failure Named(Rule rule, absl::StatusCode code) { return {code, rule, true}; }
  // The same failure, reaching something else under another rule (call.4).
  Failure Inherited(Rule under) const { return {code, under}; }

  bool operator==(const Failure&) const = default;
};

// A constant that is cheap to copy, and compares by value. It may be empty.
template <typename T>
class Shared {
 public:
  Shared() = default;
  explicit Shared(T value) : value_(std::make_shared<const T>(std::move(value))) {}

  explicit operator bool() const { return value_ != nullptr; }
  const T& operator*() const { return *value_; }
  const T* operator->() const { return value_.get(); }
  bool operator==(const Shared& other) const {
    return value_ == other.value_ || (value_ && other.value_ && *value_ == *other.value_);
  }

 private:
  std::shared_ptr<const T> value_;
};

template <typename... Kinds>
bool IsOneOf(const Call& call) {
  return (std::holds_alternative<Kinds>(call) || ...);
}

// Null if the key is absent.
template <typename Map>
auto* Find(Map& map, const typename Map::key_type& key) {
  const auto found = map.find(key);
  return found == map.end() ? nullptr : &found->second;
}

}  // namespace lockstep::reference
