// usage: relacy_check PROCESSES [NAME]
// Runs the scenarios, the progress checks, the broken variants and the weakenings, as
// docs/verification.md describes. With NAME, only the checks whose names contain it, with traces.
#include <algorithm>
#include <cstdio>
#include <set>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "relacy/processes.h"
#include "relacy/scenario.h"
#include "relacy/sources.h"

namespace lockstep::relacy {
namespace {

// A weakening is tried within each of these in turn, as far as a scenario's own bounds go.
constexpr std::array<Bounds, 5> kDeepening = {{{0, 0}, {1, 0}, {1, 1}, {2, 0}, {2, 1}}};

constexpr int64_t kExecutionsPerWeakening = 40000;

// Sources that must be refused, and why.
constexpr std::pair<const char*, const char*> kWrongPartners[] = {
    {R"(Fence("a.x"))", "a.x names no partner"},
    {R"(Acquire{"a.x"} // Pairs with .y.)", "names .y, which does not exist"},
    {R"(Relaxed{"a.x"} // Pairs with itself.)", "nothing here to pair"},
    {R"(Release{"a.x"} // Pairs with itself.)", "no order to match"},
    {"Release{\"a.x\"} // Pairs with a.y.\nRelaxed{\"a.y\"}", "no order to match"},
    {"Release{\"a.x\"} // Pairs with a.y.\nFence(\"a.y\") // Pairs with a.x.", "no order to match"},
    {"Release{\"a.x\"} // Pairs with a.y.\nAcquireRelease{\"a.y\"} // Pairs with itself: not a.x.",
     "names a.y, which does not name it in turn"}};

bool Covers(Bounds wide, Bounds narrow) {
  return wide.preemptions >= narrow.preemptions && wide.stale_loads >= narrow.stale_loads;
}

std::string Describe(Bounds bounds) {
  if (bounds == kFullSearch) return "full";
  return absl::StrCat(bounds.preemptions == kUnbounded ? "any" : absl::StrCat(bounds.preemptions),
                      ", ", bounds.stale_loads);
}

// An order one step weaker than a site's.
struct Candidate {
  std::string name;  // What an excuse calls it.
  Weakening weakening;
};

std::vector<Candidate> Candidates(const Sources& sources) {
  std::vector<Candidate> all;
  for (const auto& [name, site] : sources.sites) {
    const bool has_both = site.order == Order::kAcquireRelease;
    if (!site.order) all.push_back({"the fence " + name, {name.c_str(), Order::kAcquireRelease}});
    if (has_both || site.order == Order::kAcquire) {
      all.push_back(
          {"the acquire of " + name, {name.c_str(), has_both ? Order::kRelease : Order::kRelaxed}});
    }
    if (has_both || site.order == Order::kRelease) {
      all.push_back(
          {"the release of " + name, {name.c_str(), has_both ? Order::kAcquire : Order::kRelaxed}});
    }
  }
  return all;
}

class Prover {
 public:
  explicit Prover(int processes) : processes_(processes) {
    for (const Check& check : AllChecks()) {
      (check.expected_cause.empty() ? scenarios_ : broken_).push_back(check);
    }
  }

  void CheckAll() {
    CheckComments();
    CheckScenarios();
    CheckProgress();
    CheckBrokenVariants();
    if (complaints_ > 0) return;  // A scenario that fails would object to everything.
    CheckSites();
    CheckWeakenings();
    for (const auto& [subject, place] : unused_excuses_) {
      Complain(absl::StrCat(place, ": stale, as there is nothing called ", subject, " to try"));
    }
    CheckLists();
  }

  void CheckNamed(const std::string& name) {
    const auto is_other = [&](const auto& check) { return !absl::StrContains(check.name, name); };
    CheckComments();
    shows_traces_ = true;
    std::erase_if(candidates_, is_other);
    std::erase_if(broken_, is_other);
    if (!candidates_.empty()) {
      std::vector<Check> survey = scenarios_;
      for (Check& check : survey) check.experiment.bounds = {1, 1};
      NoteReachedSites(Search(survey));
      CheckWeakenings();
    }
    std::erase_if(scenarios_, is_other);
    if (!broken_.empty()) CheckBrokenVariants();
    if (!scenarios_.empty()) {
      CheckScenarios();
      CheckProgress();
    }
    if (candidates_.size() + broken_.size() + scenarios_.size() == 0)
      Complain("nothing has that name");
  }

  int complaints() const { return complaints_; }

