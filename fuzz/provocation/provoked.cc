#include "lockstep/fuzz/provocation/provoked.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "lockstep/fuzz/choices.h"
#include "lockstep/fuzz/plans/own_plan.h"
#include "lockstep/fuzz/provocation/awkward_runs.h"
#include "lockstep/fuzz/provocation/blocking_callers.h"
#include "lockstep/fuzz/provocation/dirty_memory.h"
#include "lockstep/fuzz/provocation/logical_buffers.h"
#include "lockstep/fuzz/threadless.h"
#include "lockstep/optimized/adapter/adapter.h"
#include "lockstep/optimized/runtime/thread_pool.h"
#include "lockstep/spec/check.h"

namespace lockstep::fuzz {
namespace {

namespace internal = optimized::internal;
using internal::Task;

int Workers(uint64_t seed) {
  constexpr uint64_t kSpread = 0x9E3779B97F4A7C15;  // So that seeds in a row are mixed too.
  const uint64_t lot = seed * kSpread >> 60;
  return lot < 14 ? 0 : static_cast<int>(lot) - 12;
}

// Mostly nothing, so that every device's turn is the provoker's to give.
int64_t WorthPosting(uint64_t seed) {
  if (seed < kFirstThoroughSeed || seed % 5 != 0) return 0;
  return seed % 2 == 0 ? 100 : 20'000;
}

// A case is far shorter than the streaks after which channels and locks change their ways, and its
// arrays are small.
void Detune(uint64_t seed, internal::Tuning& tuning) {
  constexpr std::array<uint32_t, 7> kStreaks = {1, 1, 1, 2, 2, 3, 0};
  if (tuning.streak != 0) tuning.streak = kStreaks[seed % kStreaks.size()];
  tuning.carries_small_arrays = seed % 3 != 0;
}

// Decides only which task is next. Threads, sleeping and blocking calls are left to the pool that
// ships, which gets one ticket for each task.
class Provoker final : public internal::Scheduler, public internal::Transport {
 public:
  explicit Provoker(uint64_t seed)
      : has_workers_(Workers(seed) > 0),
        choices_(seed),
        order_(choices_.Pick({Order::kAny, Order::kAny, Order::kNewest, Order::kOldest})),
        held_device_(choices_.Flip() ? choices_.Pick({0, 0, 1, 1, 2, 3}) : kNobody),
        delays_transfers_(choices_.Flip()),
        worth_posting_(WorthPosting(seed)),
        owned_pool_(internal::NewThreadPool(Workers(seed))),
        pool_(*owned_pool_) {}

  void Post(Task& task) override {
    {
      const std::scoped_lock lock(mutex_);
      ready_.push_back({&task, picks_});
    }
    pool_.Post(*new Ticket(*this));
  }

  bool RunOne() override {
    const auto resume = [&] { return callers_.ResumeOne(); };
    return order_ == Order::kNewest ? pool_.RunOne() || resume() : resume() || pool_.RunOne();
  }
  void Wait(optimized::Signal<optimized::HostMemory>& signal) override {
    if (!BlockingCallers::Wait(signal)) pool_.Wait(signal);
  }

  int64_t NanosecondsWorthPosting() const override { return worth_posting_; }
  bool LetsCallersRun() const override { return worth_posting_ > 0; }

  void Carry(int device, absl::FunctionRef<void()> move) override {
    if (delays_transfers_ && has_workers_) Dawdle(device);
    if (delays_transfers_ && !has_workers_ && device != internal::kNoDevice) LetAnotherDeviceRun();
    move();
  }

  std::pmr::memory_resource& memory() { return memory_; }
  BlockingCallers& callers() { return callers_; }

 private:
  enum class Order { kAny, kNewest, kOldest };
  static constexpr int kNobody = -2;
  // How often a task may be passed over. Without a bound, a device in an endless loop would hold up
  // unrelated calls for ever.
  static constexpr int64_t kPatience = 100;

  struct Ready {
    Task* task;
    int64_t since;
  };

  struct Ticket : Task {
    explicit Ticket(Provoker& provoker) {
      scheduler = &provoker;
      run = [](Task& self) {
        auto& owner = static_cast<Provoker&>(*self.scheduler);
        delete &static_cast<Ticket&>(self);
        owner.RunNext();
      };
    }
  };

  void RunNext() {
    Task* task = TakeNext();
    if (task == nullptr) return;  // It ran during a transfer.
    if (has_workers_) Dawdle(task->device);
    task->run(*task);
  }

  Task* TakeNext() {
    const std::scoped_lock lock(mutex_);
    if (ready_.empty()) return nullptr;
    if (++picks_ - ready_.front().since > kPatience) return Take(0);
    const size_t count = ready_.size();
    const size_t first = order_ == Order::kAny ? choices_.Below(count) : 0;
    for (size_t i = 0; i < count; ++i) {
      const size_t place = order_ == Order::kNewest ? count - 1 - i : (first + i) % count;
      if (ready_[place].task->device != held_device_) return Take(place);
    }
    return Take(first);
  }

