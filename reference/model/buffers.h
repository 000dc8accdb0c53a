// Buffers: buffer.1 to buffer.8.
#pragma once

#include "lockstep/reference/model/basics.h"
#include "lockstep/reference/model/values.h"

namespace lockstep::reference {

struct Buffer {
  ArrayType type;
  ValueName value;

  bool operator==(const Buffer&) const = default;
};

void Admit(Turn& turn, const call::Allocate& call);
void Admit(Turn& turn, const call::Write& call);
void Admit(Turn& turn, const call::Read& call);
void Admit(Turn& turn, const call::RetainBuffer& call);
void Admit(Turn& turn, const call::ReleaseBuffer& call);
void Admit(Turn& turn, const call::Donate& call);
void Admit(Turn& turn, const call::CopyStart& call);
void Admit(Turn& turn, const call::CopyDone& call);

// The steps that end their work. `held_up` is as HeldUpWork says.
void LandCopy(Turn& turn, const Work& copy);
void LandWrite(Turn& turn, const Work& write, bool held_up);

// The buffer that a handle refers to. If there is none, refuses the call and gives an empty name.
BufferName ResolveBuffer(Turn& turn, Handle handle);
// Makes a buffer and its value, both under one name.
void AddBuffer(State& next, BufferName name, const ArrayType& type, const Value& value);
// Ends a call that gives one new handle, to `buffer`.
void GiveBuffer(State& next, CallId id, Rule rule, BufferName buffer);

// buffer.6: whether the buffer has several references, and whether a backend may think so because
// of a call other than `asker`.
bool IsShared(const State& state, BufferName buffer);
bool MaySeemShared(const State& state, BufferName buffer, CallId asker);

}  // namespace lockstep::reference
