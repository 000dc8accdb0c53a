// Turns the instants at which values are defined and used into their live ranges.
#pragma once

#include <span>
#include <vector>

#include "lockstep/optimized/compiler/liveness.h"

namespace lockstep::optimized {

class Timeline {
 public:
  // Finish completes the range of each value.
  explicit Timeline(std::span<Liveness::Value> values)
      : values_(values), regions_(1), region_of_(values.size()) {}

  int now() const { return now_; }
  void Advance(int instants = 1) { now_ += instants; }

  // These nest, and each ends with Leave. `entered_at` is the instant of the branch's conditional.
  void EnterLoop() { Enter({.entered_at = now_, .is_loop = true}); }
  void EnterBranch(int entered_at) { Enter({.entered_at = entered_at}); }
  void Leave();

  void Define(int value);
  // At an instant of the current loop or branch.
  void Use(int value, int time) { uses_.push_back({value, time, region_}); }
  // Keeps the value's place free ahead of its definition.
  void Reserve(int value, Interval interval) { values_[value].range.push_back(interval); }

  void Finish();

 private:
  // A loop, a branch, or (the first) the entry.
  struct Region {
    int parent = 0;
    int entered_at = 0;
    Interval span;
    bool is_loop = false;
  };

  struct NotedUse {
    int value;
    int time;
    int region;
  };

  void Enter(Region region);
  void ExtendTo(NotedUse use);

  std::span<Liveness::Value> values_;
  int now_ = 0;
  std::vector<NotedUse> uses_;
  std::vector<Region> regions_;
  std::vector<int> region_of_;  // By value.
  int region_ = 0;
};

}  // namespace lockstep::optimized