  Task* Take(size_t place) {
    Task* task = ready_[place].task;
    ready_.erase(ready_.begin() + static_cast<ptrdiff_t>(place));
    return task;
  }

  // What a second worker could do while this one is about to copy. Only a device is fit for it:
  // other tasks run callbacks, which may wait for the task beneath them.
  void LetAnotherDeviceRun() {
    std::unique_lock lock(mutex_);
    if (is_interrupted_ || ready_.empty() || choices_.Flip()) return;
    const size_t place = choices_.Below(ready_.size());
    if (ready_[place].task->device == internal::kNoDevice) return;
    Task* task = Take(place);
    is_interrupted_ = true;
    lock.unlock();
    task->run(*task);
    lock.lock();
    is_interrupted_ = false;
  }

  // The sleeps are few, so that they never add up to a deadline.
  void Dawdle(int device) {
    std::unique_lock lock(mutex_);
    if (delays_left_ == 0 || !choices_.OneIn(device == held_device_ ? 2 : 8)) return;
    --delays_left_;
    const std::chrono::microseconds delay(choices_.Between(1, 100));
    lock.unlock();
    std::this_thread::sleep_for(delay);
  }

  DirtyMemory memory_;
  BlockingCallers callers_;
  const bool has_workers_;
  std::mutex mutex_;
  SeededChoices choices_;
  const Order order_;
  const int held_device_;
  const bool delays_transfers_;
  const int64_t worth_posting_;
  std::vector<Ready> ready_;  // Oldest first.
  int64_t picks_ = 0;
  int delays_left_ = 32;
  bool is_interrupted_ = false;
  // Destroyed first, which runs the remaining tasks. They reach the pool through the reference.
  const std::unique_ptr<Scheduler> owned_pool_;
  Scheduler& pool_;
};

std::unique_ptr<Backend> NewAdapter(uint64_t seed) {
  std::unique_ptr<internal::Context> context = NewProvokedContext(seed);
  BlockingCallers* callers =
      seed < kFirstThoroughSeed ? nullptr : &static_cast<Provoker&>(context->scheduler).callers();
  // An unsafe plan need not show with these inputs, or in this order of tasks.
  return internal::NewBackend(std::move(context), callers, AuditOwnPlan);
}

class ProvokedBackend final : public ThreadlessBackend {
 public:
  explicit ProvokedBackend(uint64_t seed)
      : seed_(seed), owned_(NewAdapter(seed)), backend_(*owned_) {}

  bool threadless() const override { return IsThreadlessSeed(seed_); }
  void Begin(CallId id, const Call& call, Completion complete) override {
    backend_.Begin(id, call, std::move(complete));
  }
  bool Progress() override { return backend_.Progress(); }
  absl::StatusOr<RunResult> Run(const hlo::Module& module, const DeviceValues& inputs,
                                const RunOptions& options) override {
    LOCKSTEP_ASSIGN_OR_RETURN(RunResult result, backend_.Run(module, inputs, options));
    if (seed_ < kFirstThoroughSeed) return result;
    if (const std::optional<std::string> difference = CompareLogicalBuffers(module)) {
      return RuleError(Rule::kLogicalBuffers, *difference);
    }
    LOCKSTEP_RETURN_IF_ERROR(CheckAwkwardRuns(seed_, module, inputs, options));
    return result;
  }

 private:
  const uint64_t seed_;
  // The last completions may call in while it is being destroyed.
  const std::unique_ptr<Backend> owned_;
  Backend& backend_;
};

}  // namespace

bool IsThreadlessSeed(uint64_t seed) { return Workers(seed) == 0; }

uint64_t ThreadlessSeedFrom(uint64_t seed) {
  while (!IsThreadlessSeed(seed)) ++seed;
  return seed;
}

std::unique_ptr<internal::Context> NewProvokedContext(uint64_t seed) {
  if (seed == 0) {
    static auto* const calm_memory = new DirtyMemory;
    return std::make_unique<internal::Context>(internal::NewThreadPool(0), calm_memory);
  }
  auto owned = std::make_unique<Provoker>(seed);
  Provoker& provoker = *owned;
  const bool uses_own_cache = seed >= kFirstThoroughSeed && seed % 4 == 0;
  auto context = std::make_unique<internal::Context>(
      std::move(owned), uses_own_cache ? nullptr : &provoker.memory(), &provoker);
  Detune(seed, context->tuning);
  return context;
}

std::unique_ptr<Backend> NewProvokedBackend(uint64_t seed) {
  return std::make_unique<ProvokedBackend>(seed);
}

}  // namespace lockstep::fuzz
