#include "lockstep/fuzz/adapters/exec_backend.h"

#include <unistd.h>

#include <algorithm>
#include <memory>
#include <mutex>
#include <utility>

#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "lockstep/fuzz/adapters/protocol.h"
#include "lockstep/fuzz/adapters/reply_time.h"
#include "lockstep/fuzz/declaration/needs.h"
#include "lockstep/fuzz/threadless.h"

namespace lockstep::fuzz {
namespace {

constexpr ReplyTime kTimeForACase(30);
// Beyond the values that a reply must hold. It has room for the largest buffer of a trace.
constexpr size_t kSpareReplyBytes = size_t{1} << 29;

// A stack trace comes last, and says less than the failed check before it.
std::string LastWords(const std::string& errors) {
  constexpr size_t kMostLines = 12;
  constexpr size_t kMostBytes = 300;
  std::vector<std::string> lines = absl::StrSplit(errors, '\n', absl::SkipWhitespace());
  std::erase_if(lines, [](const std::string& line) { return line.starts_with("    @ "); });
  lines.erase(lines.begin(), lines.end() - std::min(lines.size(), kMostLines));
  std::string text = lines.empty() ? "" : "its standard error ends with:";
  for (const std::string& line : lines) {
    absl::StrAppend(&text, "\n  ", line.substr(0, kMostBytes),
                    line.size() > kMostBytes ? "..." : "");
  }
  return text;
}

// Only a run that is too much for the backend has no verdict. Any other code would be mistaken for
// one of Lockstep's own, such as that of bad input.
absl::Status RefusedRun(const absl::Status& refusal) {
  const std::string code = absl::StatusCodeToString(refusal.code());
  if (absl::IsUnimplemented(refusal)) {
    return absl::UnimplementedError(absl::StrCat("unsupported: ", refusal.message()));
  }
  if (absl::IsResourceExhausted(refusal)) return refusal;
  if (CitedRule(refusal)) return absl::InternalError(refusal.message());
  return absl::InternalError(absl::StrCat("the backend answered ", code, ": ", refusal.message()));
}

// The child of this process.
class RemoteSession {
 public:
  RemoteSession(RemoteProgram program, ReplyTime time_to_declare)
      : program_(std::move(program)), time_to_declare_(time_to_declare) {}

  absl::Status Open() {
    const std::lock_guard lock(mutex_);
    return Connect();
  }

  const Declaration& declaration() const { return declaration_; }

  std::optional<Mishap> TakeMishap() {
    const std::lock_guard lock(mutex_);
    return std::exchange(mishap_, std::nullopt);
  }

  absl::StatusOr<RunResult> Run(const hlo::Module& module, const DeviceValues& inputs,
                                const RunOptions& options, ReplyTime patience) {
    const std::lock_guard lock(mutex_);
    LOCKSTEP_RETURN_IF_ERROR(Connect());
    size_t most_bytes = kSpareReplyBytes;
    for (const ArrayType& type : module.OutputTypes()) {
      most_bytes += 2 * type.ByteSize() * module.Devices();
    }
    const int64_t id = ++last_id_;
    const absl::StatusOr<std::string> line =
        child_->Ask(protocol::RunRequest(id, module, inputs, options), patience, most_bytes);
    if (absl::IsAborted(line.status()) && program_.diagnose) {
      if (std::optional<Finding> finding = program_.diagnose(child_->errors())) {
        child_.reset();
        return RunResult{.finding = std::move(finding)};
      }
    }
    if (!line.ok()) return Lose(line.status());
    auto reply = protocol::ReadRunReply(*line, id, module);
    if (!reply.ok()) return Lose(reply.status());
    if (!reply->refusal.ok()) return RefusedRun(reply->refusal);
    return std::move(reply->answer);
  }

  // Handles die with the child, so no other is started here.
  Outcome Carry(const Call& call, ReplyTime patience) {
    const std::lock_guard lock(mutex_);
    if (!declaration_.capabilities.calls.contains(lockstep::Name(call))) {
      return {.code = absl::StatusCode::kUnimplemented};
    }
    return AskForOutcome(protocol::CallRequest(++last_id_, call), patience);
  }

  // A backend that keeps everything only wastes memory, so it may refuse.
  void Reset(ReplyTime patience) {
    const std::lock_guard lock(mutex_);
    if (!declaration_.capabilities.calls.empty()) {
      AskForOutcome(protocol::ResetRequest(++last_id_), patience);
    }
  }

 private:
  absl::Status Connect() {
    if (child_ && parent_ == getpid()) return absl::OkStatus();
    parent_ = getpid();
    child_.reset();
    LOCKSTEP_ASSIGN_OR_RETURN(child_, Conversation::Start(program_.launch));
    const int64_t id = last_id_ = 1;
    const absl::StatusOr<std::string> line =
        child_->Ask(protocol::DeclareRequest(id), time_to_declare_, kSpareReplyBytes);
    auto reply = line.ok() ? protocol::ReadDeclareReply(*line, id) : line.status();
    if (!reply.ok()) return absl::UnavailableError(Joined(Dismiss(reply.status())));
    if (!reply->refusal.ok()) {
      child_.reset();
      return absl::UnavailableError(reply->refusal.message());
    }
    declaration_ = std::move(reply->answer);
    return absl::OkStatus();
  }

