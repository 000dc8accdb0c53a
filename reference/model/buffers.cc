#include "lockstep/reference/model/buffers.h"

#include <algorithm>

#include "lockstep/reference/model/turn.h"
#include "lockstep/spec/limits.h"

namespace lockstep::reference {
namespace {

bool CanAllocate(const ArrayType& type) {
  if (type.element_type == ElementType::kToken) return type.dimensions.empty();
  return IsComputable(type.element_type) &&
         std::ranges::all_of(type.dimensions, [](int64_t size) { return size >= 0; }) &&
         type.ByteSize() <= kMaxArrayBytes;
}

// buffer.6
void RequireSoleReference(Turn& turn, BufferName buffer) {
  if (IsShared(turn.state(), buffer)) {
    turn.Refuse(Rule::kSoleReference);
  } else if (MaySeemShared(turn.state(), buffer, turn.id())) {
    turn.MayRefuse(Failure::Of(Rule::kSoleReference));
  }
}

void AwaitBuffer(Turn& turn, Handle handle, Rule rule) {
  if (const BufferName buffer = ResolveBuffer(turn, handle)) {
    Await(turn.Must(), turn.id(), turn.state().buffers.at(buffer).value, rule);
  }
}

}  // namespace

BufferName ResolveBuffer(Turn& turn, Handle handle) {
  if (const BufferName* buffer = Find(turn.state().buffer_handles, handle)) return *buffer;
  turn.Refuse(Rule::kStaleBuffer);  // buffer.2
  return {};
}

void AddBuffer(State& next, BufferName name, const ArrayType& type, const Value& value) {
  next.buffers[name] = {type, name};
  next.values[name] = value;
}

void GiveBuffer(State& next, CallId id, Rule rule, BufferName buffer) {
  next.buffer_handles[Origin(id)] = buffer;
  next.Succeed(id, rule, {.handles = {Origin(id)}});
}

bool IsShared(const State& state, BufferName buffer) {
  int64_t references = 0;
  for (const auto& [handle, target] : state.buffer_handles) references += target == buffer;
  for (const auto& [variable, target] : state.variables) references += target == buffer;
  for (const auto& [id, launch] : state.launches) {
    for (const Launch::Input& input : launch.inputs) {
      references += input.kind == call::Argument::Kind::kBuffer && input.object == buffer;
    }
  }
  return references > 1;
}

bool MaySeemShared(const State& state, BufferName buffer, CallId asker) {
  return std::ranges::any_of(state.calls, [&](const auto& entry) {
    return entry.first != asker && entry.second.touched.contains(buffer);
  });
}

void Admit(Turn& turn, const call::Allocate& call) {
  if (!CanAllocate(call.type)) return turn.Refuse(Rule::kAllocate);  // buffer.1
  State& next = turn.Must();
  AddBuffer(next, Origin(turn.id()), call.type,
            {Rule::kAllocate, Shared(Literal::Zeros(call.type))});
  GiveBuffer(next, turn.id(), Rule::kAllocate, Origin(turn.id()));
}

void Admit(Turn& turn, const call::Write& call) {
  const BufferName name = ResolveBuffer(turn, call.buffer);
  if (!name) return;
  const Buffer& buffer = turn.state().buffers.at(name);
  if (call.value.type != buffer.type || std::ssize(call.value.bytes) != buffer.type.ByteSize()) {
    turn.Refuse(Rule::kWrite);  // buffer.4
  }
  RequireSoleReference(turn, name);
  if (turn.refused()) return;
  // buffer.4: from now on calls see the new value, although it is pending.
  State& next = turn.Must();
  const ValueName value = Origin(turn.id());
  next.values[value] = {Rule::kWrite};
  next.buffers.at(name).value = value;
  next.work[turn.id()] = {.kind = Work::Kind::kWrite,
                          .overwritten = {buffer.value},
                          .outputs = {value},
                          .written = Shared(call.value)};
  Await(next, turn.id(), value, Rule::kWrite);
}

void Admit(Turn& turn, const call::Read& call) {
  AwaitBuffer(turn, call.buffer, Rule::kRead);  // buffer.3
}

void Admit(Turn& turn, const call::RetainBuffer& call) {
  if (const BufferName buffer = ResolveBuffer(turn, call.buffer)) {
    GiveBuffer(turn.Must(), turn.id(), Rule::kReferences, buffer);  // buffer.5
  }
}

void Admit(Turn& turn, const call::ReleaseBuffer& call) {
  if (!ResolveBuffer(turn, call.buffer)) return;
  State& next = turn.Must();
  next.buffer_handles.erase(call.buffer);  // buffer.5: the buffer goes with its last reference.
  next.Succeed(turn.id(), Rule::kReferences);
}

void Admit(Turn& turn, const call::Donate& call) {
  const BufferName buffer = ResolveBuffer(turn, call.buffer);
  if (!buffer) return;
  RequireSoleReference(turn, buffer);
  if (turn.refused()) return;
  State& next = turn.Must();
  next.buffer_handles.erase(call.buffer);  // buffer.6: the value moves as it is, pending or not.
  GiveBuffer(next, turn.id(), Rule::kSoleReference, buffer);
}

void Admit(Turn& turn, const call::CopyStart& call) {
  const BufferName name = ResolveBuffer(turn, call.source);
  if (!name) return;
  const Buffer& source = turn.state().buffers.at(name);
  State& next = turn.Must();
  const BufferName copy = Origin(turn.id());
  AddBuffer(next, copy, source.type, {Rule::kSourceLives});  // buffer.8: pending.
  // buffer.7: the work reads the value that the source has now.
  next.work[turn.id()] = {.kind = Work::Kind::kCopy, .inputs = {source.value}, .outputs = {copy}};
  GiveBuffer(next, turn.id(), Rule::kCopyDone, copy);
}

void Admit(Turn& turn, const call::CopyDone& call) {
  AwaitBuffer(turn, call.buffer, Rule::kCopyDone);  // buffer.8
}

void LandCopy(Turn& turn, const Work& copy) {
  const Value& source = turn.state().values.at(copy.inputs[0]);
  if (source.pending()) return;
  State& next = turn.Must(StepKind::kLand);
  // buffer.7, buffer.8: the source's data, or its poison.
  Define(next, copy.outputs[0], {Rule::kSourceLives, source.data, source.poison});
  next.work.erase(turn.id());
}

// buffer.6: a backend that writes in place waits for earlier work. One that takes fresh memory
// need not.
void LandWrite(Turn& turn, const Work& write, bool held_up) {
  State& next = turn.Add(StepKind::kLand, /*obligatory=*/!held_up);
  Define(next, write.outputs[0], {Rule::kWrite, write.written});
  next.work.erase(turn.id());
}

}  // namespace lockstep::reference
