// Every offer has fewer steps, or as many with one thing moved towards its simplest form and none
// moved away, so following offers comes to an end.
#include <algorithm>
#include <set>
#include <utility>
#include <vector>

#include "lockstep/fuzz/traces/script.h"
#include "lockstep/fuzz/traces/trace_programs.h"

namespace lockstep::fuzz {
namespace {

using reference::CallOf;
using reference::IsOneOf;
using reference::Origin;
using ArgumentKind = call::Argument::Kind;

// How many earlier handles are tried in the place of one.
constexpr int kMaxStandIns = 4;

enum class Gives { kNothing, kChannel, kBuffer, kVariable, kLock, kPermute, kExecutable };

Gives WhatItGives(const Call& call) {
  if (IsOneOf<call::NewChannel>(call)) return Gives::kChannel;
  if (IsOneOf<call::Allocate, call::RetainBuffer, call::Donate, call::CopyStart, call::Snapshot,
              call::Permute, call::Execute>(call)) {
    return Gives::kBuffer;
  }
  if (IsOneOf<call::NewVariable, call::RetainVariable>(call)) return Gives::kVariable;
  if (IsOneOf<call::Lock>(call)) return Gives::kLock;
  if (IsOneOf<call::NewPermutation, call::NewPairs>(call)) return Gives::kPermute;
  return IsOneOf<call::Compile>(call) ? Gives::kExecutable : Gives::kNothing;
}

// Also leaves out all that depends on them.
Trace Without(const Trace& steps, std::set<CallId> dropped) {
  Trace kept;
  for (const TraceStep& step : steps) {
    const auto is_dropped = [&](CallId id) { return dropped.contains(id); };
    if (is_dropped(step.id) || std::ranges::any_of(CallsNamedBy(step.call), is_dropped)) {
      dropped.insert(step.id);
    } else {
      kept.push_back(step);
    }
  }
  return kept;
}

// Collects the calls that differ from one in a single way.
template <typename C>
class Variants {
 public:
  Variants(const C& call, std::vector<Call>& calls) : call_(call), calls_(calls) {}

  void Add(absl::FunctionRef<void(C&)> change) {
    C changed = call_;
    change(changed);
    if (!(changed == call_)) calls_.emplace_back(std::move(changed));
  }

 private:
  const C& call_;
  std::vector<Call>& calls_;
};

// Whoever sent to the rank sends to its target instead, so a valid permutation stays valid.
void RemoveRank(call::NewPermutation& whole, int rank) {
  const int successor = whole.permutation[rank];
  whole.devices.erase(whole.devices.begin() + rank);
  whole.permutation.erase(whole.permutation.begin() + rank);
  for (int& target : whole.permutation) {
    if (target == rank) target = successor;
    target -= target > rank;
  }
}

void AddSimplerSets(const Call& call, std::vector<Call>& calls) {
  if (const auto* lock = std::get_if<call::Lock>(&call)) {
    Variants variants(*lock, calls);
    for (int i = 0; i < std::ssize(lock->entries); ++i) {
      variants.Add([&](call::Lock& c) { c.entries.erase(c.entries.begin() + i); });
      variants.Add([&](call::Lock& c) { c.entries[i].read_only = false; });
    }
  } else if (const auto* permute = std::get_if<call::NewPairs>(&call)) {
    Variants variants(*permute, calls);
    for (int i = 0; i < std::ssize(permute->pairs); ++i) {
      variants.Add([&](call::NewPairs& c) { c.pairs.erase(c.pairs.begin() + i); });
    }
    variants.Add([](call::NewPairs& c) { c.ranks -= c.ranks > 1; });
  } else if (const auto* whole = std::get_if<call::NewPermutation>(&call)) {
    call::NewPairs pairs{.ranks = static_cast<int>(whole->devices.size())};
    for (const int target : whole->permutation) {
      pairs.pairs.push_back({static_cast<int>(pairs.pairs.size()), target});
    }
    calls.emplace_back(std::move(pairs));
    Variants variants(*whole, calls);
    const int ranks = static_cast<int>(std::min(whole->devices.size(), whole->permutation.size()));
    for (int rank = ranks - 1; rank >= 0 && ranks > 1; --rank) {
      variants.Add([&](call::NewPermutation& c) { RemoveRank(c, rank); });
    }
  }
}

void AddSimplerExecutes(const call::Execute& execute, std::vector<Call>& calls) {
  Variants variants(execute, calls);
  variants.Add([](call::Execute& c) { c.synchronous = false; });
  variants.Add([](call::Execute& c) { c.cancelled = false; });
  for (size_t device = 0; device < execute.arguments.size(); ++device) {
    for (size_t leaf = 0; leaf < execute.arguments[device].size(); ++leaf) {
      variants.Add([&](call::Execute& c) {
        call::Argument& argument = c.arguments[device][leaf];
        if (argument.kind == ArgumentKind::kDonatedBuffer) argument.kind = ArgumentKind::kBuffer;
        argument.update = -1;
      });
    }
  }
}

std::vector<Call> SimplerCalls(const Call& call) {
  std::vector<Call> calls;
  std::visit(
      [&]<typename C>(const C& original) {
        Variants variants(original, calls);
        if constexpr (requires { original.wait; }) variants.Add([](C& c) { c.wait = true; });
        if constexpr (requires { original.capacity; }) {
          variants.Add([](C& c) { c.capacity /= 2; });
          variants.Add([](C& c) { c.capacity -= c.capacity > 2; });
        }
        if constexpr (requires { original.message; }) {
          variants.Add([](C& c) { c.message %= 10; });
          variants.Add([](C& c) { c.message %= 100; });
        }
        if constexpr (requires { original.code; }) {
          variants.Add([](C& c) { c.code = absl::StatusCode::kAborted; });
        }
        if constexpr (requires { original.entry; }) variants.Add([](C& c) { c.entry /= 2; });
      },
      call);
  AddSimplerSets(call, calls);
  if (const auto* execute = std::get_if<call::Execute>(&call)) AddSimplerExecutes(*execute, calls);
  return calls;
}

// Each method says whether an offer was taken.
class Simplifier {
 public:
  Simplifier(const Script& script, absl::FunctionRef<bool(Script)> take)
      : script_(script), steps_(script.steps), take_(take) {}

