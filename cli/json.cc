#include "lockstep/cli/json.h"

#include <nlohmann/json.hpp>
#include <utility>
#include <vector>

namespace lockstep::cli {
namespace {

using Json = nlohmann::ordered_json;

// Names come from the user's files, and need not be UTF-8.
std::string Dump(const Json& object) {
  return object.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

template <typename Items, typename Convert>
Json Array(const Items& items, Convert convert) {
  Json array = Json::array();
  for (const auto& item : items) array.push_back(convert(item));
  return array;
}

Json RowJson(const Diagnostic::Row& row) {
  Json object = {{"line", row.line}, {"instruction", row.instruction}, {"text", row.text}};
  if (!row.source.empty()) object["source"] = row.source;
  if (!row.file.empty()) object["file"] = row.file;
  return object;
}

Json WaitJson(const Finding::Note& note) {
  return {{"device", note.device},
          {"line", note.position.line},
          {"instruction", note.instruction},
          {"waits_for", note.waits_for}};
}

Json DifferenceJson(const fuzz::Difference& difference) {
  Json object = {{"device", difference.device}, {"result", difference.result}};
  if (difference.index) {
    object["index"] = std::vector(difference.index->begin(), difference.index->end());
  }
  // As text, since JSON has no NaN and its readers round 64-bit integers.
  object["expected"] = difference.expected;
  object["actual"] = difference.actual;
  object["count"] = difference.count;
  return object;
}

Json FindingJson(const Diagnostic& finding) {
  Json object = {{"rule", Label(finding.rule)},
                 {"line", finding.line},
                 {"message", finding.message},
                 {"backends", finding.backends},
                 {"rows", Array(finding.rows, RowJson)}};
  if (!finding.file.empty()) object["file"] = finding.file;
  if (finding.difference) object["difference"] = DifferenceJson(*finding.difference);
  if (!finding.waiting.empty()) object["waiting"] = Array(finding.waiting, WaitJson);
  return object;
}

Json Judgement(const std::string& file, const std::vector<Diagnostic>& findings) {
  return {{"verdict", findings.empty() ? "ok" : "finding"},
          {"file", file},
          {"findings", Array(findings, FindingJson)}};
}

const char* VerdictName(Verdict verdict) {
  constexpr const char* kNames[] = {"ok", "unknown", "error", "finding"};
  return kNames[static_cast<int>(verdict)];
}

Json ProgramJson(const CheckedProgram& program) {
  Json object = {{"verdict", VerdictName(program.verdict())},
                 {"files", program.files},
                 {"plans", program.plans},
                 {"devices", program.devices},
                 {"notes", program.notes}};
  if (!program.error.ok()) object["error"] = std::string(program.error.message());
  return object;
}

Json PlaceJson(const BuffersReport::Position& position) {
  return {{"computation", position.computation},
          {"instruction", position.instruction},
          {"index", position.index}};
}

Json FailedCaseJson(const FailedCase& failed) {
  Json object = {{"rule", Label(failed.failure.rule)},
                 {"kind", Name(failed.failure.kind)},
                 {"message", failed.failure.summary},
                 {"details", failed.failure.details},
                 {"size", failed.size},
                 {"failures", failed.failures},
                 {"tries", failed.tries}};
  if (!failed.file.empty()) object["file"] = failed.file;
  if (!failed.search) return object;
  if (!failed.file.empty()) object["replay"] = failed.search->replay;
  if (failed.search->cases > 0) {
    object["case_number"] = failed.search->number;
    object["cases_to_detection"] = failed.search->cases;
    object["seconds_to_detection"] = failed.search->seconds;
  }
  object["original_size"] = failed.search->original_size;
  object["minimal"] = failed.search->minimal;
  object["text"] = failed.search->text;
  return object;
}

Json Judgement(const std::vector<FailedCase>& findings) {
  return {{"verdict", findings.empty() ? "ok" : "finding"},
          {"findings", Array(findings, FailedCaseJson)}};
}

Json SpaceJson(const FuzzReport::Space& space) {
  return {{"tried", space.tried}, {"size", space.size}};
}

Json RuleRowJson(const ConformReport::RuleRow& row) {
  return {{"rule", Label(row.rule)},
          {"binds", Name(Info(row.rule).binds)},
          {"force", Name(Info(row.rule).force)},
          {"result", Name(row.result)},
          {"cases", row.cases},
          {"passed", row.passed},
          {"generated", row.generated},
          {"remark", row.remark}};
}

Json CaseRowJson(const ConformReport::CaseRow& row) {
  Json object = {{"name", row.name}, {"result", Name(row.result)}};
  if (row.rule) object["rule"] = Label(*row.rule);
  if (!row.message.empty()) object["message"] = row.message;
  if (!row.finding) return object;
  object["finding"] = *row.finding;
  object["only_after_others"] = row.only_after_others;
  return object;
}

Json OutOfReachJson(const ConformReport::OutOfReach& out) {
  return {{"rules", out.rules},
          {"calls", out.calls},
          {"features", out.features},
          {"opcodes", out.opcodes},
          {"element_types", out.element_types},
          {"provocations", out.provocations}};
}

Json GeneratedJson(const FuzzReport& run) {
  return {{"seed", run.seed},
          {"cases", run.cases},
          {"traces", run.traces},
          {"races", run.races},
          {"programs", run.programs},
          {"unknown", run.unknown},
          {"known_failures", run.known_failures}};
}

}  // namespace

std::string ToJson(const RunReport& report) {
  Json object = Judgement(report.file, report.findings);
  object["devices"] = report.devices;
  object["backends"] = report.backends;
  object["notes"] = report.notes;
  return Dump(object);
}

std::string ToJson(const CheckReport& report) {
  Json object = {{"verdict", VerdictName(report.verdict())},
                 {"findings", Json::array()},
                 {"notes", report.notes},
                 {"modules", Array(report.programs, ProgramJson)}};
  for (const CheckedProgram& program : report.programs) {
    for (const Diagnostic& finding : program.findings) {
      object["findings"].push_back(FindingJson(finding));
    }
    for (const std::string& note : program.notes) object["notes"].push_back(note);
    if (!program.error.ok() && !object.contains("error")) {
      object["error"] = std::string(program.error.message());
    }
  }
  return Dump(object);
}

std::string ToJson(const BuffersReport& report) {
  Json object = Judgement(report.file, report.findings);
  object["buffers"] = Array(report.buffers, [&](int defining) {
    const BuffersReport::Position& position = report.positions[defining];
    Json buffer = {{"id", *position.defines}};
    buffer.update(PlaceJson(position));
    buffer["shape"] = position.shape;
    return buffer;
  });
  object["positions"] = Array(report.positions, [](const BuffersReport::Position& position) {
    Json place = PlaceJson(position);
    place["points_to"] = position.points_to;
    return place;
  });
  return Dump(object);
}

std::string ToJson(const FuzzReport& report) {
  Json object = Judgement(report.findings);
  object.update({{"backend", report.backend},
                 {"seed", report.seed},
                 {"shard", {{"index", report.shard.index}, {"count", report.shard.count}}},
                 {"jobs", report.jobs},
                 {"seconds", report.seconds},
                 {"interrupted", report.interrupted},
                 {"cases", report.cases},
                 {"traces", report.traces},
                 {"races", report.races},
                 {"programs", report.programs},
                 {"unknown", report.unknown},
                 {"known_failures", report.known_failures},
                 {"enumerated_traces", SpaceJson(report.enumerated_traces)},
                 {"enumerated_programs", SpaceJson(report.enumerated_programs)}});
  for (const auto& [rule, count] : report.rules_exercised) {
    object["rules_exercised"][Label(rule)] = count;
  }
  object["notes"] = report.notes;
  return Dump(object);
}

std::string ToJson(const ReplayReport& report) {
  Json object = Judgement(report.findings);
  object["file"] = report.file;
  if (report.backend) object["backend"] = *report.backend;
  object["tries"] = report.tries;
  object["unknown"] = report.unknown;
  object["notes"] = report.notes;
  return Dump(object);
}

std::string ToJson(const ConformReport& report) {
  const auto pass_json = [](const ConformReport::UnexpectedPass& pass) -> Json {
    return {{"place", pass.place}, {"name", pass.name}};
  };
  const std::optional<fuzz::Declaration>& declared = report.declared;
  Json object = Judgement(report.findings);
  if (!report.IsConclusive()) object["verdict"] = "unknown";
  if (report.HasFindings()) object["verdict"] = "finding";
  object.update(
      {{"backend", report.backend},
       {"backend_version", declared ? Json(declared->version) : Json()},
       {"capabilities", declared ? Json::parse(ToJsonText(declared->capabilities)) : Json()},
       {"suite_version", report.suite_version},
       {"strict", report.strict},
       {"deadline", report.deadline_seconds},
       {"seconds", report.seconds},
       {"interrupted", report.interrupted},
       {"rules", Array(report.rules, RuleRowJson)},
       {"cases", Array(report.cases, CaseRowJson)},
       {"generated", report.generated ? GeneratedJson(*report.generated) : Json()},
       {"unexpected_passes", Array(report.unexpected_passes, pass_json)},
       {"out_of_reach", OutOfReachJson(report.out_of_reach)},
       {"notes", report.notes}});
  return Dump(object);
}

std::string ToJson(const SuiteListing& listing) {
  const auto entry_json = [](const SuiteListing::Entry& entry) -> Json {
    return {{"name", entry.name}, {"rule", Label(entry.rule)}, {"needs", entry.needs}};
  };
  return Dump(
      {{"suite_version", listing.suite_version}, {"cases", Array(listing.cases, entry_json)}});
}

std::string ToJson(const RulesReport& report) {
  const auto rule_json = [](const RuleInfo& rule) -> Json {
    return {{"label", rule.label},       {"binds", Name(rule.binds)},
            {"force", Name(rule.force)}, {"code", absl::StatusCodeToString(rule.code)},
            {"source", rule.source},     {"text", rule.text}};
  };
  return Dump({{"rules", Array(report.rules, rule_json)}});
}

std::string ToJson(const BackendsReport& report) {
  const auto backend_json = [](const BackendsReport::Entry& backend) -> Json {
    return {{"name", backend.name},
            {"description", backend.description},
            {"unavailable", backend.unavailable ? Json(*backend.unavailable) : Json()}};
  };
  return Dump({{"backends", Array(report.backends, backend_json)}});
}

std::string ErrorJson(const char* verdict, const std::string& message) {
  return Dump({{"verdict", verdict}, {"error", message}});
}

std::string TextJson(const char* key, const std::string& text) { return Dump({{key, text}}); }

}  // namespace lockstep::cli
