#include "lockstep/fuzz/traces/trace_checker.h"

#include <algorithm>
#include <mutex>
#include <utility>
#include <vector>

#include "lockstep/fuzz/declaration/needs.h"
#include "lockstep/fuzz/traces/race.h"

namespace lockstep::fuzz {
namespace {

constexpr int kThread = 0;
// Each call that is left in flight multiplies the model's states.
constexpr int kMaxUnsettledSteps = 4;
constexpr size_t kMaxUnsettledStates = 64;
// How long to sleep before asking again whether the backend has work for Progress.
constexpr auto kPollInterval = std::chrono::milliseconds(1);

// Keeps a backend for ever. One that hangs may well hang its destructor, and the verdict with it.
void Abandon(std::unique_ptr<Backend> backend) {
  static std::mutex mutex;
  static auto* const abandoned = new std::vector<std::unique_ptr<Backend>>;
  const std::lock_guard lock(mutex);
  abandoned->push_back(std::move(backend));
}

}  // namespace

TraceChecker::TraceChecker(std::unique_ptr<Backend> backend, const TraceOptions& options,
                           std::map<CallId, int> groups)
    : options_(options),
      history_(options.history, std::move(groups)),
      recorder_(std::make_shared<Recorder>(*backend, options.witness)),
      backend_(std::move(backend)) {}

void TraceChecker::TakeAll(std::span<const TraceStep> steps) {
  for (const TraceStep& step : steps) highest_id_ = std::max(highest_id_, step.id);
  for (auto first = steps.begin(); first != steps.end() && verdict().agrees();) {
    const bool races = first->thread != kThread;
    const auto last = std::find_if(first + 1, steps.end(), [&](const TraceStep& step) {
      return races ? step.thread == kThread : step.thread != kThread || step.inside == 0;
    });
    if (races) {
      RunRace(*backend_, *recorder_, {first, last}, options_.jitter_seed++);
      Settle();
      TakeThoseNotBegun({first, last});
    } else {
      TakeWithNested(*first, {first + 1, last});
    }
    first = last;
  }
}

void TraceChecker::TakeWithNested(const TraceStep& step, std::span<const TraceStep> nested) {
  if (!verdict().agrees()) return;
  highest_id_ = std::max(highest_id_, step.id);
  if (!nested.empty()) recorder_->Nest(nested);
  if (!recorder_->TryBegin(step, kThread)) {
    Settle();
    if (verdict().agrees() && !recorder_->TryBegin(step, kThread)) ++steps_left_out_;
  }
  if (!verdict().agrees()) return recorder_->Nest({});
  if (step.pace == Pace::kNudge) backend_->Progress();
  CheckEvents();
  unsettled_steps_ = history_.MayRest() ? 0 : unsettled_steps_ + 1;
  if (step.pace == Pace::kSettle || !nested.empty() || unsettled_steps_ >= kMaxUnsettledSteps ||
      history_.possible_states() > kMaxUnsettledStates) {
    Settle();
  }
  if (nested.empty()) return;
  if (!verdict().agrees()) return recorder_->Nest({});
  recorder_->StopNesting();
  Settle();
  TakeThoseNotBegun(nested);
}

void TraceChecker::TakeThoseNotBegun(std::span<const TraceStep> steps) {
  for (const TraceStep& step : steps) {
    if (!recorder_->HasBegun(step.id)) Take(step);
  }
}

void TraceChecker::Settle() {
  unsettled_steps_ = 0;
  CheckEvents();
  if (!verdict().agrees() || history_.MayRest()) return;
  Clock::time_point deadline = Clock::now() + options_.deadline;
  while (verdict().agrees() && !history_.MayRest()) {
    // Before looking, so that time for which this thread was not scheduled is never a hang.
    const bool is_late = Clock::now() > deadline;
    const bool did_work = backend_->Progress();
    if (!did_work && options_.backend_has_threads)
      recorder_->AwaitEvents(events_checked_, kPollInterval);
    if (CheckEvents()) {
      deadline = Clock::now() + options_.deadline;
    } else if ((!did_work && !options_.backend_has_threads) || is_late) {
      return ReportHang();
    }
  }
}

void TraceChecker::ReportHang() {
  history_.ReportHang();
  Abandon(std::move(backend_));
}

// Each remedy is used once. An unlock can grant another lock, which then needs its own.
void TraceChecker::Drain() {
  std::vector<Call> used;
  while (verdict().agrees()) {
    const std::vector<Call> remedies = recorder_->Remedies();
    const auto unused = std::ranges::find_if(remedies, [&](const Call& call) {
      return std::ranges::count(used, call) == 0 &&
             (options_.declared == nullptr || Supports(*options_.declared, call));
    });
    if (unused == remedies.end()) return;
    used.push_back(*unused);
    Take({highest_id_ + 1, *unused});
  }
}

void TraceChecker::Finish(Ending ending) {
  if (ending != Ending::kAbrupt) {
    Settle();
    if (ending == Ending::kDrain) Drain();
    // Work that nobody waited for may complete a call that should wait, or one that need not.
    const Clock::time_point deadline = Clock::now() + options_.deadline;
    while (verdict().agrees() && Clock::now() < deadline && backend_->Progress()) {
    }
    Settle();
  }
  CheckEvents();
  const bool is_at_rest = history_.MayRest();
  backend_.reset();
  for (Event& event : recorder_->TakeEvents()) {
    history_.CompleteAtDestruction(event.id, event.outcome,
                                   is_at_rest && ending != Ending::kAbrupt);
    outcomes_.emplace(event.id, std::move(event.outcome));
  }
  history_.RequireNoCallInProgress();
}

// Says whether there were any.
bool TraceChecker::CheckEvents() {
  std::vector<Event> events = recorder_->TakeEvents();
  for (Event& event : events) {
    if (event.kind == Event::Kind::kComplete) outcomes_.emplace(event.id, event.outcome);
    steps_nested_ += event.thread < 0;
    history_.Add(std::move(event));
  }
  events_checked_ += events.size();
  return !events.empty();
}

Verdict CheckTrace(std::unique_ptr<Backend> backend, const Trace& trace,
                   const TraceOptions& options) {
  TraceChecker checker(std::move(backend), options, IndependentGroups(trace));
  checker.TakeAll(trace);
  checker.Finish();
  return checker.verdict();
}

}  // namespace lockstep::fuzz
