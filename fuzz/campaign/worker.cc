#include "lockstep/fuzz/campaign/worker.h"

#include <poll.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <cstring>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "lockstep/fuzz/adapters/breach.h"
#include "lockstep/fuzz/campaign/stop_signals.h"
#include "lockstep/fuzz/declaration/needs.h"
#include "lockstep/fuzz/threadless.h"
#include "lockstep/spec/check.h"

// Only a build for coverage defines it. NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" [[gnu::weak]] int __llvm_profile_write_file();

namespace lockstep::fuzz {
namespace {

constexpr int kPollMilliseconds = 10;
// In the subject's deadlines. A case that notices a hang itself explains it better, so it goes
// first.
constexpr int kBackendPatience = 2;
constexpr int kHarnessPatience = 60;

template <size_t kCapacity>
class FixedText {
 public:
  void Set(std::string_view text) { size_ = text.copy(characters_.data(), kCapacity); }
  std::string Get() const {
    return std::string(characters_.data(), std::min(size_, kCapacity)) +
           (size_ < kCapacity ? "" : " [cut short]");
  }

 private:
  size_t size_ = 0;
  std::array<char, kCapacity> characters_;
};

// Every access is relaxed, so that it gives the backend's threads no order that they lack.
struct Visits {
  std::atomic<int> threads = 0;
  std::atomic<int64_t> requests = 0;
  std::atomic<const char*> latest_request = "";  // A literal, which both processes have.
};

class Inside {
 public:
  explicit Inside(Visits& visits) : threads_(visits.threads) {
    threads_.fetch_add(1, std::memory_order_relaxed);
  }
  Inside(Visits& visits, const char* request) : Inside(visits) {
    visits.requests.fetch_add(1, std::memory_order_relaxed);
    visits.latest_request.store(request, std::memory_order_relaxed);
  }
  ~Inside() { threads_.fetch_sub(1, std::memory_order_relaxed); }

 private:
  std::atomic<int>& threads_;
};

// Counts the threads that are inside a backend, so that the harness's own time is not held against
// it.
class WatchedBackend final : public ThreadlessBackend {
 public:
  WatchedBackend(std::unique_ptr<Backend> backend, Visits& visits)
      : backend_(backend.release()), visits_(visits) {}
  // Completions may call Begin meanwhile, which a unique_ptr would not survive.
  ~WatchedBackend() override {
    const Inside inside(visits_, "to destroy an instance");
    delete backend_;
  }

  bool threadless() const override { return IsThreadless(*backend_); }
  void Begin(CallId id, const Call& call, Completion complete) override {
    const Inside inside(visits_, Name(call));
    backend_->Begin(id, call, std::move(complete));
  }
  bool Progress() override {
    const Inside inside(visits_);
    return backend_->Progress();
  }
  absl::StatusOr<RunResult> Run(const hlo::Module& module, const DeviceValues& inputs,
                                const RunOptions& options) override {
    const Inside inside(visits_, "to run a program");
    return backend_->Run(module, inputs, options);
  }

 private:
  Backend* const backend_;
  Visits& visits_;
};

// What a backend owes for any case at all.
Rule RuleOfLastResort(const Case& tried) {
  return tried.IsProgram() ? Rule::kResults : Rule::kCompletesOnce;
}

}  // namespace

// The child writes it. While the child lives, the parent reads only what is atomic.
struct Worker::Board {
  std::atomic<int64_t> tries_begun = 0;
  std::atomic<int64_t> number = -1;
  Visits visits;
  std::atomic<bool> used_backend = false;
  Origin origin = Origin::kOther;
  Rule rule = Rule::kCompletesOnce;
  Tally tally;
  bool finished = false;
  bool failed = false;
  Failure::Kind kind = Failure::Kind::kDisagreement;
  bool hangs = false;
  bool missed_deadline = false;
  FixedText<1 << 10> unknown_because;
  FixedText<1 << 10> remark;
  FixedText<1 << 12> summary;
  FixedText<1 << 16> details;
};

class Worker::Child {
 public:
  Child(const Subject& subject, Board& board) : subject_(subject), board_(board) {
    subject_.make = [&subject, &board](uint64_t seed) {
      board.used_backend = true;
      const Inside inside(board.visits, "to make an instance");
      return std::make_unique<WatchedBackend>(subject.make(seed), board.visits);
    };
  }

  [[noreturn]] void Run(int output, Body body) {
    dup2(output, STDOUT_FILENO);
    dup2(output, STDERR_FILENO);
    SetBreachHandler([this](Rule rule, const std::string& summary) {
      ++board_.tally[board_.origin];
      board_.rule = rule;
      board_.summary.Set(summary);
      board_.failed = true;
      Exit();
    });
    body([this](int64_t number, Origin origin, const Case& tried) {
      return TryOne(number, origin, tried);
    });
    board_.finished = true;
    Exit();
  }

