// Which way the devices go where that depends on unknown data. They all go the same way.
//
// The module is walked in passes, and in each a conditional keeps to one branch. The passes end
// when every branch has been taken once, so their number follows the nesting and not the count.
// If a loop had to be guessed, all that is done again with such loops ending at once.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "lockstep/reference/deadlock/script.h"

namespace lockstep::reference::deadlock {

class Guesses {
 public:
  // `waived` are decisions that are guessed even where they are known.
  explicit Guesses(std::set<const Step*> waived = {}) : waived_(std::move(waived)) {}

  // Each time that a device decides at a loop or conditional. Says whether it has to guess.
  bool MustGuess(const Script& script, const Step& step, int device, bool is_known);
  int GuessBranch(const Step& step, uint64_t selector_symbol);
  // How often a loop runs before a guess ends it.
  int trips() const { return trips_; }

  void BeginWalk();
  // A device that knows a predicate which others have to guess would go its own way, against the
  // assumption. Makes such devices guess too, unless a gate has settled the predicate whatever
  // the data. Says whether the last walk had any.
  bool AlignDevices();
  // False if another pass would show nothing new.
  bool BeginNextPass();

  // The decisions that were guessed in any pass, in the order in which they were first met.
  Decisions Guessed() const;
  // Conditionals with a branch that no pass took.
  std::vector<Mention> Incomplete() const;
  // "c on line 7 takes branch 1", for each guess of this pass.
  std::vector<std::string> DescribePass(const Outline& outline) const;

 private:
  static constexpr int kManyTrips = 100;  // Enough to fill a pipeline and then repeat.

  struct Decision {
    const Script* script;
    const Step* step;
    bool is_guessed = false;
    bool is_aligned = false;
    bool is_in_pass = false;
    bool is_incomplete = false;
    int branch = -1;          // In this pass.
    std::vector<int> passes;  // That took each branch.
    // In this walk.
    std::vector<int> visits;      // By device.
    std::vector<bool> was_known;  // At the n-th visit, to the first device that made it.
    bool devices_differ = false;
  };

  bool BeginPassesWithoutTrips();
  int MostPromisingBranch(const Decision& decision);
  bool HasUntakenBranch(const Script& script);

  std::set<const Step*> waived_;
  int trips_ = kManyTrips;
  std::vector<Decision> decisions_;
  std::unordered_map<const Step*, size_t> numbers_;
  int fruitless_passes_ = 0;
  // Of this pass.
  bool took_new_branch_ = false;
  std::map<std::pair<uint64_t, size_t>, int> outcomes_;  // By symbol and number of branches.
  std::unordered_map<const Script*, bool> has_untaken_branch_;
};

}  // namespace lockstep::reference::deadlock
