// The cases of tests/corpus, with what their case.json and .npz files say.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "lockstep/fuzz/agreement/agreement.h"
#include "lockstep/spec/hlo/module.h"
#include "lockstep/spec/literal.h"

namespace lockstep::corpus {

struct UnsafePlan {
  std::string file;
  std::string clobberer;  // The value that was moved.
  std::string victim;
};

// The methods abort if the case's files cannot be read.
struct Case {
  std::string name;  // Such as "cpu/ring_shift".
  int devices = 0;
  fuzz::Tolerance tolerance;
  std::string verdict;       // Only field cases have one.
  bool has_module = false;   // Otherwise it has one module for each device.
  bool has_results = false;  // And inputs.
  std::vector<UnsafePlan> unsafe_plans;

  std::string Path(const std::string& file) const;
  hlo::Module Module() const;  // With its devices resolved, but not verified.
  DeviceValues Inputs(const hlo::Module& module) const;
  DeviceValues Expected(const hlo::Module& module) const;
};

// In order of their names.
const std::vector<Case>& Cases();
const Case& CaseNamed(std::string_view name);

}  // namespace lockstep::corpus
