// What a campaign generates, tries, shrinks, saves and replays: a trace, a race, a recorded history
// or a program.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "absl/functional/function_ref.h"
#include "lockstep/fuzz/declaration/capabilities.h"
#include "lockstep/spec/backend.h"

namespace lockstep::fuzz {

// Generated cases draw the seed of their backend from below this.
inline constexpr uint64_t kSubjectSeeds = 9 << 13;

class Witness;
// How the process of a backend that has one of its own came to be lost.
struct Mishap {
  bool is_hang = false;  // Otherwise it died, or said what made no sense.
  std::string summary;
  std::string details;
};

// The backend under test.
struct Subject {
  // How far a seed reaches into it.
  enum class Insight {
    kNone,   // Seeds are not known to matter.
    kSome,   // Seeds vary what it does.
    kWhole,  // Seeds control its tasks and its memory, and have its logical buffers checked.
  };

  // A fresh instance. `seed` picks among the ways in which it can be provoked, if it has any. Every
  // case makes one, so what is slow, such as starting processes, belongs in `open`.
  std::function<std::unique_ptr<Backend>(uint64_t seed)> make;
  bool strict = false;  // Whether habits count too.
  // How long a call that must complete may take before that is a hang.
  std::chrono::milliseconds deadline{2000};
  // If set, it must have succeeded in a process before `make` is called there. Its first call may
  // take long, and may leave the process unfit to fork. Later calls there must be cheap.
  std::function<absl::Status()> open;
  int useful_jobs = std::numeric_limits<int>::max();  // More would only queue for one device.
  Insight insight = Insight::kNone;
  // For a backend from outside. It is called after `open` has succeeded, in the same process.
  std::function<Declaration()> declare;
  // What `declare` gave: FindBackend and OpenBackend fill it in. With none, all is supported.
  std::optional<Declaration> declared;
  Witness* witness = nullptr;  // Repeat shows it every try up to the first that fails.
  // If set, it is asked after each try, and a mishap is that try's verdict.
  std::function<std::optional<Mishap>()> take_mishap;
  // Set if the backend has known bugs that would drown a search. These instances steer round them,
  // and `avoided` says in a sentence what they have left out so far, in all processes.
  std::function<std::unique_ptr<Backend>(uint64_t seed)> make_wary;
  std::function<std::string()> avoided;
};

// How one try of a case ended.
struct Trial {
  enum class Verdict { kAgrees, kDisagrees, kUnknown };

  Verdict verdict = Verdict::kAgrees;
  std::optional<Rule> rule;  // The one that was broken.
  // One line: the first point of difference, why there is no verdict, or a remark on an agreement.
  std::string summary;
  std::string details;  // What led up to it, for a person to read.
  std::map<Rule, int64_t> rules_exercised;
  bool hangs = false;        // Of a disagreement: a call never completed.
  bool unsupported = false;  // Of no verdict: the case is beyond what the backend implements.
};

class Case {
 public:
  virtual ~Case() = default;

  // May crash or hang if the backend does, so a campaign calls it in a process of its own.
  virtual Trial Try(const Subject& subject) const = 0;

  // A backend that declares less is not given the case.
  virtual Capabilities Needs() const { return {}; }

  // Otherwise it is a matter of calls.
  virtual bool IsProgram() const { return false; }

  // In operations, or in instructions.
  virtual int Size() const = 0;

  // Offers valid cases that are simpler than this one, the boldest first, until `take` gives true.
  // Following offers always comes to an end. It runs no backend.
  virtual void OfferSimpler(absl::FunctionRef<bool(std::unique_ptr<Case>)> take) const = 0;

  // The same offers with rising numbers, which may have gaps, leaving out those below `first`.
  using NumberedTake = absl::FunctionRef<bool(int64_t number, std::unique_ptr<Case>)>;
  virtual void OfferSimplerFrom(int64_t first, NumberedTake take) const {
    int64_t number = -1;
    OfferSimpler([&](std::unique_ptr<Case> offer) {
      ++number;
      return number >= first && take(number, std::move(offer));
    });
  }

  // Whether a failure's rule is only inferred from where a wrong value showed. A simpler case that
  // cites another rule is then nearer to the cause.
  virtual bool InfersRules() const { return false; }

  // All that it takes to try it again, as one file, and that file's extension.
  virtual std::string Text() const = 0;
  virtual const char* Extension() const = 0;
};

}  // namespace lockstep::fuzz
