// The requests and replies of docs/protocol.md, to and from text.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "lockstep/fuzz/declaration/capabilities.h"
#include "lockstep/spec/calls.h"
#include "lockstep/spec/run.h"

namespace lockstep::fuzz::protocol {

std::string DeclareRequest(int64_t id);
std::string RunRequest(int64_t id, const hlo::Module& module, const DeviceValues& inputs,
                       const RunOptions& options);
std::string CallRequest(int64_t id, const Call& call);
std::string ResetRequest(int64_t id);

// Whether the protocol has this call. It has those that never wait for another.
bool Carries(std::string_view call_name);

// A well-formed reply, which holds an answer or a refusal.
template <typename Answer>
struct Reply {
  absl::Status refusal;
  Answer answer;
};

// Each gives DATA_LOSS for a malformed reply. The message reads on from the child's name.
absl::StatusOr<Reply<Declaration>> ReadDeclareReply(std::string_view line, int64_t id);
absl::StatusOr<Reply<RunResult>> ReadRunReply(std::string_view line, int64_t id,
                                              const hlo::Module& module);
absl::StatusOr<Reply<Outcome>> ReadCallReply(std::string_view line, int64_t id);

}  // namespace lockstep::fuzz::protocol
