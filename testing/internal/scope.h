// What the public headers' types are made of, and what their options mean to the harness.
#pragma once

#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "lockstep/fuzz/declaration/capabilities.h"
#include "lockstep/fuzz/traces/script.h"
#include "lockstep/fuzz/traces/trace_checker.h"
#include "lockstep/fuzz/traces/trace_generator.h"
#include "lockstep/testing/commands.h"
#include "lockstep/testing/properties.h"

namespace lockstep::testing::internal {

// The calls that may be generated.
struct Scope {
  fuzz::TraceFeatures features;
  std::shared_ptr<const fuzz::Capabilities> declared;  // Null for everything.
  std::vector<int64_t> capacities;                     // Of channels; any if empty.
};

struct Steps {
  fuzz::Script script;
};
struct ModelPath {
  explicit ModelPath(Scope within)
      : scope(std::move(within)), generator(scope.features, scope.declared.get()) {}

  Scope scope;
  fuzz::TraceGenerator generator;
};
struct Checker {
  fuzz::TraceChecker checker;
};

struct Access {
  static Trace NewTrace(fuzz::Script script) {
    return Trace(std::make_shared<Steps>(Steps{std::move(script)}));
  }
  static const fuzz::Script& ScriptOf(const Trace& trace) { return trace.steps_->script; }
  static const fuzz::TraceGenerator& GeneratorOf(const Model& model) {
    return model.path_->generator;
  }
  static void Advance(Model& model, const fuzz::TraceStep& step) {
    auto path = std::make_shared<ModelPath>(*model.path_);
    path->generator.Apply(step);
    model.path_ = std::move(path);
  }
  static fuzz::TraceChecker& CheckerOf(Comparison& comparison) {
    return comparison.checker_->checker;
  }
};

// Throws std::invalid_argument for options under which less would be tested than was asked, which
// fails a property.
Scope ScopeOf(const Options& options);
fuzz::TraceOptions TraceOptionsOf(const Options& options);
rc::Gen<Trace> TracesWithin(Scope scope);

absl::Status StatusOf(const fuzz::Verdict& verdict);
// Inside a property: fails it, or discards the case if there is no verdict.
void RequireAgreement(const absl::Status& status);

}  // namespace lockstep::testing::internal