  Outcome AskForOutcome(std::string request, ReplyTime patience) {
    if (!child_) return {.code = absl::StatusCode::kInternal};
    const absl::StatusOr<std::string> line =
        child_->Ask(std::move(request), patience, kSpareReplyBytes);
    auto reply = line.ok() ? protocol::ReadCallReply(*line, last_id_) : line.status();
    return reply.ok() ? std::move(reply->answer) : Outcome{.code = Lose(reply.status()).code()};
  }

  Mishap Dismiss(const absl::Status& cause) {
    Mishap mishap = {.is_hang = absl::IsDeadlineExceeded(cause),
                     .summary = absl::StrCat(program_.name, " ", cause.message()),
                     .details = LastWords(child_->errors())};
    if (mishap.is_hang) {
      absl::StrAppend(&mishap.summary, " (", kReplyTimeVariable, " sets the time)");
    }
    child_.reset();
    return mishap;
  }

  static std::string Joined(const Mishap& mishap) {
    if (mishap.details.empty()) return mishap.summary;
    return absl::StrCat(mishap.summary, "; ",
                        absl::StrReplaceAll(mishap.details, {{":\n  ", ": "}, {"\n  ", " | "}}));
  }

  absl::Status Lose(const absl::Status& cause) {
    mishap_ = Dismiss(cause);
    return absl::InternalError(Joined(*mishap_));
  }

  const RemoteProgram program_;
  const ReplyTime time_to_declare_;
  std::mutex mutex_;
  pid_t parent_ = 0;
  std::unique_ptr<Conversation> child_;
  int64_t last_id_ = 0;
  Declaration declaration_;
  std::optional<Mishap> mishap_;
};

class RemoteBackend final : public ThreadlessBackend {
 public:
  RemoteBackend(std::shared_ptr<RemoteSession> session, Rewriter rewrite, ReplyTime patience)
      : session_(std::move(session)), rewrite_(std::move(rewrite)), patience_(patience) {
    session_->Open().IgnoreError();  // Whatever comes next fails too.
  }
  // NOLINTNEXTLINE(bugprone-exception-escape): nlohmann throws only for a type that cannot occur.
  ~RemoteBackend() override { session_->Reset(patience_); }

  void Begin(CallId, const Call& call, Completion complete) override { complete(Carry(call)); }
  bool Progress() override { return false; }

  absl::StatusOr<RunResult> Run(const hlo::Module& module, const DeviceValues& inputs,
                                const RunOptions& options) override {
    LOCKSTEP_RETURN_IF_ERROR(CheckRun(module, inputs, options));
    LOCKSTEP_RETURN_IF_ERROR(session_->Open());
    Capabilities needs = {.features = {BackendFeature::kPrograms}};
    AddNeeds(module, needs);
    const std::vector<std::string> lacking = Lacking(needs, session_->declaration().capabilities);
    if (!lacking.empty()) {
      return absl::UnimplementedError(
          absl::StrCat("unsupported: the backend does not declare ", absl::StrJoin(lacking, ", ")));
    }
    LOCKSTEP_ASSIGN_OR_RETURN(const hlo::Module sent, rewrite_(module));
    return session_->Run(sent, inputs, options, patience_);
  }

 private:
  Outcome Carry(const Call& call) {
    const auto* compile = std::get_if<call::Compile>(&call);
    if (compile == nullptr) return session_->Carry(call, patience_);
    absl::StatusOr<hlo::Module> sent = rewrite_(*compile->module);
    if (!sent.ok()) return {.code = sent.status().code()};
    return session_->Carry(call::Compile{std::make_shared<hlo::Module>(*std::move(sent))},
                           patience_);
  }

  const std::shared_ptr<RemoteSession> session_;
  const Rewriter rewrite_;
  const ReplyTime patience_;
};

}  // namespace

absl::StatusOr<BackendInfo> DescribeRemote(const RemoteProgram& program) {
  LOCKSTEP_ASSIGN_OR_RETURN(const std::optional<ReplyTime> chosen, ChosenReplyTime());
  const auto for_a_case = std::make_shared<ReplyTime>(chosen.value_or(kTimeForACase));
  const auto session = std::make_shared<RemoteSession>(program, *for_a_case);
  const auto maker = [&](const Rewriter& rewrite) {
    return [=](uint64_t) { return std::make_unique<RemoteBackend>(session, rewrite, *for_a_case); };
  };
  BackendInfo backend;
  backend.make = [=, rewrite = program.rewrite] {
    return std::make_unique<RemoteBackend>(session, rewrite, chosen.value_or(kTimeForAUsersModule));
  };
  backend.set_deadline = [=](std::chrono::milliseconds deadline) { *for_a_case = deadline; };
  Subject& subject = backend.subject;
  subject.make = maker(program.rewrite);
  if (program.rewrite_warily) subject.make_wary = maker(program.rewrite_warily);
  subject.deadline = std::chrono::ceil<std::chrono::milliseconds>(*for_a_case);
  subject.open = [=] { return session->Open(); };
  subject.declare = [=] { return session->declaration(); };
  subject.take_mishap = [=] { return session->TakeMishap(); };
  return backend;
}

absl::StatusOr<BackendInfo> DescribeCommand(std::string_view command) {
  return DescribeRemote(
      {.name = "the command",
       .launch = [command = std::string(command)](const StandardStreams& streams) {
         return Spawn({"/bin/sh", "-c", "--", command}, streams);
       }});
}

}  // namespace lockstep::fuzz
