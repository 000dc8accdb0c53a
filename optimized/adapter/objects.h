// A Backend names objects by numbers, and the library by owning handles. This keeps the one under
// the other.
#pragma once

#include <variant>
#include <vector>

#include "lockstep/optimized/runtime/context.h"
#include "lockstep/spec/calls.h"
#include "lockstep/spec/check.h"

namespace lockstep::optimized::internal {

struct ChannelObject {
  Channel channel;
  Sender sender;
  Receiver receiver;
};

struct LockObject {
  std::vector<VariableGuard> guards;
};

struct ObjectSlot : HandleSlot<HostMemory> {
  std::variant<std::monostate, ChannelObject, Buffer, Variable, LockObject, Permuter, Executable>
      object;

  void Vacate() { object = std::monostate(); }
};

using ObjectTable = HandleTable<HostMemory, ObjectSlot>;

template <typename T>
Handle Issue(ObjectTable& table, T object) {
  ObjectSlot* slot = table.Reserve();
  LOCKSTEP_CHECK(slot != nullptr);
  slot->object = std::move(object);
  return {table.Publish(*slot)};
}

// The object behind a handle, kept in place for as long as this lives. For a stale handle it is
// an empty one.
template <typename T>
class Pinned {
 public:
  Pinned(ObjectTable& table, Handle handle) : table_(table), slot_(table.Pin(handle.id)) {
    if (slot_ != nullptr) object_ = std::get_if<T>(&slot_->object);
  }
  Pinned(const Pinned&) = delete;
  Pinned& operator=(const Pinned&) = delete;
  ~Pinned() {
    if (slot_ != nullptr) table_.Unpin(*slot_);
  }

  bool found() const { return object_ != nullptr; }
  T& operator*() { return found() ? *object_ : empty_; }
  T* operator->() { return &**this; }
  // Makes the handle stale, and destroys the object once no call is using it.
  void Retire() { table_.Unpin(*slot_); }

 private:
  ObjectTable& table_;
  ObjectSlot* slot_;
  T* object_ = nullptr;
  T empty_;
};

}  // namespace lockstep::optimized::internal
