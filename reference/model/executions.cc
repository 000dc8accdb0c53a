#include "lockstep/reference/model/executions.h"

#include <algorithm>
#include <map>
#include <set>

#include "lockstep/reference/interpreter/interpreter.h"
#include "lockstep/reference/model/turn.h"
#include "lockstep/spec/hlo/support.h"

namespace lockstep::reference {
namespace {

using Kind = call::Argument::Kind;

// execute.6
void CheckDonatedOnce(Turn& turn, const call::Execute& call) {
  std::multiset<Handle> passed;
  std::vector<Handle> donated;
  for (const auto& device : call.arguments) {
    for (const call::Argument& argument : device) {
      passed.insert(argument.handle);
      if (argument.kind == Kind::kDonatedBuffer) donated.push_back(argument.handle);
    }
  }
  for (const Handle handle : donated) {
    if (passed.count(handle) > 1) turn.Refuse(Rule::kDonatedTwice);
  }
}

// execute.1, execute.2
void CheckSignature(Turn& turn, const call::Execute& call, const hlo::Module& module) {
  const size_t inputs = module.InputTypes().size();
  const int64_t outputs = std::ssize(module.OutputTypes());
  if (std::ssize(call.arguments) != module.Devices()) turn.Refuse(Rule::kArguments);
  for (const auto& device : call.arguments) {
    if (device.size() != inputs) turn.Refuse(Rule::kArguments);
    std::set<int> updates;
    for (const call::Argument& argument : device) {
      if (argument.kind != Kind::kVariable || argument.update < 0) continue;
      if (argument.update >= outputs || !updates.insert(argument.update).second) {
        turn.Refuse(Rule::kUpdateMap);
      }
    }
  }
}

// Resolves the arguments, and checks the types of those that are buffers. `module` may be null.
std::vector<Launch::Input> ResolveInputs(Turn& turn, const call::Execute& call,
                                         const hlo::Module* module) {
  std::vector<ArrayType> types;
  std::set<int> must_alias;
  if (module != nullptr) {
    types = module->InputTypes();
    for (const hlo::Alias& alias : module->aliases) {
      if (alias.must_alias) {
        must_alias.insert(module->InputNumber(alias.parameter, alias.parameter_index));
      }
    }
  }
  std::vector<Launch::Input> inputs;
  for (const auto& device : call.arguments) {
    for (int leaf = 0; leaf < std::ssize(device); ++leaf) {
      const auto& [kind, handle, update] = device[leaf];
      const bool is_variable = kind == Kind::kVariable;
      const Handle object =
          is_variable ? ResolveVariable(turn, handle) : ResolveBuffer(turn, handle);
      if (!is_variable && object && leaf < std::ssize(types) &&
          turn.state().buffers.at(object).type != types[leaf]) {
        turn.Refuse(Rule::kArguments);  // execute.1
      }
      const bool donated = is_variable ? update >= 0 : kind == Kind::kDonatedBuffer;
      inputs.push_back({kind, object, donated, must_alias.contains(leaf)});
    }
  }
  return inputs;
}

// Empty for a variable with no value.
BufferName BufferOf(const State& state, const Launch::Input& input) {
  return input.kind == Kind::kVariable ? state.variables.at(input.object) : input.object;
}

// execute.5: what is wrong with a must-alias may be found out early, except for a variable's value.
void MayRefuseAliasingEarly(Turn& turn, const Launch::Input& input) {
  if (!input.must_alias) return;
  const bool seems_shared = input.kind == Kind::kDonatedBuffer && input.object &&
                            (IsShared(turn.state(), input.object) ||
                             MaySeemShared(turn.state(), input.object, turn.id()));
  if (!input.donated || seems_shared) turn.MayRefuse(Failure::Of(Rule::kDonation));
}

// execute.7: giving up changes nothing but the locks.
void GiveUp(State& next, CallId id, Failure failure) {
  next.locks.erase(Origin(id));
  next.launches.erase(id);
  next.Fail(id, failure);
}

// The checks that need the locks. Says whether the launch can go ahead.
bool CheckUnderLocks(Turn& turn, const Launch& launch) {
  const State& state = turn.state();
  const std::vector<ArrayType> types = launch.module->InputTypes();
  bool misfit = false;
  bool cannot_alias = false;
  bool may_seem_shared = false;
  for (size_t i = 0; i < launch.inputs.size(); ++i) {
    const Launch::Input& input = launch.inputs[i];
    const BufferName buffer = BufferOf(state, input);
    misfit |= !buffer || state.buffers.at(buffer).type != types[i % types.size()];  // execute.1
    if (!input.must_alias) continue;
    cannot_alias |= !input.donated || (buffer && IsShared(state, buffer));  // execute.5
    may_seem_shared |= MaySeemShared(state, buffer, turn.id());             // buffer.6
  }
  if (misfit) GiveUp(turn.Must(StepKind::kLaunch), turn.id(), Failure::Of(Rule::kArguments));
  if (cannot_alias || may_seem_shared) {
    GiveUp(turn.Add(StepKind::kLaunch, /*obligatory=*/cannot_alias), turn.id(),
           Failure::Of(Rule::kDonation));
  }
  return !misfit && !cannot_alias;
}

// execute.4: makes every output, still pending, and gives each to its variable or to the caller.
Outcome InstallOutputs(State& next, CallId id, const call::Execute& call, const Launch& launch,
                       Work& run) {
  const std::vector<ArrayType> types = launch.module->OutputTypes();
  Outcome outcome;
  auto input = launch.inputs.begin();
  for (const auto& device : call.arguments) {
    std::map<int, VariableName> updated;  // By result leaf.
    for (const call::Argument& argument : device) {
      if (argument.kind == Kind::kVariable) updated[argument.update] = input->object;
      if (argument.kind == Kind::kDonatedBuffer) next.buffer_handles.erase(argument.handle);
      ++input;
    }
    for (int leaf = 0; leaf < std::ssize(types); ++leaf) {
      const BufferName output = Origin(id, run.outputs.size());
      run.outputs.push_back(output);
      AddBuffer(next, output, types[leaf], {Rule::kResults});
      next.calls.at(id).touched.insert(output);
      if (const VariableName* variable = Find(updated, leaf)) {  // execute.2
        next.variables.at(*variable) = output;
      } else {
        outcome.handles.push_back(Origin(id, outcome.handles.size()));
        next.buffer_handles[outcome.handles.back()] = output;
      }
    }
  }
  return outcome;
}

void StartRun(Turn& turn, const call::Execute& call, const Launch& launch) {
  const State& state = turn.state();
  const CallId id = turn.id();
  Work run{.kind = Work::Kind::kRun,
           .module = launch.module,
           .cancelled = turn.call().cancelled,
           .memo = {std::make_shared<std::vector<Value>>()}};
  for (const Launch::Input& input : launch.inputs) {
    const BufferName buffer = BufferOf(state, input);
    run.inputs.push_back(state.buffers.at(buffer).value);
    // execute.5: anything else is copied.
    if (input.donated && !IsShared(state, buffer)) run.overwritten.push_back(run.inputs.back());
  }
  State& next = turn.Must(StepKind::kLaunch);
  Outcome outcome = InstallOutputs(next, id, call, launch, run);
  // A synchronous execute awaits this extra output, as a module may have no result.
  const ValueName ending = Origin(id, run.outputs.size());
  run.outputs.push_back(ending);
  next.values[ending] = {Rule::kResults};
  next.work[id] = std::move(run);
  next.locks.erase(Origin(id));
  next.launches.erase(id);
  // execute.4
  if (!call.synchronous) return next.Succeed(id, Rule::kAtomicUpdates, std::move(outcome));
  next.calls.at(id).outcome = Shared(std::move(outcome));
  Await(next, id, ending, Rule::kAtomicUpdates);
}

// execute.8
std::vector<Value> Poisoned(const Work& run, Failure failure) {
  return {run.outputs.size(), Value{.rule = Rule::kResults, .poison = failure}};
}

// execute.3
std::vector<Value> Evaluate(const State& state, const Work& run) {
  DeviceValues inputs(run.module->Devices());
  const size_t leaves = run.inputs.size() / inputs.size();
  for (size_t i = 0; i < run.inputs.size(); ++i) {
    inputs[i / leaves].push_back(*state.values.at(run.inputs[i]).data);
  }
  absl::StatusOr<RunResult> result = Interpret(*run.module, inputs, {});
  if (!result.ok()) return Poisoned(run, {result.status().code(), Rule::kPoison});
  if (result->finding) return Poisoned(run, Failure::Of(result->finding->rule));
  std::vector<Value> outputs;
  for (std::vector<Literal>& device : result->outputs) {
    for (Literal& leaf : device) outputs.push_back({Rule::kResults, Shared(std::move(leaf))});
  }
  outputs.push_back({Rule::kResults, Shared(Literal::Zeros({}))});
  return outputs;
}

}  // namespace

void Admit(Turn& turn, const call::Compile& call) {
  if (call.module == nullptr) return turn.Refuse(Rule::kArguments);
  if (const absl::Status supported = hlo::CheckSupported(*call.module); !supported.ok()) {
    return turn.Refuse({supported.code(), Rule::kArguments});
  }
  State& next = turn.Must();
  next.executables[Origin(turn.id())] = call.module;
  next.Succeed(turn.id(), Rule::kArguments, {.handles = {Origin(turn.id())}});
}

void Admit(Turn& turn, const call::ReleaseExecutable& call) {
  if (!turn.state().executables.contains(call.executable)) {
    return turn.Refuse(Rule::kArguments);  // execute.1
  }
  State& next = turn.Must();
  next.executables.erase(call.executable);
  next.Succeed(turn.id(), Rule::kArguments);
}

void Admit(Turn& turn, const call::Execute& call) {
  Launch launch;
  if (const auto* module = Find(turn.state().executables, call.executable)) {
    launch.module = *module;
    CheckSignature(turn, call, **module);
  } else {
    turn.Refuse(Rule::kArguments);  // execute.1
  }
  if (call.cancelled) turn.Refuse(Failure::Named(Rule::kRefusalChangesNothing));  // execute.7
  CheckDonatedOnce(turn, call);
  launch.inputs = ResolveInputs(turn, call, launch.module.get());
  std::vector<Claim> claims;
  for (const Launch::Input& input : launch.inputs) {
    MayRefuseAliasingEarly(turn, input);
    // execute.4: exclusively if it is updated.
    if (input.kind == Kind::kVariable) claims.push_back({input.object, !input.donated});
  }
  LockSet set = MakeLockSet(turn, std::move(claims));
  if (turn.refused()) return;
  State& next = turn.Must();
  next.locks[Origin(turn.id())] = std::move(set);
  next.launches[turn.id()] = std::move(launch);
  next.Wait(turn.id(), Rule::kAtomicUpdates);
}

void Continue(Turn& turn, const call::Execute& call) {
  const Launch* launch = Find(turn.state().launches, turn.id());
  if (launch == nullptr) return;  // It has launched, and awaits its run.
  if (turn.call().cancelled) {    // execute.7
    GiveUp(turn.Must(StepKind::kNoticeCancel), turn.id(),
           Failure::Named(Rule::kRefusalChangesNothing));
  }
  if (!turn.state().locks.at(Origin(turn.id())).whole()) {
    TakeNextLock(turn);  // execute.4
  } else if (CheckUnderLocks(turn, *launch)) {
    StartRun(turn, call, *launch);
  }
}

// A run that is bound to fail may do so at once, or wait for its inputs like any other.
void EndRun(Turn& turn, const Work& run, bool held_up) {
  bool ready = true;
  std::set<absl::StatusCode> poisons;
  for (const ValueName name : run.inputs) {
    const Value& input = turn.state().values.at(name);
    ready &= !input.pending();
    if (input.poison) poisons.insert(input.poison->code);
  }
  const auto end = [&](StepKind kind, const std::vector<Value>& outputs) {
    State& next = turn.Add(kind, /*obligatory=*/ready && !held_up);
    for (size_t i = 0; i < outputs.size(); ++i) Define(next, run.outputs[i], outputs[i]);
    next.work.erase(turn.id());
  };
  for (const absl::StatusCode code : poisons) {  // execute.8
    end(StepKind::kEndRun, Poisoned(run, {code, Rule::kPoison}));
  }
  if (run.cancelled) {  // execute.7
    end(StepKind::kNoticeCancel, Poisoned(run, Failure::Named(Rule::kRefusalChangesNothing)));
  }
  if (!ready || !poisons.empty()) return;
  if (run.memo.outputs->empty()) *run.memo.outputs = Evaluate(turn.state(), run);
  end(StepKind::kEndRun, *run.memo.outputs);
}

}  // namespace lockstep::reference