 private:
  [[noreturn]] static void Exit() {
    if (__llvm_profile_write_file != nullptr) __llvm_profile_write_file();
    _exit(0);
  }

  Trial Judge(const Case& tried) const {
    if (subject_.declared) {
      const std::vector<std::string> lacking =
          Lacking(tried.Needs(), subject_.declared->capabilities);
      if (!lacking.empty()) {
        return {.verdict = Trial::Verdict::kUnknown,
                .summary = "the backend does not declare: " + absl::StrJoin(lacking, ", "),
                .unsupported = true};
      }
    }
    try {
      return tried.Try(subject_);
    } catch (const std::system_error& error) {
      if (error.code() != std::errc::resource_unavailable_try_again) throw;
      return {.verdict = Trial::Verdict::kUnknown, .summary = "the system would start no thread"};
    }
  }

  bool TryOne(int64_t number, Origin origin, const Case& tried) {
    board_.origin = origin;
    board_.rule = RuleOfLastResort(tried);
    board_.number = number;
    const absl::Status opened = subject_.open ? subject_.open() : absl::OkStatus();
    ++board_.tries_begun;
    const Clock::time_point start = Clock::now();
    const Trial trial = opened.ok() ? Judge(tried)
                                    : Trial{.verdict = Trial::Verdict::kUnknown,
                                            .summary = std::string(opened.message())};
    Tally& tally = board_.tally;
    for (const auto& [rule, count] : trial.rules_exercised) {
      tally.rules_exercised[static_cast<int>(rule)] += count;
    }
    ++tally[origin];
    if (const auto mishap = subject_.take_mishap ? subject_.take_mishap() : std::nullopt) {
      board_.kind = mishap->is_hang ? Failure::Kind::kHang : Failure::Kind::kCrash;
      board_.hangs = mishap->is_hang;
      Fail(mishap->summary, mishap->details);
    }
    tally.unsupported += trial.unsupported;
    if (trial.verdict == Trial::Verdict::kUnknown && tally.unknown++ == 0) {
      board_.unknown_because.Set(trial.summary);
    }
    if (trial.verdict == Trial::Verdict::kAgrees && !trial.summary.empty()) {
      board_.remark.Set(trial.summary);
    }
    if (trial.verdict != Trial::Verdict::kDisagrees) return board_.used_backend;
    board_.rule = trial.rule.value_or(board_.rule);
    board_.hangs = trial.hangs;
    board_.missed_deadline =
        trial.hangs && board_.used_backend && Clock::now() - start >= subject_.deadline;
    if (board_.missed_deadline) board_.kind = Failure::Kind::kHang;
    Fail(trial.summary, trial.details);
  }

  [[noreturn]] void Fail(const std::string& summary, const std::string& details) {
    board_.summary.Set(summary);
    board_.details.Set(details);
    board_.failed = true;
    Exit();
  }