 private:
  void Complain(const std::string& text) {
    ++complaints_;
    absl::PrintF("FAILED: %s\n", text);
  }

  void CheckComments() {
    for (const std::string& problem : sources_.problems) Complain(problem);
    for (const auto& [text, expected] : kWrongPartners) {
      const std::vector<std::string> problems = ParseSites({{"example", text}}).problems;
      if (!absl::StrContains(absl::StrJoin(problems, "\n"), expected)) {
        Complain(absl::StrCat("the reading of partners does not say \"", expected, "\" of ", text));
      }
    }
  }

  std::vector<JobResult> Search(const std::vector<Check>& checks) const {
    return RunJobs(checks.size(), processes_, [&](size_t i, JobResult& result) {
      Simulate(checks[i].experiment, result.outcome);
    });
  }

  static void PrintCounterexample(const Outcome& outcome) {
    absl::PrintF("%s", outcome.trace.data());
    if (absl::StrContains(outcome.cause.data(), "code 0x")) {
      absl::PrintF("  `addr2line -Cfipe PROGRAM CODE...` names the lines.\n");
    }
  }

  void ExpectToHold(const Check& check, const JobResult& result) {
    absl::PrintF("  %-28s %-7s %9d executions %5.1f s\n", check.name,
                 Describe(check.experiment.bounds), result.outcome.executions, result.seconds);
    if (result.crashed) Complain(check.name + " crashed");
    if (!result.outcome.failed) return;
    Complain(absl::StrCat(check.name, ": ", result.outcome.cause.data()));
    PrintCounterexample(result.outcome);
  }

  void CheckScenarios() {
    absl::PrintF("Scenarios, within so many preemptions and stale loads:\n");
    const std::vector<JobResult> results = Search(scenarios_);
    for (size_t i = 0; i < results.size(); ++i) {
      ExpectToHold(scenarios_[i], results[i]);
      if (const char* claim = results[i].outcome.never_held.data(); *claim != '\0') {
        Complain(absl::StrCat(scenarios_[i].name, ": in no execution does ", claim, " hold"));
      }
    }
    NoteReachedSites(results);
  }

  void NoteReachedSites(const std::vector<JobResult>& results) {
    std::multimap<int64_t, size_t> by_size;
    for (size_t i = 0; i < results.size(); ++i) by_size.emplace(results[i].outcome.executions, i);
    for (const auto& [size, i] : by_size) {
      for (const char* site : results[i].outcome.reached) {
        if (site != nullptr) reached_by_[site].push_back(i);
      }
    }
  }

  void CheckProgress() {
    absl::PrintF("The same, with each thread frozen at each of its steps:\n");
    std::vector<Check> frozen = scenarios_;
    for (auto& [name, experiment, cause] : frozen) {
      experiment.freezes = true;
      experiment.bounds = {1, 0};
    }
    const std::vector<JobResult> results = Search(frozen);
    for (size_t i = 0; i < results.size(); ++i) ExpectToHold(frozen[i], results[i]);
  }

  void CheckBrokenVariants() {
    absl::PrintF("Broken variants, and their counterexamples:\n");
    const std::vector<JobResult> results = Search(broken_);
    for (size_t i = 0; i < results.size(); ++i) {
      const char* cause = results[i].crashed ? "a crash" : results[i].outcome.cause.data();
      absl::PrintF("  %-40s %s\n", broken_[i].name, cause);
      if (shows_traces_) PrintCounterexample(results[i].outcome);
      if (!absl::StrContains(cause, broken_[i].expected_cause)) {
        Complain(absl::StrCat(broken_[i].name, ": no counterexample with \"",
                              broken_[i].expected_cause, "\""));
      }
    }
  }

  // `subject` must be seen or else excused, and not both.
  void Settle(const std::string& subject, const std::string& site, bool is_seen) {
    const bool is_excused = unused_excuses_.erase(subject) > 0;
    if (is_seen && is_excused) {
      Complain(absl::StrCat(sources_.excuses.at(subject), ": stale, as Relacy sees ", subject));
    } else if (!is_seen && !is_excused) {
      Complain(absl::StrCat(sources_.sites.at(site).place, ": no scenario needs ", subject,
                            ". Add one, relax it, or explain there: \"Relacy cannot see ", subject,
                            ": ...\""));
    }
  }

