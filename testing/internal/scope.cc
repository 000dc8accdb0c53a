#include "lockstep/testing/internal/scope.h"

#include <algorithm>
#include <array>
#include <iterator>
#include <stdexcept>
#include <string>

#include "absl/strings/str_cat.h"
#include "lockstep/fuzz/declaration/needs.h"
#include "lockstep/fuzz/traces/reach.h"

namespace lockstep::testing::internal {
namespace {

constexpr int kFewestSteps = 8;
constexpr int kMostSteps = 60;

// In the order of Component.
constexpr std::array kSwitches = {&fuzz::TraceFeatures::channels, &fuzz::TraceFeatures::buffers,
                                  &fuzz::TraceFeatures::variables, &fuzz::TraceFeatures::permutes,
                                  &fuzz::TraceFeatures::executions};

auto SwitchOf(Component component) { return kSwitches.at(static_cast<size_t>(component)); }

fuzz::Capabilities Declared(const Options& options) {
  const auto refuse = [](absl::string_view cause) {
    return std::invalid_argument(absl::StrCat("Options::capabilities: ", cause));
  };
  absl::StatusOr<fuzz::Capabilities> declared = fuzz::ParseCapabilities(options.capabilities);
  if (!declared.ok()) throw refuse(declared.status().message());
  if (!declared->unknown_names.empty()) throw refuse("unknown " + *declared->unknown_names.begin());
  const fuzz::TraceFeatures in_reach = fuzz::Narrowed({}, *declared);
  const auto is_in_reach = [&](auto component) { return in_reach.*component; };
  if (std::ranges::none_of(kSwitches, is_in_reach) ||
      !std::ranges::all_of(options.components, is_in_reach, SwitchOf)) {
    throw refuse(
        "too little to test a component; it takes the call that makes one, and s32 for buffers");
  }
  return *std::move(declared);
}

fuzz::Script Generate(const Scope& scope, uint64_t seed, int size) {
  fuzz::SeededChoices choices(seed);
  fuzz::TraceGenerator generator(scope.features, scope.declared.get());
  const int steps = std::min(kFewestSteps + size / 2, kMostSteps);
  fuzz::Script script;
  while (std::ssize(script.steps) < steps) {
    fuzz::TraceStep step = generator.Next(choices);
    auto* channel = std::get_if<call::NewChannel>(&step.call);
    if (channel != nullptr && !scope.capacities.empty()) {
      channel->capacity = choices.Pick(scope.capacities);
    }
    generator.Apply(step);
    script.steps.push_back(std::move(step));
  }
  std::ranges::move(generator.Inspect(), std::back_inserter(script.steps));
  return script;
}

bool IsWithin(const Scope& scope, const fuzz::TraceStep& step) {
  const auto* channel = std::get_if<call::NewChannel>(&step.call);
  return (scope.declared == nullptr || fuzz::Supports(*scope.declared, step.call)) &&
         (channel == nullptr || scope.capacities.empty() ||
          std::ranges::count(scope.capacities, channel->capacity) > 0);
}

rc::Seq<Trace> Simpler(const Scope& scope, const Trace& trace) {
  std::vector<Trace> offers;
  fuzz::OfferSimplerScripts(Access::ScriptOf(trace), [&](fuzz::Script offer) {
    if (std::ranges::all_of(offer.steps, [&](const auto& step) { return IsWithin(scope, step); })) {
      offers.push_back(Access::NewTrace(std::move(offer)));
    }
    return false;
  });
  return rc::seq::fromContainer(std::move(offers));
}

}  // namespace

Scope ScopeOf(const Options& options) {
  Scope scope;
  for (const auto component : kSwitches) scope.features.*component = options.components.empty();
  for (const Component component : options.components) scope.features.*SwitchOf(component) = true;
  if (!options.capabilities.empty()) {
    scope.declared = std::make_shared<fuzz::Capabilities>(Declared(options));
  }
  return scope;
}

fuzz::TraceOptions TraceOptionsOf(const Options& options) {
  return {.history = {.strict = options.strict},
          .deadline = options.deadline,
          .backend_has_threads = options.backend_has_threads};
}

rc::Gen<Trace> TracesWithin(Scope scope) {
  return [shared = std::make_shared<const Scope>(std::move(scope))](rc::Random random, int size) {
    return rc::shrinkable::shrinkRecur(
        Access::NewTrace(Generate(*shared, random.next(), size)),
        [shared](const Trace& trace) { return Simpler(*shared, trace); });
  };
}

absl::Status StatusOf(const fuzz::Verdict& verdict) {
  if (verdict.agrees()) return absl::OkStatus();
  if (!verdict.rule) return absl::UnknownError(verdict.summary);
  // The report ends with what the summary says.
  const std::string label = absl::StrCat(Label(*verdict.rule), ": ");
  const std::string history = verdict.report.substr(0, verdict.report.rfind("\n" + label));
  return absl::InternalError(absl::StrCat(label, verdict.summary, "\n", history));
}

void RequireAgreement(const absl::Status& status) {
  using Result = rc::detail::CaseResult;
  // As RC_FAIL and RC_DISCARD do, but without a line of this file in the user's report.
  if (!status.ok()) {
    // NOLINTNEXTLINE(bugprone-std-exception-baseclass): it is what rapidcheck catches.
    throw Result(absl::IsUnknown(status) ? Result::Type::Discard : Result::Type::Failure,
                 std::string(status.message()));
  }
}

}  // namespace lockstep::testing::internal
