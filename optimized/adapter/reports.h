// How a Backend completes each call exactly once, and knows when it has completed them all.
#pragma once

#include <atomic>
#include <optional>
#include <utility>

#include "lockstep/spec/backend.h"
#include "lockstep/spec/check.h"

namespace lockstep::optimized::internal {

// Counts the calls that have not ended. Only the wait for none acquires, so that counting orders no
// two calls.
class Unfinished {
 public:
  void Add() { count_.fetch_add(1, std::memory_order_relaxed); }
  void Remove() { count_.fetch_sub(1, std::memory_order_release); }  // Acquired by any().
  bool any() const { return count_.load(std::memory_order_acquire) > 0; }

 private:
  std::atomic<int64_t> count_ = 0;
};

// Completes a call when it is destroyed.
struct Report {
  Report(Unfinished& unfinished, Backend::Completion complete)
      : unfinished(unfinished), complete(std::move(complete)) {
    unfinished.Add();
  }
  ~Report() {
    LOCKSTEP_CHECK(outcome);  // call.1
    std::exchange(complete, nullptr)(*std::move(outcome));
    unfinished.Remove();
  }

  Unfinished& unfinished;
  Backend::Completion complete;
  std::optional<Outcome> outcome;
};

}  // namespace lockstep::optimized::internal
