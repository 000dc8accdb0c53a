#include "lockstep/fuzz/traces/object_reader.h"

#include <algorithm>

#include "absl/strings/str_join.h"

namespace lockstep::fuzz {

ObjectReader::ObjectReader(const Json& object, std::string& error)
    : object_(object), error_(error) {}

const Json* ObjectReader::Optional(const char* name) {
  known_.insert(member_ = name);
  const auto found = object_.find(name);
  return found == object_.end() ? nullptr : &*found;
}

const Json* ObjectReader::Required(const char* name) {
  const Json* json = Optional(name);
  if (json == nullptr) Fail(absl::StrCat("\"", name, "\" is missing"));
  return json;
}

void ObjectReader::Fail(const std::string& cause) {
  if (error_.empty()) error_ = cause;
}

void ObjectReader::FailLimit(const std::string& cause) {
  is_past_limit_ |= error_.empty();
  Fail(cause);
}

void ObjectReader::Expected(const std::string& what, const Json& value) {
  Fail(absl::StrCat("in \"", member_, "\": expected ", what, ", found ", Quote(value)));
}

void ObjectReader::RefuseOtherMembers() {
  for (const auto& member : object_.items()) {
    if (known_.contains(member.key())) continue;
    return Fail(absl::StrCat("unknown member ", Quote(member.key()),
                             "; those known here are: ", absl::StrJoin(known_, ", ")));
  }
}

std::string ObjectReader::Text(const Json* json) {
  if (json == nullptr) return "";
  if (json->is_string()) return json->get<std::string>();
  Expected("a string", *json);
  return "";
}

int ObjectReader::OneOf(const Json& json, std::span<const char* const> names) {
  const auto found = std::ranges::find_if(names, [&](const char* name) { return json == name; });
  if (found != names.end()) return static_cast<int>(found - names.begin());
  Expected(absl::StrCat("one of ", absl::StrJoin(names, ", ")), json);
  return 0;
}

}  // namespace lockstep::fuzz