  void CheckSites() {
    int reached = 0;
    for (const auto& [name, site] : sources_.sites) {
      Settle(name, name, reached_by_.contains(name));
      reached += reached_by_.contains(name);
    }
    for (const auto& [name, scenarios] : reached_by_) {
      if (sources_.sites.contains(name) || name.starts_with("scenario.")) continue;
      Complain("the site " + name + " was run, but is not to be found in the sources");
    }
    absl::PrintF("Of %d sites in optimized/, the scenarios reach %d.\n", sources_.sites.size(),
                 reached);
  }

  // The scenarios that reach the site are tried from the smallest, until one objects or the
  // executions for one weakening are used up.
  void SeekObjection(const Weakening& weakening, JobResult& result) const {
    int64_t executions_left = kExecutionsPerWeakening;
    for (const Bounds& limit : kDeepening) {
      for (const size_t i : reached_by_.at(weakening.site)) {
        Experiment experiment = scenarios_[i].experiment;
        experiment.weakening = weakening;
        if (!Covers(std::exchange(experiment.bounds, limit), limit)) continue;
        result.check = static_cast<int>(i);
        Simulate(experiment, result.outcome);
        executions_left -= result.outcome.executions;
        if (result.outcome.failed || executions_left <= 0) return;
      }
    }
  }

  void CheckWeakenings() {
    absl::PrintF("Each order taken away in turn, and who objects:\n");
    std::erase_if(candidates_, [&](const Candidate& candidate) {
      return !reached_by_.contains(candidate.weakening.site);
    });
    const std::vector<JobResult> results = RunJobs(
        candidates_.size(), processes_,
        [&](size_t i, JobResult& result) { SeekObjection(candidates_[i].weakening, result); });
    int objections = 0;
    for (size_t i = 0; i < results.size(); ++i) {
      const auto& [subject, weakening] = candidates_[i];
      const std::string_view cause = results[i].outcome.cause.data();
      const bool objects = results[i].outcome.failed;
      absl::PrintF("  %-40s %s\n", subject,
                   objects ? absl::StrCat(scenarios_[results[i].check].name, ": ",
                                          std::string(cause.substr(0, cause.find(':'))))
                           : "nobody");
      if (results[i].crashed || cause.starts_with("limit")) Complain(subject + ": no verdict");
      if (shows_traces_ && objects) PrintCounterexample(results[i].outcome);
      Settle(subject, weakening.site, objects);
      objections += objects;
    }
    absl::PrintF("Of %d weakenings, the checker objects to %d.\n", results.size(), objections);
  }

  // That nothing is claimed, in a header, a scenario's comment or the manual, which has not run.
  void CheckLists() {
    for (const std::string& claim : UncheckedProgressClaims(LOCKSTEP_SOURCE_DIR)) {
      Complain("no scenario calls " + claim + ", which is said not to wait");
    }
    const std::string manual = ReadText(LOCKSTEP_SOURCE_DIR "/docs/verification.md");
    std::set<std::string> run;
    for (const Check& check : scenarios_) {
      run.insert(check.name.substr(0, check.name.find('<')));
      const std::string entry =
          absl::StrCat("`", check.name, "` (", Describe(check.experiment.bounds), ")");
      if (!absl::StrContains(manual, entry)) Complain("docs/verification.md lacks " + entry);
    }
    for (const std::string& name : DeclaredScenarios(LOCKSTEP_SOURCE_DIR)) {
      if (run.erase(name) == 0) Complain("the scenario " + name + " is never run");
    }
    for (const std::string& name : run) {
      Complain(absl::StrCat("there is no `struct ", name, " : Scenario` to cite a rule"));
    }
  }

  int processes_;
  bool shows_traces_ = false;
  std::vector<Check> scenarios_;
  std::vector<Check> broken_;
  Sources sources_ = ReadSites(LOCKSTEP_SOURCE_DIR);
  std::vector<Candidate> candidates_ = Candidates(sources_);
  std::map<std::string, std::string> unused_excuses_ = sources_.excuses;
  std::map<std::string, std::vector<size_t>> reached_by_;  // Scenarios, from the smallest.
  int complaints_ = 0;
};

}  // namespace
}  // namespace lockstep::relacy

int main(int count, char** arguments) {
  int processes = 0;
  if (count < 2 || count > 3 || !absl::SimpleAtoi(arguments[1], &processes) || processes < 1) {
    std::fputs("usage: relacy_check PROCESSES [NAME]\n", stderr);
    return 2;
  }
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  lockstep::relacy::Prover prover(processes);
  count == 3 ? prover.CheckNamed(arguments[2]) : prover.CheckAll();
  if (prover.complaints() > 0) std::printf("%d FAILED\n", prover.complaints());
  return prover.complaints() > 0 ? 1 : 0;
}
