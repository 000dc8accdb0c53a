#include "lockstep/fuzz/adapters/protocol.h"

#include <algorithm>
#include <array>
#include <iterator>
#include <optional>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "lockstep/fuzz/adapters/conversation.h"
#include "lockstep/fuzz/traces/json_calls.h"
#include "lockstep/spec/hlo/printer.h"

namespace lockstep::fuzz::protocol {
namespace {

constexpr int kVersion = 1;

constexpr std::array<std::string_view, 11> kCarriedCalls = {call::Allocate::kName,
                                                            call::Write::kName,
                                                            call::Read::kName,
                                                            call::Donate::kName,
                                                            call::RetainBuffer::kName,
                                                            call::ReleaseBuffer::kName,
                                                            call::CopyStart::kName,
                                                            call::CopyDone::kName,
                                                            call::Compile::kName,
                                                            call::Execute::kName,
                                                            call::ReleaseExecutable::kName};

// With one request at a time, these would test nothing of the backend.
constexpr std::array kUncarriedFeatures = {BackendFeature::kThreads, BackendFeature::kNestedCalls,
                                           BackendFeature::kTries, BackendFeature::kHostChannels,
                                           BackendFeature::kHostTransfers};

Json Request(int64_t id, const char* call) { return {{"id", id}, {"call", call}}; }

// A module's names and metadata may hold any bytes.
std::string Line(const Json& request) {
  return request.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

Json ValueJson(const Literal& value) {
  const auto* bytes = reinterpret_cast<const char*>(value.bytes.data());
  return {{"type", ToString(value.type)},
          {"base64", absl::Base64Escape({bytes, value.bytes.size()})}};
}

void AddModule(const hlo::Module& module, Json& request) {
  request["module"] = hlo::Print(module);
  request["replicas"] = module.Replicas();
  request["partitions"] = module.Partitions();
  Json& results = request["results"] = Json::array();
  for (const ArrayType& type : module.OutputTypes()) results.push_back(ToString(type));
}

// Serializers of structs write the fields that were not set, too.
Json WithoutUnsetMembers(Json object) {
  if (!object.is_object()) return object;
  for (auto member = object.begin(); member != object.end();) {
    // NOLINTNEXTLINE(readability-container-size-empty): to nlohmann, no string is empty().
    member = member->is_null() || *member == "" ? object.erase(member) : std::next(member);
  }
  return object;
}

Literal ReadValue(const Json& json, ObjectReader& parent) {
  if (!json.is_object()) {
    parent.Expected(R"(an object with "type" and "base64")", json);
    return {};
  }
  ObjectReader object(json, parent.error());
  Literal value = {.type = ReadArrayType(object)};
  const Json* text = object.Required("base64");
  std::string bytes;
  if (text != nullptr &&
      (!text->is_string() || !absl::Base64Unescape(text->get_ref<const std::string&>(), &bytes))) {
    object.Expected("bytes in base64", *text);
  }
  if (!object.error().empty()) return {};
  if (std::ssize(bytes) != value.type.ByteSize()) {
    object.Fail(absl::StrCat("a value of ", ToString(value.type), " has ", bytes.size(),
                             " bytes, not ", value.type.ByteSize()));
  }
  value.bytes.assign(bytes.begin(), bytes.end());
  return value;
}

bool IsListOf(size_t count, const std::string& what, const Json& json, ObjectReader& object) {
  if (json.is_array() && json.size() == count) return true;
  object.Fail(absl::StrCat("in \"outputs\": expected a list with ", what, " (", count, "), found ",
                           Quote(json), json.is_array() ? absl::StrCat(" of ", json.size()) : ""));
  return false;
}

DeviceValues ReadOutputs(ObjectReader& reply, const hlo::Module& module) {
  const Json* devices = reply.Required("outputs");
  if (devices == nullptr) return {};
  if (!IsListOf(module.Devices(), "a list for each device", *devices, reply)) return {};
  const std::vector<ArrayType> types = module.OutputTypes();
  DeviceValues outputs;
  for (const Json& leaves : *devices) {
    if (!IsListOf(types.size(), "a value for each result", leaves, reply)) return {};
    std::vector<Literal>& values = outputs.emplace_back();
    for (size_t i = 0; i < types.size(); ++i) {
      values.push_back(ReadValue(leaves[i], reply));
      if (values[i].type == types[i]) continue;
      reply.Fail(absl::StrCat("result ", i, " of device ", outputs.size() - 1, " is ",
                              ToString(values[i].type), ", not ", ToString(types[i])));
    }
  }
  return outputs;
}

// A label that a later version has is no error, and names nothing.
std::optional<Rule> ReadRule(ObjectReader& reply) {
  return RuleLabelled(reply.Text(reply.Optional("rule")));
}

void DropWhatIsNotCarried(Capabilities& declared) {
  std::erase_if(declared.calls, [&](const std::string& name) {
    return !Carries(name) && declared.unknown_names.insert("call '" + name + "'").second;
  });
  for (const BackendFeature feature : kUncarriedFeatures) {
    if (declared.features.erase(feature) == 0) continue;
    declared.unknown_names.insert(absl::StrCat("feature '", Name(feature), "'"));
  }
}

Declaration ReadDeclaration(ObjectReader& reply) {
  const Json* version = reply.Required("protocol");
  if (version != nullptr && *version != kVersion) {
    reply.Expected(absl::StrCat(kVersion, ", the version that this Lockstep speaks"), *version);
  }
  Declaration declaration = {.version = reply.Text(reply.Optional("version"))};
  const Json* json = reply.Required("capabilities");
  if (json == nullptr) return declaration;
  absl::StatusOr<Capabilities> capabilities = ParseCapabilities(WithoutUnsetMembers(*json).dump());
  if (capabilities.ok()) {
    declaration.capabilities = *std::move(capabilities);
    DropWhatIsNotCarried(declaration.capabilities);
  } else {
    reply.Fail(absl::StrCat("in \"capabilities\": ", capabilities.status().message()));
  }
  return declaration;
}

absl::Status MalformedReply(const std::string& cause, std::string_view line) {
  const bool ends_early = absl::StrContains(cause, "unexpected end of input");
  return absl::DataLossError(absl::StrCat("gave a malformed reply: ", cause,
                                          ends_early ? "; a reply must be on one line" : "", ": ",
                                          Excerpt(line)));
}

// `read` is called for a refusal too, and may take it back.
template <typename Answer>
absl::StatusOr<Reply<Answer>> ReadReply(
    std::string_view line, int64_t id,
    absl::FunctionRef<void(ObjectReader&, Reply<Answer>&)> read) {
  absl::StatusOr<Json> parsed = ParseForeignJsonObject(line);
  if (!parsed.ok()) return MalformedReply(std::string(parsed.status().message()), line);
  const Json json = WithoutUnsetMembers(*std::move(parsed));
  std::string error;
  ObjectReader object(json, error);
  const Json* echo = object.Required("id");
  if (echo != nullptr && *echo != id) {
    object.Expected(absl::StrCat(id, ", as in the request"), *echo);
  }
  const absl::StatusCode code = ReadCode(object);
  Reply<Answer> reply = {.refusal = absl::Status(code, object.Text(object.Optional("error")))};
  if (code == absl::StatusCode::kOk && json.contains("error")) {
    object.Fail(R"(it has an "error" but no "code")");
  }
  read(object, reply);
  if (!error.empty()) return MalformedReply(error, line);
  return reply;
}

}  // namespace

std::string DeclareRequest(int64_t id) {
  Json request = Request(id, "declare");
  request["protocol"] = kVersion;
  return Line(request);
}

std::string RunRequest(int64_t id, const hlo::Module& module, const DeviceValues& inputs,
                       const RunOptions& options) {
  Json request = Request(id, "run");
  AddModule(module, request);
  request["send_capacity"] = options.send_capacity;
  Json& devices = request["inputs"] = Json::array();
  for (const std::vector<Literal>& leaves : inputs) {
    Json& values = devices.emplace_back(Json::array());
    for (const Literal& leaf : leaves) values.push_back(ValueJson(leaf));
  }
  return Line(request);
}

std::string CallRequest(int64_t id, const Call& call) {
  Json request = Request(id, lockstep::Name(call));
  if (const auto* compile = std::get_if<call::Compile>(&call)) {
    AddModule(*compile->module, request);
  } else if (const auto* write = std::get_if<call::Write>(&call)) {
    WriteCall(call::Write{.buffer = write->buffer}, HandleStyle::kNumber, request);
    request["value"] = ValueJson(write->value);
  } else {
    WriteCall(call, HandleStyle::kNumber, request);
  }
  return Line(request);
}

std::string ResetRequest(int64_t id) { return Line(Request(id, "reset")); }

bool Carries(std::string_view call_name) {
  return std::ranges::count(kCarriedCalls, call_name) > 0;
}

absl::StatusOr<Reply<Declaration>> ReadDeclareReply(std::string_view line, int64_t id) {
  return ReadReply<Declaration>(line, id, [](ObjectReader& object, Reply<Declaration>& reply) {
    if (reply.refusal.ok()) reply.answer = ReadDeclaration(object);
  });
}

absl::StatusOr<Reply<RunResult>> ReadRunReply(std::string_view line, int64_t id,
                                              const hlo::Module& module) {
  return ReadReply<RunResult>(line, id, [&](ObjectReader& object, Reply<RunResult>& reply) {
    if (reply.refusal.ok()) {
      reply.answer.outputs = ReadOutputs(object, module);
      return;
    }
    const std::optional<Rule> rule = ReadRule(object);
    if (!rule) return;
    const std::string message(reply.refusal.message());
    if (Info(*rule).binds == RuleInfo::Binds::kProgram) {
      reply = {.answer = {.finding = Finding{.rule = *rule, .message = message}}};
    } else {
      reply.refusal = absl::Status(reply.refusal.code(), RuleError(*rule, message).message());
    }
  });
}

absl::StatusOr<Reply<Outcome>> ReadCallReply(std::string_view line, int64_t id) {
  return ReadReply<Outcome>(line, id, [](ObjectReader& object, Reply<Outcome>& reply) {
    Outcome& outcome = reply.answer;
    outcome.code = reply.refusal.code();
    if (!outcome.ok()) {
      outcome.rule = ReadRule(object);
      return;
    }
    if (const Json* value = object.Optional("value")) outcome.value = ReadValue(*value, object);
    const Json* handles = object.Optional("handles");
    if (handles == nullptr) return;
    if (!handles->is_array()) return object.Expected("a list", *handles);
    for (const Json& handle : *handles) {
      outcome.handles.push_back({object.Integer<uint64_t>(handle)});
    }
  });
}

}  // namespace lockstep::fuzz::protocol
