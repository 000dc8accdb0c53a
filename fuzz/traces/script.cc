#include "lockstep/fuzz/traces/script.h"

#include <atomic>
#include <set>
#include <string>
#include <utility>

#include "lockstep/fuzz/declaration/needs.h"
#include "lockstep/fuzz/threadless.h"
#include "lockstep/fuzz/traces/json_lines.h"
#include "lockstep/fuzz/traces/trace_checker.h"

namespace lockstep::fuzz {
namespace {

// With other jitter each time. A small race is cheap, and is often one that is being shrunk.
int RunsOfARace(int size) { return size <= 10 ? 6 : 3; }

// The model cites one rule for each outcome. A success shows these to hold as well.
std::vector<Rule> RulesBehindSuccess(const Call& call) {
  if (std::holds_alternative<call::RegisterSend>(call) ||
      std::holds_alternative<call::RegisterRecv>(call)) {
    return {Rule::kChannelDirection};
  }
  if (std::holds_alternative<call::Send>(call) || std::holds_alternative<call::Recv>(call)) {
    return {Rule::kUnregisteredEnd, Rule::kOneCallPerEnd};
  }
  if (std::holds_alternative<call::Write>(call)) return {Rule::kSoleReference};
  if (std::holds_alternative<call::NewPairs>(call) ||
      std::holds_alternative<call::NewPermutation>(call)) {
    return {Rule::kRepeatedTarget, Rule::kRepeatedSource};
  }
  if (std::holds_alternative<call::Permute>(call)) return {Rule::kPermuteCall};
  if (const auto* lock = std::get_if<call::Lock>(&call); lock && lock->entries.size() > 1) {
    return {Rule::kLockOrder, Rule::kRepeatedVariable};
  }
  const auto* execute = std::get_if<call::Execute>(&call);
  if (execute == nullptr) return {};
  std::set<Rule> rules = {Rule::kArguments};
  for (const auto& device : execute->arguments) {
    for (const call::Argument& argument : device) {
      if (argument.update >= 0) rules.insert({Rule::kUpdateMap, Rule::kDonation});
      if (argument.kind == call::Argument::Kind::kDonatedBuffer) {
        rules.insert({Rule::kDonation, Rule::kDonatedTwice});
      }
    }
  }
  return {rules.begin(), rules.end()};
}

void CountRules(const Call& call, const Outcome& outcome, bool strict, Trial& trial) {
  // The model has counted a cancel under call.1.
  if (!std::holds_alternative<call::Cancel>(call)) ++trial.rules_exercised[Rule::kCompletesOnce];
  if (outcome.ok()) {
    for (const Rule rule : RulesBehindSuccess(call)) ++trial.rules_exercised[rule];
  } else if (strict) {
    ++trial.rules_exercised[Rule::kStatusCodes];
  }
}

// A disagreement outranks the lack of a verdict, which outranks agreement.
void Absorb(const HistoryChecker& history, Trial& trial) {
  for (const auto& [rule, count] : history.rules_exercised()) trial.rules_exercised[rule] += count;
  const Verdict& verdict = history.verdict();
  if (verdict.agrees()) return;
  trial.verdict = verdict.rule ? Trial::Verdict::kDisagrees : Trial::Verdict::kUnknown;
  trial.rule = verdict.rule;
  trial.summary = verdict.summary;
  trial.details = verdict.report;
  trial.hangs = verdict.hangs;
  trial.unsupported = verdict.unsupported;
}

HistoryOptions OptionsFor(const Subject& subject) {
  return {.strict = subject.strict,
          .keeps_order = subject.witness != nullptr,
          .is_partial = subject.declared.has_value()};
}

// A long history may go on far beyond its verdict.
void ShowHistory(const std::vector<Event>& events, const HistoryChecker& checker,
                 Witness& witness) {
  constexpr size_t kEventsAfterVerdict = 500;
  witness.BeginRun(0);
  size_t shown = 0;
  for (const Event& event : events) {
    if (event.kind != Event::Kind::kReturn &&
        shown++ == checker.events_taken() + kEventsAfterVerdict)
      break;
    witness.Saw(event);
  }
  witness.Judged(checker);
}

class ScriptCase final : public Case {
 public:
  explicit ScriptCase(Script script) : script_(std::move(script)) {}

  Trial Try(const Subject& subject) const override {
    Trial trial;
    const int runs = script_.IsRace() ? RunsOfARace(Size()) : 1;
    for (int run = 0; run < runs && trial.verdict != Trial::Verdict::kDisagrees; ++run) {
      RunOnce(subject, trial);
    }
    return trial;
  }

  Capabilities Needs() const override {
    Capabilities needs;
    for (const TraceStep& step : script_.steps) {
      AddNeeds(step.call, needs);
      if (step.thread != 0) needs.features.insert(BackendFeature::kThreads);
      if (step.inside != 0) needs.features.insert(BackendFeature::kNestedCalls);
    }
    return needs;
  }

  int Size() const override { return std::ssize(script_.steps); }

  void OfferSimpler(absl::FunctionRef<bool(std::unique_ptr<Case>)> take) const override {
    OfferSimplerScripts(script_, [&](Script simpler) { return take(NewCase(std::move(simpler))); });
  }

