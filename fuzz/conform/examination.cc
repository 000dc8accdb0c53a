#include "lockstep/fuzz/conform/examination.h"

#include <algorithm>
#include <array>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "lockstep/fuzz/campaign/recurrence.h"
#include "lockstep/fuzz/campaign/stop_signals.h"
#include "lockstep/fuzz/conform/sequence.h"
#include "lockstep/fuzz/conform/shared_client.h"
#include "lockstep/fuzz/declaration/needs.h"
#include "lockstep/spec/check.h"

namespace lockstep::fuzz {
namespace {

constexpr uint64_t kSharedClientSeed = 1;  // Not the calm one.
// Each costs a deadline or more.
constexpr int kMostSilentCases = 8;
constexpr TryLimits kLookForARareFailure = {.tries = 50, .time = Seconds(1)};
constexpr double kPatienceAfterStarving = 5;

struct Turn {
  size_t question;
  int variation;
};

// What the child says of the turns that did not fail.
struct TurnLog {
  struct Doubt {
    size_t turn;
    bool unsupported;
    std::array<char, 512> reason;
  };

  size_t next_turn = 0;  // Those before it have been judged.
  size_t doubt_count = 0;
  std::array<Doubt, 256> doubts;
};

// Another case, tried in a way of the caller's.
class Proxy final : public Case {
 public:
  Proxy(const Case& content, absl::FunctionRef<Trial(const Subject&)> attempt)
      : content_(content), attempt_(attempt) {}

  Trial Try(const Subject& subject) const override { return attempt_(subject); }
  int Size() const override { return content_.Size(); }
  void OfferSimpler(absl::FunctionRef<bool(std::unique_ptr<Case>)>) const override {}
  bool IsProgram() const override { return content_.IsProgram(); }
  std::string Text() const override { return content_.Text(); }
  const char* Extension() const override { return content_.Extension(); }

 private:
  const Case& content_;
  absl::FunctionRef<Trial(const Subject&)> attempt_;
};

// One pass through the questions that have passed so far.
class Round {
 public:
  Round(std::span<const Question> questions, std::span<Answer> answers, const Subject& subject,
        bool shares_client, const std::function<void(const std::string&)>& progress)
      : questions_(questions),
        answers_(answers),
        subject_(subject),
        shares_client_(shares_client),
        progress_(progress) {
    for (size_t i = 0; i < questions.size(); ++i) {
      if (!answers[i].passed()) continue;
      const int variations = shares_client ? 1 : questions[i].variations;
      for (int variation = 0; variation < variations; ++variation) turns_.push_back({i, variation});
    }
  }

  absl::Status Run() {
    while (next_ < turns_.size() && !StopRequested() && silent_cases_ < kMostSilentCases) {
      LOCKSTEP_ASSIGN_OR_RETURN(Worker::Ending ending, RunWorker());
      LOCKSTEP_RETURN_IF_ERROR(Record(std::move(ending)));
      while (next_ < turns_.size() && !AnswerTo(next_).passed()) ++next_;
    }
    for (; next_ < turns_.size(); ++next_) {
      AnswerTo(next_).no_verdict_because =
          absl::StrCat(shares_client_ ? "not run back to back: " : "not run: ",
                       StopRequested() ? "interrupted" : "the backend had stopped answering");
    }
    return absl::OkStatus();
  }

 private:
  const Question& QuestionOf(size_t turn) const { return questions_[turns_[turn].question]; }
  Answer& AnswerTo(size_t turn) { return answers_[turns_[turn].question]; }
  std::unique_ptr<Case> CaseOf(size_t turn) const {
    return QuestionOf(turn).make(turns_[turn].variation);
  }

  // In the child.
  void TakeTurns(Worker::Try attempt) const {
    SharedClient client(kSharedClientSeed);
    TurnLog& log = *log_;
    for (size_t turn = next_; turn < turns_.size() && log.doubt_count < log.doubts.size(); ++turn) {
      const std::unique_ptr<Case> content = CaseOf(turn);
      const auto try_it = [&](const Subject& subject) {
        Trial trial = shares_client_ ? client.Try(*content, subject) : content->Try(subject);
        if (trial.verdict == Trial::Verdict::kDisagrees) return trial;
        if (turn + 1 == turns_.size()) client.Close();
        if (trial.verdict == Trial::Verdict::kUnknown) {
          TurnLog::Doubt& doubt = log.doubts[log.doubt_count];
          doubt = {turn, trial.unsupported, {}};
          trial.summary.copy(doubt.reason.data(), doubt.reason.size() - 1);
          ++log.doubt_count;
        }
        log.next_turn = turn + 1;
        return trial;
      };
      attempt(static_cast<int64_t>(turn), Origin::kOther, Proxy(*content, try_it));
      if (log.next_turn == turn) return;  // The worker could not get as far as the case.
    }
  }

