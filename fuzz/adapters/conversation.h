// Lines to a child process and lines back, whatever the child does.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "lockstep/fuzz/adapters/process.h"

namespace lockstep::fuzz {

using Launcher = std::function<absl::StatusOr<std::unique_ptr<Process>>(const StandardStreams&)>;

class Conversation {
 public:
  static absl::StatusOr<std::unique_ptr<Conversation>> Start(const Launcher& launch);

  // Sends a line, and gives the next one that is not blank. It starts like a JSON object. After an
  // error, the child is of no more use: ABORTED if it ended, DEADLINE_EXCEEDED if it was silent,
  // and DATA_LOSS if it wrote something else. The message reads on from the child's name.
  absl::StatusOr<std::string> Ask(std::string request, std::chrono::duration<double> patience,
                                  size_t most_bytes);

  // The end of what the child has written to its standard error since the last request but one.
  const std::string& errors() const { return errors_; }

 private:
  Conversation() = default;

  // Moves what it can in each direction, and says whether the child had written anything.
  bool Pump(std::string_view& unsent, std::chrono::milliseconds wait);
  absl::Status CheckUnfinishedLine(size_t most_bytes);
  absl::Status Ended(const absl::StatusOr<int>& wait_status) const;

  // Both ends stay open here, so that writing to a child that is gone raises no SIGPIPE.
  Pipe input_;
  Descriptor output_;
  Descriptor error_output_;
  std::unique_ptr<Process> process_;
  std::string received_;
  std::string errors_;
  size_t new_errors_ = 0;  // Bytes, since the last request.
};

// The start of what a child wrote, in quotes and safe to print.
std::string Excerpt(std::string_view text);

}  // namespace lockstep::fuzz