  bool Run() {
    return KeepOneGroup() || DropChunks() || DropRepeatedPairs() || BypassCalls() ||
           LetTheHostHoldAnEnd() || UseSimplerPrograms() || LeaveTheRace() || Calm() ||
           SimplifyCalls() || SimplifyValues() || Offer(steps_);
  }

 private:
  bool Offer(Trace steps) { return OfferScript({std::move(steps), script_.ending, script_.seed}); }
  bool OfferScript(Script simpler) {
    simpler.steps = Renumbered(std::move(simpler.steps));
    if (simpler == script_ || std::ranges::count(offered_, simpler) != 0) return false;
    offered_.push_back(simpler);
    return take_(std::move(simpler));
  }
  bool OfferChanged(absl::FunctionRef<void(Trace&)> change) {
    Trace steps = steps_;
    change(steps);
    return steps != steps_ && Offer(std::move(steps));
  }

  bool KeepOneGroup() {
    const std::map<CallId, int> groups = IndependentGroups(steps_);
    std::map<int, Trace> parts;
    for (const TraceStep& step : steps_) parts[groups.at(step.id)].push_back(step);
    return parts.size() > 1 &&
           std::ranges::any_of(parts, [&](const auto& part) { return Offer(part.second); });
  }

  // From the end, since nothing after the first difference matters.
  bool DropChunks() {
    for (size_t size = (steps_.size() + 1) / 2; size > 0; size /= 2) {
      for (size_t end = steps_.size(); end >= size; end -= size) {
        std::set<CallId> chunk;
        for (size_t i = end - size; i < end; ++i) chunk.insert(steps_[i].id);
        if (Offer(Without(steps_, std::move(chunk)))) return true;
      }
    }
    return false;
  }

  // Such as a send with its receive, which cannot go one at a time.
  bool DropRepeatedPairs() {
    constexpr size_t kMaxDistance = 3;
    for (size_t first = 0; first < steps_.size(); ++first) {
      if (!IsOneOf<call::Send, call::Recv, call::Permute>(steps_[first].call)) continue;
      for (size_t i = first + 1; i < steps_.size() && i <= first + kMaxDistance; ++i) {
        if (Offer(Without(steps_, {steps_[first].id, steps_[i].id}))) return true;
      }
    }
    return false;
  }

  // Drops a call, and gives its users an earlier handle of the same kind instead.
  bool BypassCalls() {
    for (int64_t i = std::ssize(steps_) - 1; i > 0; --i) {
      const TraceStep& step = steps_[i];
      const Gives kind = WhatItGives(step.call);
      if (kind == Gives::kNothing) continue;
      int tried = 0;
      for (int64_t j = i - 1; j >= 0 && tried < kMaxStandIns; --j) {
        if (WhatItGives(steps_[j].call) != kind) continue;
        ++tried;
        Trace steps = steps_;
        for (TraceStep& user : steps) {
          ForEachHandle(user.call, [&](Handle& handle) {
            if (handle && CallOf(handle) == step.id) handle = Origin(steps_[j].id);
          });
        }
        if (Offer(Without(steps, {step.id}))) return true;
      }
    }
    return false;
  }

