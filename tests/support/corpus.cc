#include "support/corpus.h"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <iterator>
#include <nlohmann/json.hpp>
#include <utility>

#include "lockstep/cli/tensor_files.h"
#include "lockstep/spec/hlo/devices.h"
#include "lockstep/spec/hlo/parser.h"

namespace lockstep::corpus {
namespace {

constexpr const char* kRoot = LOCKSTEP_SOURCE_DIR "/tests/corpus";

void Require(const absl::Status& status) {
  if (status.ok()) return;
  std::cerr << status << '\n';
  std::abort();
}

template <typename T>
T Require(absl::StatusOr<T> value) {
  Require(value.status());
  return *std::move(value);
}

std::vector<Case> ReadCases() {
  std::vector<Case> cases;
  for (const auto& file : std::filesystem::recursive_directory_iterator(kRoot)) {
    if (file.path().filename() != "case.json") continue;
    const std::filesystem::path folder = file.path().parent_path();
    const nlohmann::json json = nlohmann::json::parse(std::ifstream(file.path()));
    cases.push_back({.name = folder.lexically_relative(kRoot),
                     .devices = json.at("devices"),
                     .tolerance = {json.value("rtol", 0.0), json.value("atol", 0.0)},
                     .verdict = json.value("verdict", ""),
                     .has_module = exists(folder / "module.hlo"),
                     .has_results = exists(folder / "expected.npz")});
    for (const nlohmann::json& plan : json.value("unsafe", nlohmann::json::array())) {
      cases.back().unsafe_plans.push_back(
          {plan.at("file"), plan.at("clobberer"), plan.at("victim")});
    }
  }
  std::ranges::sort(cases, {}, &Case::name);
  return cases;
}

}  // namespace

std::string Case::Path(const std::string& file) const { return kRoot + ("/" + name) + "/" + file; }

hlo::Module Case::Module() const {
  const std::string path = Path("module.hlo");
  std::ifstream file(path);
  const std::string text(std::istreambuf_iterator<char>(file), {});
  hlo::Module module = Require(hlo::Parse(text, path));
  Require(hlo::ResolveDevices(module));
  return module;
}

DeviceValues Case::Inputs(const hlo::Module& module) const {
  return Require(cli::ReadInputs(Path("inputs.npz"), module));
}

DeviceValues Case::Expected(const hlo::Module& module) const {
  return Require(cli::ReadResults(Path("expected.npz"), module));
}

const std::vector<Case>& Cases() {
  static const std::vector<Case> cases = ReadCases();
  return cases;
}

const Case& CaseNamed(std::string_view name) {
  const auto found = std::ranges::find(Cases(), name, &Case::name);
  LOCKSTEP_CHECK(found != Cases().end());
  return *found;
}

}  // namespace lockstep::corpus
