#include "lockstep/reference/model/permutes.h"

#include <set>

#include "lockstep/reference/model/turn.h"
#include "lockstep/spec/limits.h"

namespace lockstep::reference {
namespace {

void Create(Turn& turn, int64_t ranks, const std::vector<hlo::SourceTarget>& pairs) {
  if (ranks < 1 || ranks > kMaxDevices) turn.Refuse(Rule::kPermutation);  // permute.1
  Permuter::Routes routes{.ranks = static_cast<int>(ranks)};
  for (const auto& [source, target] : pairs) {
    if (source < 0 || source >= ranks || target < 0 || target >= ranks) {
      turn.Refuse(Rule::kPermutation);  // permute.1
    }
    if (!routes.source_of.emplace(target, source).second) {
      turn.Refuse(Rule::kRepeatedTarget);  // permute.2
    }
    if (!routes.target_of.emplace(source, target).second) {
      turn.Refuse(Rule::kRepeatedSource);  // permute.3
    }
  }
  if (turn.refused()) return;
  State& next = turn.Must();
  next.permuters[Origin(turn.id())] = {Shared(std::move(routes))};
  next.Succeed(turn.id(), Rule::kPermutation, {.handles = {Origin(turn.id())}});
}

const Permuter* FindPermuter(Turn& turn, Handle handle) {
  const Permuter* permuter = Find(turn.state().permuters, handle);
  if (permuter != nullptr && !permuter->released) return permuter;
  turn.Refuse(Rule::kPermuteCall);  // permute.8
  return nullptr;
}

// permute.7: the first abort counts.
void Abort(Permuter& permuter, absl::StatusCode code) {
  if (!permuter.abort) permuter.abort = Failure::Named(Rule::kPermuteAbort, code);
}

// permute.4: a rank's call ends only after both its halves, so the open halves that face each
// other are the n-th of each side. The two calls are the same one if the rank is its own source.
void Transfer(Turn& turn, const call::Permute& call, int target_rank) {
  const State& state = turn.state();
  const std::optional<CallId> peer = state.WaitingAt(Seat::Rank(call.permute, target_rank));
  if (!peer) return;
  const WaitingRank& waiting = state.waiting_ranks.at(*peer);
  if (!waiting.receiving || state.values.at(waiting.input).pending()) return;

  State& next = turn.Must(StepKind::kTransfer);
  WaitingRank& source = next.waiting_ranks.at(turn.id());
  WaitingRank& target = next.waiting_ranks.at(*peer);
  const Value& sent = state.values.at(source.input);
  source.sending = target.receiving = false;
  target.received = sent.data;
  // permute.6. The source learns of its own poison when it ends.
  if (sent.poison) target.failures.push_back(sent.poison->Inherited(Rule::kPermuteMismatch));
  if (source.type != target.type) {
    source.failures.push_back(Failure::Of(Rule::kPermuteMismatch));
    target.failures.push_back(Failure::Of(Rule::kPermuteMismatch));
  }
}

// permute.5: the call ends with any one of `failures` and those that it has met, if there is one.
void EndRank(Turn& turn, StepKind kind, std::vector<Failure> failures) {
  const WaitingRank& rank = turn.state().waiting_ranks.at(turn.id());
  const Value& input = turn.state().values.at(rank.input);
  failures.insert(failures.end(), rank.failures.begin(), rank.failures.end());
  if (input.poison) failures.push_back(input.poison->Inherited(Rule::kPermuteMismatch));
  for (const Failure& failure : failures) {
    // permute.7: a rank that waits for its input need not notice an abort until it has it.
    State& next = turn.Add(kind, /*obligatory=*/!input.pending());
    next.waiting_ranks.erase(turn.id());
    next.Fail(turn.id(), failure);
  }
  if (!failures.empty()) return;
  State& next = turn.Must(kind);
  next.waiting_ranks.erase(turn.id());
  // permute.4: zeros for a rank that nobody targets.
  AddBuffer(
      next, Origin(turn.id()), rank.type,
      {Rule::kPermuteDelivers, rank.received ? rank.received : Shared(Literal::Zeros(rank.type))});
  GiveBuffer(next, turn.id(), Rule::kPermuteDone, Origin(turn.id()));
}

}  // namespace

void Admit(Turn& turn, const call::NewPermutation& call) {
  const std::set<int> devices(call.devices.begin(), call.devices.end());
  if (devices.size() != call.devices.size() || (!devices.empty() && *devices.begin() < 0) ||
      call.permutation.size() != call.devices.size()) {
    turn.Refuse(Rule::kPermutation);  // permute.1
  }
  std::vector<hlo::SourceTarget> pairs;
  pairs.reserve(call.permutation.size());
  for (const int target : call.permutation) {
    pairs.push_back({static_cast<int>(pairs.size()), target});
  }
  Create(turn, std::ssize(call.devices), pairs);
}

void Admit(Turn& turn, const call::NewPairs& call) { Create(turn, call.ranks, call.pairs); }

void Admit(Turn& turn, const call::Permute& call) {
  const BufferName input = ResolveBuffer(turn, call.input);
  const Permuter* permuter = FindPermuter(turn, call.permute);
  if (permuter == nullptr) return;
  // permute.8
  if (call.rank < 0 || call.rank >= permuter->routes->ranks) turn.Refuse(Rule::kPermuteCall);
  turn.RefuseIfTaken(Seat::Rank(call.permute, call.rank), Rule::kPermuteCall);
  if (turn.refused()) {
    if (permuter->abort) turn.Refuse(*permuter->abort);  // permute.7
    return;
  }
  const Buffer& buffer = turn.state().buffers.at(input);
  WaitingRank rank{.type = buffer.type,
                   .input = buffer.value,
                   .sending = permuter->routes->target_of.contains(call.rank),
                   .receiving = permuter->routes->source_of.contains(call.rank)};
  if (permuter->abort) rank.failures = {*permuter->abort};  // permute.7: even with no halves.
  State& next = turn.Must();
  next.waiting_ranks[turn.id()] = std::move(rank);
  next.Wait(turn.id(), Rule::kPermuteDone);
}

void Admit(Turn& turn, const call::AbortPermute& call) {
  FindPermuter(turn, call.permute);
  if (call.code == absl::StatusCode::kOk) turn.Refuse(Rule::kPermuteAbort);  // permute.7
  if (turn.refused()) return;
  State& next = turn.Must();
  Abort(next.permuters.at(call.permute), call.code);
  next.Succeed(turn.id(), Rule::kPermuteAbort);
}

void Admit(Turn& turn, const call::ReleasePermute& call) {
  if (FindPermuter(turn, call.permute) == nullptr) return;
  State& next = turn.Must();
  Permuter& permuter = next.permuters.at(call.permute);
  Abort(permuter, absl::StatusCode::kCancelled);  // permute.7
  permuter.released = true;
  next.Succeed(turn.id(), Rule::kPermuteAbort);
}

void Continue(Turn& turn, const call::Permute& call) {
  const Permuter& permuter = turn.state().permuters.at(call.permute);
  const WaitingRank& rank = turn.state().waiting_ranks.at(turn.id());
  const int* target = Find(permuter.routes->target_of, call.rank);
  const bool has_open_half = rank.sending || rank.receiving;
  const bool alone = target == nullptr && !permuter.routes->source_of.contains(call.rank);
  if (permuter.abort && (has_open_half || alone)) {
    EndRank(turn, StepKind::kNoticeAbort, {*permuter.abort});  // permute.7
  }
  if (turn.state().values.at(rank.input).pending()) return;
  if (!has_open_half) EndRank(turn, StepKind::kEndPermute, {});  // permute.5
  if (rank.sending && !permuter.abort) Transfer(turn, call, *target);
}

}  // namespace lockstep::reference