  Subject subject_;
  Board& board_;
};

Worker::Worker(Seconds deadline) : deadline_(deadline) {}

Worker::~Worker() {
  process_.reset();
  if (output_ >= 0) close(output_);
}

absl::StatusOr<std::unique_ptr<Worker>> Worker::Start(const Subject& subject, Body body) {
  std::unique_ptr<Worker> worker(new Worker(subject.deadline));
  worker->output_ = memfd_create("output", MFD_CLOEXEC);
  if (worker->output_ < 0) {
    return absl::ResourceExhaustedError(
        absl::StrCat("cannot keep a process's output: ", std::strerror(errno)));
  }
  const auto run = [&] { Child(subject, *worker->board_).Run(worker->output_, body); };
  LOCKSTEP_ASSIGN_OR_RETURN(worker->process_,
                            ChildProcess::Start(/*starts_processes=*/subject.open != nullptr, run));
  return worker;
}

absl::StatusOr<Worker::Ending> Worker::Run(const Subject& subject, Clock::time_point give_up,
                                           Body body) {
  LOCKSTEP_ASSIGN_OR_RETURN(const std::unique_ptr<Worker> worker, Start(subject, body));
  while (!StopRequested() && Clock::now() < give_up) {
    Wait({&worker, 1});
    if (std::optional<Ending> ending = worker->Poll()) return *std::move(ending);
  }
  return worker->Stop();
}

void Worker::Wait(std::span<const std::unique_ptr<Worker>> workers) {
  std::vector<pollfd> lifelines;
  for (const auto& worker : workers) lifelines.push_back({worker->process_->lifeline(), POLLIN, 0});
  poll(lifelines.data(), lifelines.size(), kPollMilliseconds);
}

int64_t Worker::tries_begun() const { return board_->tries_begun; }
int64_t Worker::current_number() const { return board_->number; }

std::optional<Worker::Ending> Worker::Poll() {
  if (process_->AwaitEnd(0)) return Exited(process_->Reap());
  const Visits& visits = board_->visits;
  watchdog_.Sample(*process_, {tries_begun(), visits.requests, visits.threads > 0});
  if (!BackendIsOverdue() && watchdog_.total() < kHarnessPatience * deadline_) {
    return std::nullopt;
  }
  return Overdue();
}

Worker::Ending Worker::Stop() {
  process_->Reap();
  return Collect();
}

Worker::Ending Worker::Collect() const {
  const Board& board = *board_;
  Ending ending = {.tally = board.tally,
                   .unknown_because = board.unknown_because.Get(),
                   .remark = board.remark.Get(),
                   .used_backend = board.used_backend,
                   .finished = board.finished,
                   .last_number = board.number};
  if (!board.failed) return ending;
  ending.failure = {board.kind, board.rule, board.summary.Get(), board.details.Get(), board.hangs};
  ending.starved = board.missed_deadline &&
                   (watchdog_.try_number() != tries_begun() || watchdog_.total() < deadline_ / 4);
  return ending;
}

Worker::Ending Worker::Exited(int status) const {
  Ending ending = Collect();
  if (ending.failure || (ending.finished && status == 0)) return ending;
  const std::string how = WIFSIGNALED(status) ? absl::StrCat("signal ", WTERMSIG(status), " (",
                                                             strsignal(WTERMSIG(status)), ")")
                                              : absl::StrCat("exit status ", WEXITSTATUS(status));
  if (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL) {
    Excuse(ending, "its process was killed from outside, perhaps for lack of memory");
  } else if (WIFEXITED(status) && WEXITSTATUS(status) == 3 &&
             absl::StrContains(Output(), "out of memory")) {
    Excuse(ending, "its process ran out of memory");  // As the program's handler reports that.
  } else if (!ending.used_backend) {
    Excuse(ending, absl::StrCat("the harness itself ended with ", how, ": ", Output()));
  } else {
    Blame(ending, Failure::Kind::kCrash,
          board_->visits.threads > 0
              ? "the backend crashed with " + how
              : "the process crashed with " + how + ", between calls of the backend");
  }
  return ending;
}

// A case that kept the reference busy for long may do the same to the backend.
bool Worker::BackendIsOverdue() const {
  if (watchdog_.try_number() == 0) return false;  // It is still being opened.
  return watchdog_.backend() >= kBackendPatience * (deadline_ + watchdog_.harness());
}

Worker::Ending Worker::Overdue() {
  Ending ending = Stop();
  if (ending.failure || ending.finished) return ending;
  if (ending.used_backend && watchdog_.try_number() == tries_begun() && BackendIsOverdue()) {
    Blame(ending, Failure::Kind::kHang,
          absl::StrFormat("the backend hangs: it held the calling thread for %.1f s",
                          watchdog_.backend().count()));
  } else {
    Excuse(ending, "it took too long to judge");
  }
  return ending;
}

// A process that ends between two tries has counted the last one itself.
void Worker::CountLastTry(Ending& ending) const {
  if (ending.tally.Total() < std::max<int64_t>(tries_begun(), 1)) ++ending.tally[board_->origin];
}

void Worker::Blame(Ending& ending, Failure::Kind kind, std::string summary) const {
  CountLastTry(ending);
  absl::StrAppend(&summary, "; the last request was ", board_->visits.latest_request.load());
  ending.failure = {kind, board_->rule, std::move(summary), Output(), kind == Failure::Kind::kHang};
}

void Worker::Excuse(Ending& ending, std::string reason) const {
  CountLastTry(ending);
  if (ending.tally.unknown == 0) ending.unknown_because = std::move(reason);
  ending.tally.unknown = std::min(ending.tally.unknown + 1, ending.tally.Total());
}

// The end of it, which is where a failed check or a sanitizer has its say.
std::string Worker::Output() const {
  constexpr off_t kMostBytes = 1 << 14;
  const off_t start = std::max<off_t>(lseek(output_, 0, SEEK_END) - kMostBytes, 0);
  std::string text(kMostBytes, '\0');
  text.resize(std::max<ssize_t>(pread(output_, text.data(), text.size(), start), 0));
  return text;
}

}  // namespace lockstep::fuzz