  std::string Text() const override { return ToJsonLines(script_); }
  const char* Extension() const override { return kJsonLinesExtension; }

 private:
  void RunOnce(const Subject& subject, Trial& trial) const {
    Witness* const witness = subject.witness;
    if (witness) witness->BeginRun(0);
    std::unique_ptr<Backend> backend = subject.make(script_.seed);
    const TraceOptions options = {
        .history = OptionsFor(subject),
        .deadline = subject.deadline,
        .backend_has_threads = !IsThreadless(*backend),
        .jitter_seed = script_.seed + (runs_++ << 32),
        .witness = witness,
        .declared = subject.declared ? &subject.declared->capabilities : nullptr};
    TraceChecker checker(std::move(backend), options, IndependentGroups(script_.steps));
    checker.TakeAll(script_.steps);
    checker.Finish(script_.ending);
    if (witness) witness->Judged(checker.history());
    Absorb(checker.history(), trial);
    for (const TraceStep& step : script_.steps) {
      const Outcome* outcome = checker.OutcomeOf(step.id);
      if (outcome != nullptr) CountRules(step.call, *outcome, subject.strict, trial);
    }
    if (checker.steps_nested() > 0) {
      trial.rules_exercised[Rule::kCallbackIsFree] += checker.steps_nested();
    }
  }

  Script script_;
  // So that trying a race again and again goes through other timings.
  mutable std::atomic<uint64_t> runs_ = 0;
};

// The same events, with the handles in calls named as the model names them.
std::vector<Event> WithModelHandles(std::vector<Event> events) {
  std::map<Handle, Handle> names;
  for (Event& event : events) {
    for (uint32_t i = 0; i < event.outcome.handles.size(); ++i) {
      names.emplace(event.outcome.handles[i], reference::Origin(event.id, i));
    }
    if (event.kind != Event::Kind::kBegin) continue;
    Call call = event.request->call;
    ForEachHandle(call, [&](Handle& handle) {
      if (!handle) return;
      handle =
          names.emplace(handle, reference::Origin(kNoRecordedCall, names.size())).first->second;
    });
    event.request = reference::Shared(reference::Request(std::move(call)));
  }
  return events;
}

std::map<CallId, int> GroupsOf(const std::vector<Event>& events) {
  Trace calls;
  for (const Event& event : events) {
    if (event.kind == Event::Kind::kBegin) calls.push_back({event.id, event.request->call});
  }
  return IndependentGroups(calls);
}

class HistoryCase final : public Case {
 public:
  explicit HistoryCase(RecordedHistory history) : history_(std::move(history)) {}

  // It needs no backend.
  Trial Try(const Subject& subject) const override {
    const std::vector<Event> events = WithModelHandles(history_.events);
    HistoryOptions options = OptionsFor(subject);
    options.is_partial = false;  // The subject has no part in it.
    HistoryChecker checker(options, GroupsOf(events));
    Trial trial;
    std::map<CallId, const Call*> calls;
    for (const Event& event : events) {
      checker.Add(event);
      if (!checker.verdict().agrees()) break;
      if (event.kind == Event::Kind::kBegin) calls[event.id] = &event.request->call;
      if (event.kind == Event::Kind::kComplete) {
        CountRules(*calls.at(event.id), event.outcome, subject.strict, trial);
      }
    }
    if (history_.ends_at_rest && !checker.MayRest()) checker.ReportHang();
    if (subject.witness) ShowHistory(events, checker, *subject.witness);
    Absorb(checker, trial);
    return trial;
  }

  int Size() const override {
    return std::ranges::count(history_.events, Event::Kind::kBegin, &Event::kind);
  }

  // It cannot be run again, so only the parts that are histories in their own right are offered:
  // an independent group of calls, and a beginning.
  void OfferSimpler(absl::FunctionRef<bool(std::unique_ptr<Case>)> take) const override {
    const std::map<CallId, int> groups = GroupsOf(WithModelHandles(history_.events));
    std::map<int, RecordedHistory> parts;
    for (const Event& event : history_.events) {
      const int* group = reference::Find(groups, event.id);
      RecordedHistory& part = parts[group != nullptr ? *group : -1];
      part.events.push_back(event);
      part.ends_at_rest = history_.ends_at_rest;
    }
    for (auto& [group, part] : parts) {
      if (parts.size() > 1 && take(NewCase(std::move(part)))) return;
    }
    const std::vector<Event>& events = history_.events;
    for (int64_t cut = std::ssize(events) / 2; cut > 0; cut /= 2) {
      if (take(NewCase(RecordedHistory{{events.begin(), events.end() - cut}}))) return;
    }
  }

  std::string Text() const override { return ToJsonLines(history_); }
  const char* Extension() const override { return kJsonLinesExtension; }

 private:
  RecordedHistory history_;
};

}  // namespace

std::unique_ptr<Case> NewCase(Script script) {
  return std::make_unique<ScriptCase>(std::move(script));
}

std::unique_ptr<Case> NewCase(RecordedHistory history) {
  return std::make_unique<HistoryCase>(std::move(history));
}

}  // namespace lockstep::fuzz
