#include "lockstep/fuzz/programs/cases.h"

#include <algorithm>
#include <utility>

#include "lockstep/fuzz/declaration/needs.h"
#include "lockstep/fuzz/programs/case_file.h"
#include "lockstep/fuzz/programs/compare.h"
#include "lockstep/fuzz/programs/program.h"
#include "lockstep/fuzz/programs/shrinking/offers.h"
#include "lockstep/fuzz/witness.h"

namespace lockstep::fuzz {
namespace programs {
namespace {

class ProgramCase final : public Case {
 public:
  explicit ProgramCase(Script script) : script_(std::move(script)) {}

  Trial Try(const Subject& subject) const override {
    const std::unique_ptr<Backend> backend = subject.make(script_.seed);
    const bool has_one_run = script_.programs.size() == 1 && script_.programs[0].runs.size() == 1;
    Trial result;
    std::map<Rule, int64_t> exercised;
    int number = 0;
    for (const Program& program : script_.programs) {
      for (const Run& run : program.runs) {
        if (result.verdict == Trial::Verdict::kDisagrees) break;
        if (subject.witness) subject.witness->BeginRun(number);
        Trial trial = CompareRuns(program.module, program.exactness, run.inputs, run.Options(),
                                  *backend, subject.witness);
        for (const auto& [rule, count] : trial.rules_exercised) exercised[rule] += count;
        ++number;
        if (trial.summary.empty()) continue;
        if (!has_one_run) trial.summary = absl::StrCat("run ", number - 1, ", ", trial.summary);
        if (trial.verdict != Trial::Verdict::kAgrees || result.summary.empty()) {
          result = std::move(trial);
        }
      }
    }
    result.rules_exercised = std::move(exercised);
    return result;
  }

  Capabilities Needs() const override {
    Capabilities needs = {.features = {BackendFeature::kPrograms}};
    for (const Program& program : script_.programs) {
      AddNeeds(program.module, needs);
      for (const Run& run : program.runs) {
        AddNeedsOfRun(program.module, run.inputs, run.Options(), needs);
      }
    }
    return needs;
  }

  int Size() const override {
    int size = 0;
    for (const Program& program : script_.programs) size += InstructionCount(program.module);
    return size;
  }

  void OfferSimpler(absl::FunctionRef<bool(std::unique_ptr<Case>)> take) const override {
    OfferSimplerFrom(0,
                     [&](int64_t, std::unique_ptr<Case> offer) { return take(std::move(offer)); });
  }

  void OfferSimplerFrom(int64_t first, NumberedTake take) const override {
    OfferSimplerScripts(script_, first, [&](int64_t number, Script simpler) {
      return take(number, NewCase(std::move(simpler)));
    });
  }

  bool IsProgram() const override { return true; }
  bool InfersRules() const override { return true; }
  std::string Text() const override { return PrintScript(script_); }
  const char* Extension() const override { return "hlo"; }

 private:
  Script script_;
};

// A small program takes less time, and no other part of it can hide what one part got wrong.
ProgramLimits RandomLimits(Choices& choices) {
  ProgramLimits limits;
  limits.max_steps = choices.Pick({4, 8, 8, 12, 12, 16, 24, 48});
  limits.max_devices = choices.Pick({2, 3, 4, 4, 4, 8});
  limits.transfer_weight = choices.Pick({1, 1, 3, 6});
  if (choices.OneIn(4)) limits.without_features.erase(Feature::kBrokenCommunication);
  if (choices.OneIn(8)) limits.without_features.erase(Feature::kLongLoops);
  return limits;
}

void Narrow(const Capabilities& within, ProgramLimits& limits) {
  using enum hlo::Opcode;
  for (const hlo::Opcode opcode : Capabilities::All().opcodes) {
    if (!within.opcodes.contains(opcode)) limits.without_opcodes.insert(opcode);
  }
  // The generator cannot do without these, though some of its programs do.
  for (const hlo::Opcode opcode : {kParameter, kConstant, kTuple, kGetTupleElement}) {
    limits.without_opcodes.erase(opcode);
  }
  for (const ElementType type : Capabilities::All().element_types) {
    if (!within.element_types.contains(type)) limits.without_types.insert(type);
  }
  limits.max_devices = std::min(limits.max_devices, within.devices);
  for (const auto& [declared, generated] :
       {std::pair(BackendFeature::kDonation, Feature::kDonation),
        std::pair(BackendFeature::kReplicas, Feature::kReplicas),
        std::pair(BackendFeature::kPartitions, Feature::kPartitions),
        std::pair(BackendFeature::kHostTransfers, Feature::kHostTransfers),
        std::pair(BackendFeature::kDivergentCollectives, Feature::kSharedCollectives),
        std::pair(BackendFeature::kDeadlockDetection, Feature::kBrokenCommunication)}) {
    if (!within.Has(declared)) limits.without_features.insert(generated);
  }
}

bool UsesTheHost(const hlo::Module& module) {
  return std::ranges::any_of(module.computations, [](const hlo::Computation& computation) {
    return std::ranges::any_of(computation.instructions, &hlo::Instruction::is_host_transfer);
  });
}

Program RandomProgram(Choices& choices, const Capabilities* within) {
  ProgramLimits limits = RandomLimits(choices);
  if (within != nullptr) Narrow(*within, limits);
  GeneratedProgram generated = GenerateProgram(choices, limits);
  // More room than a program needs does it no harm, and makes its rings wrap at other places.
  const auto capacity = [&] {
    return generated.options.send_capacity + choices.Pick({0, 0, 0, 1, 2});
  };
  std::vector<Run> runs;
  runs.push_back({std::move(generated.inputs), capacity(), generated.options.seed});
  while (runs.size() < 3 && choices.OneIn(5)) {
    const uint64_t seed = choices.Below(1 << 16);
    runs.push_back({OtherInputs(generated, seed), capacity(), seed});
  }
  // With a second fault, either could come first. A failure must not spoil the runs after it.
  if (!generated.may_fail && UsesTheHost(generated.module) && choices.OneIn(6)) {
    Run failing = runs.front();
    failing.host = choices.Pick({Host::kFailing, Host::kMissing, Host::kMistaken});
    runs.insert(runs.begin(), std::move(failing));
  }
  return {std::move(generated.module), std::move(generated.exactness), std::move(runs)};
}

}  // namespace

std::unique_ptr<Case> NewCase(Script script) {
  return std::make_unique<ProgramCase>(std::move(script));
}

}  // namespace programs

bool CanGeneratePrograms(const Capabilities& within) {
  return within.Has(BackendFeature::kPrograms) &&
         within.opcodes.contains(hlo::Opcode::kParameter) &&
         std::ranges::any_of(within.element_types, IsComputable);
}

std::unique_ptr<Case> GenerateProgramCase(Choices& choices, const Capabilities* within) {
  programs::Script script = {.seed = choices.Below(kSubjectSeeds)};
  for (int count = choices.OneIn(8) ? 2 : 1; count > 0; --count) {
    script.programs.push_back(programs::RandomProgram(choices, within));
  }
  return programs::NewCase(std::move(script));
}

absl::StatusOr<std::unique_ptr<Case>> ReadProgramCase(std::string_view text,
                                                      std::string_view file_name) {
  LOCKSTEP_ASSIGN_OR_RETURN(programs::Script script, programs::ParseScript(text, file_name));
  return programs::NewCase(std::move(script));
}

}  // namespace lockstep::fuzz
