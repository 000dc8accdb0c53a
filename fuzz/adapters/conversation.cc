#include "lockstep/fuzz/adapters/conversation.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "lockstep/spec/check.h"

namespace lockstep::fuzz {
namespace {

using std::chrono::milliseconds;

constexpr size_t kKeptErrorBytes = 1 << 14;
constexpr milliseconds kTick(20);
// For a child that has closed its output to end, which explains more.
constexpr milliseconds kTimeToEnd(2000);

// Says whether there was anything. At the end of the stream, it closes the descriptor.
bool ReadSome(Descriptor& from, std::string& into) {
  std::array<char, 1 << 16> chunk;
  const ssize_t count = read(from.get(), chunk.data(), chunk.size());
  if (count > 0) into.append(chunk.data(), count);
  if (count == 0 || (count < 0 && errno != EINTR)) from = Descriptor();
  return count > 0;
}

std::string SignalText(int signal) {
  return absl::StrCat("signal ", signal, " (", strsignal(signal), ")");
}

std::string EndingText(int wait_status) {
  if (WIFSIGNALED(wait_status)) return "was killed by " + SignalText(WTERMSIG(wait_status));
  const int status = WEXITSTATUS(wait_status);
  std::string text = absl::StrCat("exited with status ", status);
  if (status == 126) return text + " (to a shell, the command is not executable)";
  if (status == 127) return text + " (to a shell, the command was not found)";
  if (status > 128 && status <= 128 + SIGSYS) {
    return absl::StrCat(text, ", as a shell does after ", SignalText(status - 128), ",");
  }
  return text;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Conversation>> Conversation::Start(const Launcher& launch) {
  std::unique_ptr<Conversation> talk(new Conversation);
  LOCKSTEP_ASSIGN_OR_RETURN(talk->input_, NewPipe());
  LOCKSTEP_ASSIGN_OR_RETURN(Pipe output, NewPipe());
  LOCKSTEP_ASSIGN_OR_RETURN(Pipe errors, NewPipe());
  fcntl(talk->input_.writer.get(), F_SETFL, O_NONBLOCK);
  LOCKSTEP_ASSIGN_OR_RETURN(talk->process_, launch({talk->input_.reader.get(), output.writer.get(),
                                                    errors.writer.get()}));
  talk->output_ = std::move(output.reader);
  talk->error_output_ = std::move(errors.reader);
  return talk;
}

absl::StatusOr<std::string> Conversation::Ask(std::string request,
                                              std::chrono::duration<double> patience,
                                              size_t most_bytes) {
  request += '\n';
  std::string_view unsent = request;
  errors_.erase(0, errors_.size() - std::min(errors_.size(), std::exchange(new_errors_, 0)));
  std::chrono::duration<double> waited{};
  std::optional<absl::StatusOr<int>> ending;
  size_t searched = 0;
  while (true) {
    received_.erase(0, received_.find_first_not_of(" \t\r\n"));
    LOCKSTEP_RETURN_IF_ERROR(CheckUnfinishedLine(most_bytes));
    if (const size_t end = received_.find('\n', searched); end != std::string::npos) {
      if (!unsent.empty()) return absl::DataLossError("replied before it had read the request");
      std::string line = std::exchange(received_, received_.substr(end + 1));
      line.resize(end);
      return line;
    }
    searched = received_.size();

    const auto before = std::chrono::steady_clock::now();
    const bool is_closed = output_.get() < 0;
    const bool wrote = Pump(unsent, ending ? milliseconds(0) : is_closed ? milliseconds(1) : kTick);
    // A longer gap means that Lockstep was stopped, as by Ctrl-Z.
    waited += std::min<std::chrono::duration<double>>(std::chrono::steady_clock::now() - before,
                                                      50 * kTick);
    if (ending && (!wrote || waited >= patience)) return Ended(*ending);
    if (!ending) ending = process_->Ending();
    if (!is_closed && output_.get() < 0) patience = waited + kTimeToEnd;
    if (ending || waited < patience) continue;
    if (is_closed) return absl::AbortedError("closed its standard output without replying");
    return absl::DeadlineExceededError(
        absl::StrCat("did not answer within ", patience.count(), " s",
                     !unsent.empty()     ? ", and has not read the request"
                     : received_.empty() ? "; does it flush its output after each reply?"
                                         : absl::StrCat("; no newline ends ", Excerpt(received_))));
  }
}

bool Conversation::Pump(std::string_view& unsent, milliseconds wait) {
  std::array<pollfd, 3> streams = {{{unsent.empty() ? -1 : input_.writer.get(), POLLOUT, 0},
                                    {output_.get(), POLLIN, 0},
                                    {error_output_.get(), POLLIN, 0}}};
  if (poll(streams.data(), streams.size(), static_cast<int>(wait.count())) <= 0) return false;
  if (streams[0].revents != 0) {
    unsent.remove_prefix(std::max<ssize_t>(write(streams[0].fd, unsent.data(), unsent.size()), 0));
  }
  bool wrote = streams[1].revents != 0 && ReadSome(output_, received_);
  const size_t old_errors = errors_.size();
  if (streams[2].revents != 0) wrote |= ReadSome(error_output_, errors_);
  new_errors_ += errors_.size() - old_errors;
  errors_.erase(0, errors_.size() - std::min(errors_.size(), kKeptErrorBytes));
  return wrote;
}

// Noise need not end in a newline, or at all.
absl::Status Conversation::CheckUnfinishedLine(size_t most_bytes) {
  if (received_.starts_with("\xEF\xBB\xBF")) received_.erase(0, 3);
  if (!received_.empty() && received_[0] != '{') {
    return absl::DataLossError(
        absl::StrCat("wrote ", Excerpt(received_),
                     " to its standard output, which is only for replies in JSON; send such noise "
                     "to standard error"));
  }
  if (received_.size() <= most_bytes) return absl::OkStatus();
  return absl::DataLossError(absl::StrCat("wrote a line of more than ", most_bytes, " bytes"));
}

absl::Status Conversation::Ended(const absl::StatusOr<int>& wait_status) const {
  if (!wait_status.ok()) {
    return absl::AbortedError(absl::StrCat("is not running: ", wait_status.status().message()));
  }
  return absl::AbortedError(absl::StrCat(EndingText(*wait_status),
                                         received_.empty()
                                             ? " before it replied"
                                             : " in the middle of the line " + Excerpt(received_)));
}

std::string Excerpt(std::string_view text) {
  constexpr size_t kMostBytes = 120;
  const std::string line(text.substr(0, std::min(text.find_first_of("\r\n"), kMostBytes + 1)));
  const std::string escaped = absl::Utf8SafeCHexEscape(line.substr(0, kMostBytes));
  return absl::StrCat("'", absl::StrReplaceAll(escaped, {{"\\\"", "\""}, {"\\'", "'"}}),
                      line.size() > kMostBytes ? "...'" : "'");
}

}  // namespace lockstep::fuzz
