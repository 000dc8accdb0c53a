#include "lockstep/reference/model/economy.h"

#include <algorithm>
#include <utility>

#include "absl/hash/hash.h"

namespace lockstep::reference {
namespace {

template <typename Object>
void KeepOnly(std::vector<Handle> names, std::map<Handle, Object>& objects) {
  std::ranges::sort(names);
  std::erase_if(objects,
                [&](const auto& entry) { return !std::ranges::binary_search(names, entry.first); });
}

std::vector<VariableName> ReachableVariables(const State& state) {
  std::vector<VariableName> names;
  names.reserve(state.variable_handles.size());
  for (const auto& [handle, variable] : state.variable_handles) names.push_back(variable);
  for (const auto& [handle, set] : state.locks) {
    for (const Claim& claim : set.in_order) names.push_back(claim.variable);
  }
  return names;
}

std::vector<BufferName> ReachableBuffers(const State& state) {
  std::vector<BufferName> names;
  names.reserve(state.buffer_handles.size() + state.variables.size());
  for (const auto& [handle, buffer] : state.buffer_handles) names.push_back(buffer);
  for (const auto& [variable, buffer] : state.variables) names.push_back(buffer);
  for (const auto& [id, launch] : state.launches) {
    for (const Launch::Input& input : launch.inputs) names.push_back(input.object);
  }
  return names;
}

// A value that a call awaits is pending, and so is the output of some work.
std::vector<ValueName> ReachableValues(const State& state) {
  std::vector<ValueName> names;
  names.reserve(state.values.size());
  for (const auto& [name, buffer] : state.buffers) names.push_back(buffer.value);
  for (const auto& [id, rank] : state.waiting_ranks) names.push_back(rank.input);
  for (const auto& [id, work] : state.work) {
    names.insert(names.end(), work.inputs.begin(), work.inputs.end());
    names.insert(names.end(), work.outputs.begin(), work.outputs.end());
  }
  return names;
}

std::vector<ValueName> AwaitedValues(const State& state) {
  std::vector<ValueName> values;
  for (const auto& [id, call] : state.calls) {
    if (call.awaited) values.push_back(call.awaited);
  }
  for (const auto& [id, rank] : state.waiting_ranks) values.push_back(rank.input);
  return values;
}

// The work that has to end before the values are defined.
std::set<CallId> WorkBehind(const State& state, std::vector<ValueName> values) {
  std::set<CallId> behind;
  while (!values.empty()) {
    const CallId maker = CallOf(values.back());
    values.pop_back();
    const Work* work = Find(state.work, maker);
    if (work != nullptr && behind.insert(maker).second) {
      values.insert(values.end(), work->inputs.begin(), work->inputs.end());
    }
  }
  return behind;
}

// The work that can still make a difference: to a call, to a buffer, or by holding up other work.
std::set<CallId> NeededWork(const State& state) {
  std::vector<ValueName> wanted = AwaitedValues(state);
  for (const auto& [name, buffer] : state.buffers) wanted.push_back(buffer.value);
  for (const CallId id : HeldUpWork(state)) wanted.push_back(state.work.at(id).outputs[0]);
  return WorkBehind(state, std::move(wanted));
}

}  // namespace

void DropUnreachable(State& state) {
  const auto abandoned = [&](const auto& object) {
    return object.second.released && std::ranges::none_of(state.calls, [&](const auto& entry) {
             const std::optional<Seat>& seat = entry.second.request->seat;
             return entry.second.phase == Phase::kWaiting && seat && seat->object == object.first;
           });
  };
  std::erase_if(state.channels, abandoned);
  std::erase_if(state.permuters, abandoned);
  KeepOnly(ReachableVariables(state), state.variables);
  std::erase_if(state.creation_order,
                [&](VariableName name) { return !state.variables.contains(name); });
  KeepOnly(ReachableBuffers(state), state.buffers);
  for (auto& [id, call] : state.calls) {
    std::erase_if(call.touched, [&](BufferName name) { return !state.buffers.contains(name); });
  }
  if (!state.work.empty()) {
    const std::set<CallId> needed = NeededWork(state);
    std::erase_if(state.work, [&](const auto& entry) { return !needed.contains(entry.first); });
  }
  KeepOnly(ReachableValues(state), state.values);
}

std::set<CallId> AwaitedWork(const State& state) { return WorkBehind(state, AwaitedValues(state)); }

size_t HashOf(const State& state) {
  std::vector<uint64_t> words;
  const auto add = [&](auto... word) { (words.push_back(static_cast<uint64_t>(word)), ...); };
  for (const auto& [id, call] : state.calls) {
    add(id, call.phase, call.rule, call.cancelled);
    for (const BufferName buffer : call.touched) add(buffer.id);
  }
  for (const auto& [name, channel] : state.channels) {
    add(name.id, channel.has_sender, channel.has_receiver, channel.abort.has_value());
    for (const uint64_t message : channel.messages) add(message);
  }
  for (const auto& [handle, buffer] : state.buffer_handles) add(handle.id, buffer.id);
  for (const auto& [name, value] : state.values) {
    add(name.id, value.pending(), value.poison ? value.poison->code : absl::StatusCode::kOk);
    if (value.data && !value.data->bytes.empty()) add(value.data->Bits(0));
  }
  for (const auto& [id, work] : state.work) {
    add(id, work.cancelled);
    for (const ValueName input : work.inputs) add(input.id);
  }
  for (const VariableName name : state.creation_order) add(name.id, state.variables.at(name).id);
  for (const auto& [name, set] : state.locks) add(name.id, set.taken);
  for (const auto& [id, rank] : state.waiting_ranks) add(id, rank.sending, rank.receiving);
  return absl::Hash<std::vector<uint64_t>>()(words);
}

}  // namespace lockstep::reference