  // channel.3: that saves registering it.
  bool LetTheHostHoldAnEnd() {
    for (const TraceStep& step : steps_) {
      if (!IsOneOf<call::RegisterSend, call::RegisterRecv>(step.call)) continue;
      Trace steps = Without(steps_, {step.id});
      for (TraceStep& maker : steps) {
        auto* channel = std::get_if<call::NewChannel>(&maker.call);
        if (channel == nullptr || CallsNamedBy(step.call) != std::vector{maker.id}) continue;
        channel->type = IsOneOf<call::RegisterSend>(step.call) ? ChannelType::kHostToDevice
                                                               : ChannelType::kDeviceToHost;
      }
      if (Offer(std::move(steps))) return true;
    }
    return false;
  }

  // A simpler program has fewer arguments in all, or as many and fewer instructions.
  bool UseSimplerPrograms() {
    const auto weight = [](const hlo::Module& module) {
      size_t instructions = 0;
      for (const auto& computation : module.computations) {
        instructions += computation.instructions.size();
      }
      return std::pair(module.Devices() * module.InputTypes().size(), instructions);
    };
    for (size_t i = 0; i < steps_.size(); ++i) {
      const auto* compile = std::get_if<call::Compile>(&steps_[i].call);
      if (compile == nullptr) continue;
      for (const auto& program : TracePrograms()) {
        if (weight(*program) < weight(*compile->module) &&
            OfferChanged([&](Trace& steps) { UseProgram(steps, i, program); })) {
          return true;
        }
      }
    }
    return false;
  }

  static void UseProgram(Trace& steps, size_t compile,
                         const std::shared_ptr<const hlo::Module>& program) {
    steps[compile].call = call::Compile{program};
    for (TraceStep& step : steps) {
      auto* execute = std::get_if<call::Execute>(&step.call);
      if (execute == nullptr || execute->executable != Origin(steps[compile].id)) continue;
      execute->arguments.resize(std::min<size_t>(execute->arguments.size(), program->Devices()));
      for (auto& device : execute->arguments) {
        device.resize(std::min(device.size(), program->InputTypes().size()));
      }
    }
  }

  // Moves a call to just before or after its race, or to a thread with a lower number.
  bool LeaveTheRace() {
    if (OfferChanged([](Trace& steps) {
          for (TraceStep& step : steps) step.thread = 0;
        })) {
      return true;
    }
    for (int64_t i = 0; i < std::ssize(steps_); ++i) {
      if (steps_[i].thread == 0) continue;
      for (const int direction : {-1, 1}) {
        if (OfferChanged([&](Trace& steps) { MoveOut(steps, i, direction); })) return true;
      }
      for (int lower = 1; lower < steps_[i].thread; ++lower) {
        if (OfferChanged([&](Trace& steps) {
              for (TraceStep& step : steps) {
                if (step.thread == steps_[i].thread) step.thread = lower;
              }
            })) {
          return true;
        }
      }
    }
    return false;
  }

  static void MoveOut(Trace& steps, int64_t from, int direction) {
    steps[from].thread = 0;
    for (int64_t to = from + direction; to >= 0 && to < std::ssize(steps) && steps[to].thread != 0;
         to += direction) {
      std::swap(steps[to - direction], steps[to]);
    }
  }

  bool Calm() {
    if (OfferScript({steps_, Ending::kRest, script_.seed}) ||
        OfferScript({steps_, script_.ending, 0})) {
      return true;
    }
    if (OfferChanged([](Trace& steps) {
          for (TraceStep& step : steps) step.pace = Pace::kSettle;
        })) {
      return true;
    }
    for (size_t i = 0; i < steps_.size(); ++i) {
      if (OfferChanged([&](Trace& steps) { steps[i].inside = 0; }) ||
          OfferChanged([&](Trace& steps) { steps[i].pace = Pace::kSettle; })) {
        return true;
      }
    }
    return false;
  }

  bool SimplifyCalls() {
    for (size_t i = 0; i < steps_.size(); ++i) {
      for (const Call& call : SimplerCalls(steps_[i].call)) {
        if (OfferChanged([&](Trace& steps) { steps[i].call = call; })) return true;
      }
    }
    return false;
  }

  // Every buffer gets the usual type, and the writes count up from 10.
  bool SimplifyValues() {
    return OfferChanged([](Trace& steps) {
      int writes = 0;
      for (TraceStep& step : steps) {
        if (auto* allocate = std::get_if<call::Allocate>(&step.call)) allocate->type = UsualType();
        if (auto* write = std::get_if<call::Write>(&step.call)) {
          write->value = TaggedValue(UsualType(), ++writes);
        }
      }
    });
  }

  const Script& script_;
  const Trace& steps_;
  absl::FunctionRef<bool(Script)> take_;
  std::vector<Script> offered_;
};

}  // namespace

void OfferSimplerScripts(const Script& script, absl::FunctionRef<bool(Script)> take) {
  Simplifier(script, take).Run();
}

}  // namespace lockstep::fuzz
