// Runnable tasks, for any number of posters and workers, roughly first in, first out. It has no
// bound and allocates nothing. Post and Take are lock-free.
#pragma once

#include "lockstep/optimized/core/waiter_stack.h"
#include "lockstep/optimized/core/wakeups.h"

namespace lockstep::optimized {

// Tasks are posted to one inbox. A worker takes a whole list, keeps its first task and shelves the
// rest, where it or any other worker finds them next. `Task` has `next`, as for WaiterStack.
template <typename Memory, typename Task, int shelves = 4>
class WorkQueue {
 public:
  void Post(Task* task) {
    inbox_.Push(task);
    sleepers_.NotifyOne();
  }

  // Null if nothing was found. `worker` only spreads workers over the shelves.
  Task* Take(int worker) {
    Task* list = nullptr;
    // Shelved tasks are the older ones.
    for (int i = 0; i < shelves && list == nullptr; ++i) {
      auto& shelf = shelves_[(worker + i) % shelves].list;
      if (shelf.Load(Relaxed{"queue.shelf.peek"}) == 0) continue;
      // Pairs with queue.shelve.
      list = FromWord<Task>(shelf.Exchange(0, Acquire{"queue.unshelve"}));
    }
    if (list == nullptr && !inbox_.LooksEmpty()) list = inbox_.TakeAll();
    if (list != nullptr) Shelve(list->next.Get(), worker);
    return list;
  }

  // Waits until there may be a task or `stop` may hold. Whoever makes it hold calls WakeAll.
  template <typename Condition>
  void Idle(const Condition& stop) {
    sleepers_.SleepUnless([&] { return !LooksEmpty() || stop(); });
  }
  void WakeAll() { sleepers_.NotifyAll(); }

 private:
  struct alignas(kCacheLine) Shelf {
    typename Memory::template Atomic<uint64_t> list;
  };

  bool LooksEmpty() const {
    for (const Shelf& shelf : shelves_) {
      if (shelf.list.Load(Relaxed{"queue.idle.peek"}) != 0) return false;
    }
    return inbox_.LooksEmpty();
  }

  void Shelve(Task* list, int worker) {
    if (list == nullptr) return;
    for (int i = 0; i < shelves && list != nullptr; ++i) {
      uint64_t vacant = 0;
      auto& shelf = shelves_[(worker + i) % shelves].list;
      // Pairs with queue.unshelve.
      if (shelf.CompareExchange(vacant, ToWord(list), Release{"queue.shelve"})) list = nullptr;
    }
    while (list != nullptr) {
      Task* next = list->next.Get();
      inbox_.Push(list);
      list = next;
    }
    // Another worker may have gone to sleep while the list was in our hands.
    sleepers_.NotifyOne();
  }

  alignas(kCacheLine) WaiterStack<Memory, Task> inbox_;
  Shelf shelves_[shelves];
  alignas(kCacheLine) Sleepers<Memory> sleepers_;
};

}  // namespace lockstep::optimized
