// A module cut down to its transfers, and to what decides which of them a device goes through.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "lockstep/reference/deadlock/flow.h"
#include "lockstep/reference/deadlock/leaf.h"
#include "lockstep/spec/hlo/module.h"

namespace lockstep::reference::deadlock {

struct Script;
struct Seating;

// Where a leaf is. In an outline that is a node of the flow, and after pruning a slot of a frame.
using Slot = int;
inline constexpr Slot kNoSlot = -1;

struct Move {
  Slot from;
  Slot to;
};

struct Callee {
  const Script* script;
  std::vector<Move> in;   // From the caller's frame to the callee's.
  std::vector<Move> out;  // And back.
};

// An instruction that starts a collective, a send or a recv.
struct Transfer {
  const Script* script;
  const hlo::Instruction* start;
  std::vector<ArrayType> types;         // Of the leaves that it sends, or that a recv expects.
  std::vector<ArrayType> result_types;  // Of those that it is given.
  std::vector<Node> messages;  // For each leaf. Transfers that may meet have the same nodes.
  // Set by pruning. Empty unless data has to travel, and otherwise says which results matter.
  std::vector<bool> wanted;

  // Set by wiring.
  const Seating* seating = nullptr;
  int signature = 0;  // Transfers with the same one match.
  // _xla_send_recv_validation: for each pair, the first and last execution that takes place.
  std::optional<std::vector<std::pair<int64_t, int64_t>>> validation;
};

struct Step {
  enum class Kind {
    kConstant,  // Writes `constants`.
    kUnknown,   // The same, but they have no content.
    kCompute,
    kCall,
    kBranch,  // Reads its selector.
    // The callees are the condition and the body. The body's frame lasts as long as the loop, and
    // holds the state in its parameters: those are what the condition's `in` and the body's `out`
    // take from.
    kLoop,
    kStart,   // Reads a transfer's data, and writes its context.
    kWait,    // Reads a context, and writes what was received.
    kLaunch,  // Begins an asynchronous computation, and writes its context.
    kResume,  // Reads that context.
    kPause,   // A done that matters only as an asynchronous computation's first wait (execute.10).
  };

  Kind kind;
  const hlo::Instruction* instruction;
  Node node;
  std::vector<Slot> reads;
  std::vector<Slot> writes;
  std::vector<Callee> callees;
  std::vector<Move> carried;  // Of a loop: from the body's result to its parameters.
  Transfer* transfer = nullptr;

  // Set by pruning.
  std::vector<Leaf> constants;
  uint64_t symbol = 0;
  std::optional<int64_t> cost;                // Of computing. Absent if that is not worth it.
  const hlo::Instruction* unknown = nullptr;  // As in the flow's facts.
  bool is_gated = false;                      // Likewise.

  bool Decides() const { return kind == Kind::kBranch || kind == Kind::kLoop; }
};

// One computation.
struct Script {
  int module_number;
  const hlo::Module* module;
  const hlo::Computation* computation;
  std::vector<Slot> parameters;  // Their leaves, in order.
  std::vector<Slot> results;
  std::vector<Step> steps;
  int slots = 0;
};

struct Mention {
  const Script* script;
  const hlo::Instruction* instruction;
};

// Loops and conditionals, each with the script that it is in.
using Decisions = std::vector<std::pair<const Script*, const Step*>>;

struct Outline {
  std::deque<Script> scripts;          // Callees come first.
  std::vector<const Script*> entries;  // Of each module.
  std::deque<Transfer> transfers;
  Flow flow;
  bool has_several_modules = false;
  // Whether devices that take the same path could still go wrong: there are sends or recvs between
  // them, or contexts that pass through tuples.
  bool has_messages = false;
  bool infers_peers = false;  // Set by wiring: some send or recv has no pair list.
  int64_t custom_calls = 0;
  std::vector<Mention> unfollowed;   // Unknown opcodes that seem to be, or to call, transfers.
  std::optional<Mention> too_large;  // One that a decision needs, but that is not computed.

  // "name on line 7", and in whose module if there are several.
  std::string Describe(const Mention& mention) const;
};

// The scripts that run within the steps that `is_chosen` picks, at any depth.
template <typename Predicate>
std::set<const Script*> ScriptsUnder(const Outline& outline, const Predicate& is_chosen) {
  std::set<const Script*> under;
  for (auto script = outline.scripts.rbegin(); script != outline.scripts.rend(); ++script) {
    for (const Step& step : script->steps) {
      if (!under.contains(&*script) && !is_chosen(step)) continue;
      for (const Callee& callee : step.callees) under.insert(callee.script);
    }
  }
  return under;
}

// Covers all that the entries reach. `inputs` is as in DeadlockOptions.
void BuildOutline(std::span<const hlo::Module* const> modules, const DeviceValues& inputs,
                  Outline& outline);
// Drops the steps and leaves that are not needed, and gives the others slots.
void Prune(Outline& outline);

}  // namespace lockstep::reference::deadlock