  absl::StatusOr<Worker::Ending> RunWorker() {
    log_->next_turn = next_;
    log_->doubt_count = 0;
    LOCKSTEP_ASSIGN_OR_RETURN(
        const std::unique_ptr<Worker> worker,
        Worker::Start(subject_, [this](Worker::Try attempt) { TakeTurns(attempt); }));
    while (!StopRequested()) {
      Worker::Wait({&worker, 1});
      if (std::optional<Worker::Ending> ending = worker->Poll()) return *std::move(ending);
      if (!progress_ || worker->current_number() < 0) continue;
      progress_(QuestionOf(worker->current_number()).name +
                (shares_client_ ? ", back to back" : ""));
    }
    return worker->Stop();
  }

  absl::Status Record(Worker::Ending ending) {
    const size_t first = std::exchange(next_, std::clamp(log_->next_turn, next_, turns_.size()));
    for (const TurnLog::Doubt& doubt : std::span(log_->doubts).first(log_->doubt_count)) {
      AnswerTo(doubt.turn).no_verdict_because = doubt.reason.data();
      AnswerTo(doubt.turn).unsupported = AnswerTo(doubt.turn).declined = doubt.unsupported;
    }
    if (next_ > first) silent_cases_ = 0;
    const bool log_is_full = log_->doubt_count == log_->doubts.size();
    if (!ending.failure && (next_ == turns_.size() || log_is_full || StopRequested())) {
      return absl::OkStatus();
    }
    // A crash or a second completion may also come just after a turn was judged.
    const size_t turn = ending.last_number < 0 ? next_ : static_cast<size_t>(ending.last_number);
    next_ = turn + 1;
    Answer& answer = AnswerTo(turn);
    if (!ending.failure) {
      answer.no_verdict_because =
          log_->doubt_count == 0 ? ending.unknown_because : "its process ended without a verdict";
      ++silent_cases_;
      return absl::OkStatus();
    }
    if (QuestionOf(turn).is_expected_to_fail && !ending.starved) {
      answer = {.failure = std::move(ending.failure)};
      return absl::OkStatus();
    }
    LOCKSTEP_RETURN_IF_ERROR(LookAgain(first, turn, std::move(ending)));
    silent_cases_ += answer.failure && answer.failure->kind == Failure::Kind::kHang;
    return absl::OkStatus();
  }

  std::unique_ptr<Case> TurnsAsACase(size_t first, size_t last) const {
    Sequence sequence;
    if (shares_client_) sequence.client_seed = kSharedClientSeed;
    for (size_t turn = first; turn <= last; ++turn) {
      sequence.members.push_back({QuestionOf(turn).name, CaseOf(turn)});
    }
    return NewCase(std::move(sequence));
  }

  // Finds out in new processes whether the case fails alone, or only after the turns from `first`.
  // Single tries come first, since a process that repeats a case gives it a past too.
  absl::Status LookAgain(size_t first, size_t turn, Worker::Ending ending) {
    const Subject subject = WithPatience(subject_, ending.starved ? kPatienceAfterStarving : 1);
    for (const TryLimits& limits : {TryLimits(), kLookForARareFailure}) {
      for (const bool with_past : {false, true}) {
        if (with_past && first == turn && !shares_client_) continue;
        std::unique_ptr<Case> tried = with_past ? TurnsAsACase(first, turn) : CaseOf(turn);
        LOCKSTEP_ASSIGN_OR_RETURN(Recurrence again, Repeat(*tried, subject, limits));
        if (!again.failure) continue;
        AnswerTo(turn) = {std::move(again.failure), std::move(tried)};
        return absl::OkStatus();
      }
    }
    // A deadline that only the machine's load made it miss says nothing against the backend.
    if (!ending.starved) AnswerTo(turn) = {std::move(ending.failure), CaseOf(turn)};
    return absl::OkStatus();
  }

  const std::span<const Question> questions_;
  const std::span<Answer> answers_;
  const Subject& subject_;
  const bool shares_client_;
  const std::function<void(const std::string&)>& progress_;
  std::vector<Turn> turns_;
  size_t next_ = 0;
  int silent_cases_ = 0;  // In a row.
  Shared<TurnLog> log_;
};

}  // namespace

absl::StatusOr<std::vector<Answer>> Examine(
    std::span<const Question> questions, const Subject& subject,
    const std::function<void(const std::string& doing)>& progress) {
  std::vector<Answer> answers(questions.size());
  for (size_t i = 0; subject.declared && i < questions.size(); ++i) {
    const std::vector<std::string> lacking =
        Lacking(questions[i].make(0)->Needs(), subject.declared->capabilities);
    if (lacking.empty()) continue;
    answers[i] = {.no_verdict_because = "needs " + absl::StrJoin(lacking, ", "),
                  .unsupported = true};
  }
  for (const bool shares_client : {false, true}) {
    LOCKSTEP_RETURN_IF_ERROR(Round(questions, answers, subject, shares_client, progress).Run());
  }
  return answers;
}

}  // namespace lockstep::fuzz
