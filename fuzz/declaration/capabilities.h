// What a backend declares that it supports. The names are a released format, which the C interface
// and the protocol share. A declaration lists what IS there, so a name that a later version adds is
// off for every backend that was written before it.
#pragma once

#include <cstdint>
#include <functional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "lockstep/spec/calls.h"

namespace lockstep::fuzz {

// clang-format off
// X(enumerator, name)
#define LOCKSTEP_FEATURES(X)                                                                       \
  /* Several threads may begin calls at once, within call.3. Without it, no two threads do. */     \
  X(kThreads, "threads")                                                                           \
  /* A completion callback may begin calls (call.2). */                                            \
  X(kNestedCalls, "nested_calls")                                                                  \
  /* Those of send, recv and lock that are declared may also be tries. */                          \
  X(kTries, "tries")                                                                               \
  /* Channels may be device-to-host and host-to-device. */                                         \
  X(kHostChannels, "host_channels")                                                                \
  /* An execute may complete at launch. Without it, every execute is synchronous. */               \
  X(kAsyncExecute, "async_execute")                                                                \
  /* An execute may donate arguments, and a module may have aliases and donors. */                 \
  X(kDonation, "donation")                                                                         \
  /* Backend::Run: whole programs, from values to values. */                                       \
  X(kPrograms, "programs")                                                                         \
  /* A module may have more than one replica, or more than one partition. */                       \
  X(kReplicas, "replicas")                                                                         \
  X(kPartitions, "partitions")                                                                     \
  /* A run calls the host's callbacks (channel.16). */                                             \
  X(kHostTransfers, "host_transfers")                                                              \
  /* Sends are buffered up to the run's capacity. Without it, programs finish at capacity 0. */    \
  X(kBufferedSends, "buffered_sends")                                                              \
  /* A run that deadlocks, or whose transfers do not match, ends with an error instead of */       \
  /* hanging. Without it, the backend gets no such run. */                                         \
  X(kDeadlockDetection, "deadlock_detection")                                                      \
  /* Devices may come to one collective from different branches, each by its own instruction. */   \
  X(kDivergentCollectives, "divergent_collectives")
// clang-format on

enum class BackendFeature : uint8_t {
#define LOCKSTEP_X(enumerator, name) enumerator,
  LOCKSTEP_FEATURES(LOCKSTEP_X)
#undef LOCKSTEP_X
};

using lockstep::Name;
const char* Name(BackendFeature feature);

struct Capabilities {
  enum class Kind { kCall, kFeature, kOpcode, kElementType };

  // As in traces: "new_channel", "allocate" and so on. An execute takes variables if "new_variable"
  // is here, and may have been cancelled beforehand if "cancel" is.
  std::set<std::string, std::less<>> calls;
  std::set<BackendFeature> features;
  // Of every computation of a module that is run or compiled, "parameter" and "tuple" included.
  std::set<hlo::Opcode> opcodes;
  // Of buffers and in modules. "token" is one, and "tuple" is not.
  std::set<ElementType> element_types;
  // The most that a module runs on, and the most ranks of a permute. Devices count from 0.
  int devices = 1;
  // Such as "opcode 'fft'": declared, but unknown to this version. Reports list them.
  std::set<std::string> unknown_names;

  // All that this version can ask for.
  static const Capabilities& All();

  // An unknown name is no error, since the backend may be newer than Lockstep.
  void Add(Kind kind, std::string_view name);
  std::vector<std::string> Names(Kind kind) const;

  bool Has(BackendFeature feature) const { return features.contains(feature); }
  bool operator==(const Capabilities&) const = default;
};

// One object on one line. Each member may be left out:
//   {"calls":["allocate"],"features":["programs"],"opcodes":["add"],"element_types":["f32"],"devices":2}
std::string ToJsonText(const Capabilities& capabilities);
// INVALID_ARGUMENT, with the cause, for what is not such an object. A member that this version does
// not know counts among the unknown names.
absl::StatusOr<Capabilities> ParseCapabilities(std::string_view json_text);

// What a backend says of itself once it is open.
struct Declaration {
  std::string version;  // Free text that names the build, such as "XLA CPU, jaxlib 0.10.2".
  Capabilities capabilities;
};

}  // namespace lockstep::fuzz
