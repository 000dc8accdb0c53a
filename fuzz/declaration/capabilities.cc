#include "lockstep/fuzz/declaration/capabilities.h"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <utility>
#include <variant>

#include "absl/strings/str_cat.h"
#include "lockstep/spec/limits.h"

namespace lockstep::fuzz {
namespace {

using CapabilityKind = Capabilities::Kind;

constexpr std::array kFeatureNames = {
#define LOCKSTEP_X(enumerator, name) name,
    LOCKSTEP_FEATURES(LOCKSTEP_X)
#undef LOCKSTEP_X
};

struct NameList {
  CapabilityKind kind;
  const char* member;
  const char* noun;
};
constexpr std::array<NameList, 4> kNameLists = {{
    {CapabilityKind::kCall, "calls", "call"},
    {CapabilityKind::kFeature, "features", "feature"},
    {CapabilityKind::kOpcode, "opcodes", "opcode"},
    {CapabilityKind::kElementType, "element_types", "element type"},
}};

template <typename... Calls>
std::set<std::string, std::less<>> NamesOfCalls(const std::variant<Calls...>&) {
  return {Calls::kName...};
}

template <typename Enum>
std::set<Enum> EnumeratorsBelow(int limit) {
  std::set<Enum> all;
  for (int i = 0; i < limit; ++i) all.insert(static_cast<Enum>(i));
  return all;
}

template <typename Enum>
bool AddNamed(const std::set<Enum>& known, std::string_view name, std::set<Enum>& declared) {
  const auto found = std::ranges::find_if(known, [&](Enum one) { return name == Name(one); });
  if (found != known.end()) declared.insert(*found);
  return found != known.end();
}

template <typename Enum>
std::vector<std::string> NamesIn(const std::set<Enum>& declared) {
  std::vector<std::string> names;
  names.reserve(declared.size());
  for (const Enum one : declared) names.emplace_back(Name(one));
  return names;
}

}  // namespace

const char* Name(BackendFeature feature) { return kFeatureNames[static_cast<size_t>(feature)]; }

const Capabilities& Capabilities::All() {
  static const Capabilities all = [] {
    Capabilities made = {
        .calls = NamesOfCalls(Call()),
        .features = EnumeratorsBelow<BackendFeature>(kFeatureNames.size()),
        .opcodes = EnumeratorsBelow<hlo::Opcode>(static_cast<int>(hlo::Opcode::kCustomCall)),
        .element_types = EnumeratorsBelow<ElementType>(static_cast<int>(ElementType::kF64) + 1),
        .devices = kMaxDevices};
    made.element_types.insert(ElementType::kToken);
    return made;
  }();
  return all;
}

void Capabilities::Add(Kind kind, std::string_view name) {
  const auto add = [&] {
    switch (kind) {
      case Kind::kCall:
        if (All().calls.contains(name)) calls.emplace(name);
        return calls.contains(name);
      case Kind::kFeature:
        return AddNamed(All().features, name, features);
      case Kind::kOpcode:
        return AddNamed(All().opcodes, name, opcodes);
      case Kind::kElementType:
        return AddNamed(All().element_types, name, element_types);
    }
    return false;
  };
  if (add()) return;
  unknown_names.insert(
      absl::StrCat(kNameLists[static_cast<size_t>(kind)].noun, " '", std::string(name), "'"));
}

std::vector<std::string> Capabilities::Names(Kind kind) const {
  switch (kind) {
    case Kind::kCall:
      return {calls.begin(), calls.end()};
    case Kind::kFeature:
      return NamesIn(features);
    case Kind::kOpcode:
      return NamesIn(opcodes);
    case Kind::kElementType:
      return NamesIn(element_types);
  }
  return {};
}

std::string ToJsonText(const Capabilities& capabilities) {
  nlohmann::ordered_json object;
  for (const NameList& list : kNameLists) object[list.member] = capabilities.Names(list.kind);
  object["devices"] = capabilities.devices;
  return object.dump();
}

absl::StatusOr<Capabilities> ParseCapabilities(std::string_view json_text) {
  const auto object = nlohmann::ordered_json::parse(json_text, nullptr, /*allow_exceptions=*/false);
  if (!object.is_object()) {
    return absl::InvalidArgumentError("the capabilities are not a JSON object");
  }
  Capabilities capabilities;
  for (const auto& member : object.items()) {
    const nlohmann::ordered_json& value = member.value();
    const auto list = std::ranges::find(kNameLists, member.key(), &NameList::member);
    if (list != kNameLists.end()) {
      if (!value.is_array() ||
          !std::all_of(value.begin(), value.end(), [](auto& name) { return name.is_string(); })) {
        return absl::InvalidArgumentError(
            absl::StrCat("the capabilities' \"", list->member, "\" is not a list of strings"));
      }
      for (const auto& name : value) capabilities.Add(list->kind, name.get<std::string>());
    } else if (member.key() == "devices") {
      if (!value.is_number_unsigned() || value == 0) {
        return absl::InvalidArgumentError(
            "the capabilities' \"devices\" is not a whole number from 1");
      }
      capabilities.devices =
          static_cast<int>(std::min<uint64_t>(value.get<uint64_t>(), kMaxDevices));
    } else {
      capabilities.unknown_names.insert(absl::StrCat("member '", member.key(), "'"));
    }
  }
  return capabilities;
}

}  // namespace lockstep::fuzz
