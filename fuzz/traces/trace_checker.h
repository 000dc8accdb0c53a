// Drives a backend through a trace, and checks all that it does against the model.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <span>

#include "lockstep/fuzz/declaration/capabilities.h"
#include "lockstep/fuzz/traces/history_checker.h"
#include "lockstep/fuzz/traces/recorder.h"
#include "lockstep/fuzz/traces/trace.h"
#include "lockstep/spec/backend.h"

namespace lockstep::fuzz {

struct TraceOptions {
  HistoryOptions history;
  // How long a call that must complete may take. Legal waiting never costs any of it.
  std::chrono::milliseconds deadline = std::chrono::seconds(30);
  // Without threads of its own, a backend hangs as soon as Progress finds nothing to do.
  bool backend_has_threads = true;
  uint64_t jitter_seed = 0;  // For races.
  Witness* witness = nullptr;
  const Capabilities* declared = nullptr;  // If set, draining makes no other calls.
};

class TraceChecker {
 public:
  // `groups` is as for HistoryChecker.
  explicit TraceChecker(std::unique_ptr<Backend> backend, const TraceOptions& options = {},
                        std::map<CallId, int> groups = {});

  // Begins the step's call on this thread, and goes on at the step's pace. If the call is outside
  // the caller's duties even once the backend has settled, it is left out and counted.
  void Take(const TraceStep& step) { TakeWithNested(step, {}); }
  // Also runs races, and begins nested steps from their callbacks.
  void TakeAll(std::span<const TraceStep> steps);
  // Waits for exactly the calls that must complete.
  void Settle();
  // Destroys the backend, which must end the calls that still wait. No step may follow.
  void Finish(Ending ending = Ending::kRest);

  const Verdict& verdict() const { return history_.verdict(); }
  const HistoryChecker& history() const { return history_; }
  int steps_left_out() const { return steps_left_out_; }
  int steps_nested() const { return steps_nested_; }
  // As the backend gave it. Null until the call has been seen to complete.
  const Outcome* OutcomeOf(CallId id) const { return reference::Find(outcomes_, id); }

 private:
  using Clock = std::chrono::steady_clock;

  void TakeWithNested(const TraceStep& step, std::span<const TraceStep> nested);
  void TakeThoseNotBegun(std::span<const TraceStep> steps);
  void Drain();
  void ReportHang();
  bool CheckEvents();

  TraceOptions options_;
  HistoryChecker history_;
  std::shared_ptr<Recorder> recorder_;
  std::unique_ptr<Backend> backend_;
  std::map<CallId, Outcome> outcomes_;
  size_t events_checked_ = 0;
  CallId highest_id_ = 0;
  int unsettled_steps_ = 0;
  int steps_left_out_ = 0;
  int steps_nested_ = 0;
};

Verdict CheckTrace(std::unique_ptr<Backend> backend, const Trace& trace,
                   const TraceOptions& options = {});

}  // namespace lockstep::fuzz
