// Turns calls into uses of the public library. It decides as little as it can: a stale handle
// becomes an empty object, which the library then refuses.
#include "lockstep/optimized/adapter/adapter.h"

#include <algorithm>
#include <list>
#include <thread>
#include <variant>

#include "lockstep/optimized/adapter/objects.h"
#include "lockstep/optimized/adapter/reports.h"
#include "lockstep/optimized/adapter/run_on_literals.h"
#include "lockstep/optimized/adapter/stop_sources.h"
#include "lockstep/optimized/runtime/compile.h"
#include "lockstep/optimized/runtime/thread_pool.h"
#include "lockstep/spec/check.h"

namespace lockstep::optimized {
namespace {

using internal::ChannelObject;
using internal::LockObject;
using internal::ObjectSlot;
using internal::Pinned;

Outcome Ending(const absl::Status& status) { return {status.code(), CitedRule(status)}; }

// The end of a call that does not wait.
Outcome TryEnding(const absl::StatusOr<bool>& done, Rule rule) {
  return Ending(done.value_or(true) ? done.status() : RuleError(rule, "it would have to wait"));
}

// A batch of one is a try, so every other try goes that way and is held to the same rules.
absl::StatusOr<bool> TrySend(CallId id, Sender& sender, uint64_t message) {
  if (id % 2 == 0) return sender.TrySend(message);
  LOCKSTEP_ASSIGN_OR_RETURN(const size_t sent, sender.TrySendMany({&message, 1}));
  return sent == 1;
}

absl::StatusOr<std::optional<uint64_t>> TryReceive(CallId id, Receiver& receiver) {
  if (id % 2 == 0) return receiver.TryReceive();
  uint64_t message = 0;
  LOCKSTEP_ASSIGN_OR_RETURN(const size_t received, receiver.TryReceiveMany({&message, 1}));
  return received == 1 ? std::optional(message) : std::nullopt;
}

class Adapter final : public Backend {
 public:
  Adapter(std::unique_ptr<internal::Context> context, internal::Callers* callers,
          PlanInspector inspect)
      : context_(*context),
        runtime_(internal::Insider::NewRuntime(std::move(context))),
        callers_(callers),
        inspect_(inspect) {}

  ~Adapter() override {
    while (unfinished_.any()) {
      EndAllWaits();
      if (!runtime_.Progress()) std::this_thread::yield();
    }
    objects_.ForEach([](ObjectSlot& slot) { slot.Vacate(); });
  }

  void Begin(CallId id, const Call& call, Completion complete) override {
    // Reported only once this function has let go of the call's handles as well.
    const auto report = std::make_shared<internal::Report>(unfinished_, std::move(complete));
    std::visit(
        [&](const auto& c) {
          if constexpr (requires { Do(c); }) {
            report->outcome = Do(c);
          } else {
            Start(id, c, [report](Outcome outcome) {
              LOCKSTEP_CHECK(!report->outcome);  // call.1
              report->outcome = std::move(outcome);
            });
          }
        },
        call);
  }

  bool Progress() override { return runtime_.Progress(); }

  absl::StatusOr<RunResult> Run(const hlo::Module& module, const DeviceValues& inputs,
                                const RunOptions& options) override {
    LOCKSTEP_ASSIGN_OR_RETURN(const Executable executable,
                              internal::CompileFor(context_, module, inspect_));
    LOCKSTEP_RETURN_IF_ERROR(CheckRun(module, inputs, options));
    return internal::RunOnLiterals(runtime_, executable, inputs, options);
  }

 private:
  template <typename T>
  Pinned<T> Find(Handle handle) {
    return Pinned<T>(objects_, handle);
  }

  template <typename T>
  Outcome Giving(absl::StatusOr<T> object) {
    if (!object.ok()) return Ending(object.status());
    return {.handles = {Issue(objects_, *std::move(object))}};
  }

  template <typename Buffers>
  Outcome GivingEach(Buffers& buffers) {
    Outcome outcome;
    for (Buffer& buffer : buffers) {
      if (buffer) outcome.handles.push_back(Issue(objects_, std::move(buffer)));
    }
    return outcome;
  }

  static Outcome Stale(Rule rule) { return Ending(RuleError(rule, "the handle is stale")); }

  template <typename T>
  Outcome Retire(Handle handle, Rule if_stale) {
    Pinned<T> object = Find<T>(handle);
    if (!object.found()) return Stale(if_stale);
    object.Retire();
    return {};
  }

  template <typename T>
  Outcome Retain(Handle handle, Rule if_stale) {
    Pinned<T> object = Find<T>(handle);
    return object.found() ? Giving<T>(object->Retain()) : Stale(if_stale);
  }

  // Makes a call in one of its two forms, and gives its result to `done`.
  template <typename Blocking, typename Asynchronous, typename Done>
  void Make(Blocking blocking, const Asynchronous& asynchronous, Done done) {
    if (callers_ == nullptr) return asynchronous(std::move(done));
    callers_->Start([blocking, done = std::move(done)]() mutable { done(blocking()); });
  }

  void EndAllWaits() {
    objects_.ForEach([&](ObjectSlot& slot) {
      if (const auto* object = std::get_if<ChannelObject>(&slot.object)) {
        runtime_.ReleaseChannel(object->channel.handle()).IgnoreError();
      } else if (const auto* permuter = std::get_if<Permuter>(&slot.object)) {
        permuter->Abort(absl::CancelledError()).IgnoreError();
      }
    });
    stops_.StopAll();
  }

  Outcome Do(const call::Cancel& c) {
    stops_.Stop(c.call);
    return {};
  }

  // Channels.

  Outcome Do(const call::NewChannel& c) {
    absl::StatusOr<Channel> channel = runtime_.NewChannel(c.type, c.capacity);
    if (!channel.ok()) return Ending(channel.status());
    ChannelObject object = {*std::move(channel)};
    if (c.type == ChannelType::kHostToDevice) object.sender = *object.channel.TakeHostSender();
    if (c.type == ChannelType::kDeviceToHost) object.receiver = *object.channel.TakeHostReceiver();
    return Giving<ChannelObject>(std::move(object));
  }

  template <typename End>
  static Outcome Keep(absl::StatusOr<End> end, End& place) {
    if (!end.ok()) return Ending(end.status());
    place = *std::move(end);
    return {};
  }

  Outcome Do(const call::RegisterSend& c) {
    Pinned object = Find<ChannelObject>(c.channel);
    return Keep(runtime_.RegisterSend(object->channel.handle()), object->sender);
  }

  Outcome Do(const call::RegisterRecv& c) {
    Pinned object = Find<ChannelObject>(c.channel);
    return Keep(runtime_.RegisterRecv(object->channel.handle()), object->receiver);
  }

  void Start(CallId id, const call::Send& c, Completion complete) {
    Pinned object = Find<ChannelObject>(c.channel);
    if (!object.found()) return complete(Stale(Rule::kStaleChannel));
    if (!c.wait) {
      return complete(TryEnding(TrySend(id, object->sender, c.message), Rule::kCapacity));
    }
    Make([&] { return object->sender.Send(c.message, stops_.Watch(id)); },
         [&](auto done) { object->sender.SendAsync(c.message, std::move(done), stops_.Watch(id)); },
         [this, id, complete = std::move(complete)](const absl::Status& status) mutable {
           stops_.Unwatch(id);
           complete(Ending(status));
         });
  }

  void Start(CallId id, const call::Recv& c, Completion complete) {
    Pinned object = Find<ChannelObject>(c.channel);
    if (!object.found()) return complete(Stale(Rule::kStaleChannel));
    if (!c.wait) {
      const absl::StatusOr<std::optional<uint64_t>> message = TryReceive(id, object->receiver);
      if (!message.ok()) return complete(Ending(message.status()));
      return complete(*message ? Outcome{.message = *message} : TryEnding(false, Rule::kCapacity));
    }
    Make([&] { return object->receiver.Receive(stops_.Watch(id)); },
         [&](auto done) { object->receiver.ReceiveAsync(std::move(done), stops_.Watch(id)); },
         [this, id, complete = std::move(complete)](const absl::StatusOr<uint64_t>& got) mutable {
           stops_.Unwatch(id);
           complete(got.ok() ? Outcome{.message = *got} : Ending(got.status()));
         });
  }

  Outcome Do(const call::AbortChannel& c) {
    return Ending(runtime_.AbortChannel(Find<ChannelObject>(c.channel)->channel.handle(),
                                        {c.code, "channel.9: the channel was aborted"}));
  }

  Outcome Do(const call::ReleaseChannel& c) {
    Pinned object = Find<ChannelObject>(c.channel);
    const absl::Status status = runtime_.ReleaseChannel(object->channel.handle());
    if (status.ok()) object.Retire();
    return Ending(status);
  }

  // Buffers.

  Outcome Do(const call::Allocate& c) { return Giving(runtime_.Allocate(c.type)); }
  Outcome Do(const call::RetainBuffer& c) { return Retain<Buffer>(c.buffer, Rule::kStaleBuffer); }
  Outcome Do(const call::ReleaseBuffer& c) { return Retire<Buffer>(c.buffer, Rule::kStaleBuffer); }
  Outcome Do(const call::CopyStart& c) { return Giving(Find<Buffer>(c.source)->CopyStart()); }

  Outcome Do(const call::Donate& c) {
    Pinned buffer = Find<Buffer>(c.buffer);
    absl::StatusOr<Buffer> donated = buffer->Donate();
    if (donated.ok()) buffer.Retire();
    return Giving(std::move(donated));
  }

  static Callback<absl::Status> Reporting(Completion complete) {
    return [complete = std::move(complete)](const absl::Status& status) mutable {
      complete(Ending(status));
    };
  }

  void Start(CallId, const call::Write& c, Completion complete) {
    Pinned buffer = Find<Buffer>(c.buffer);
    Make([&] { return buffer->Write(Literal(c.value)); },  // It is read after the wait.
         [&](auto done) { buffer->WriteAsync(c.value, std::move(done)); },
         Reporting(std::move(complete)));
  }

  void Start(CallId, const call::CopyDone& c, Completion complete) {
    Pinned buffer = Find<Buffer>(c.buffer);
    Make([&] { return buffer->Await(); }, [&](auto done) { buffer->OnReady(std::move(done)); },
         Reporting(std::move(complete)));
  }

  void Start(CallId, const call::Read& c, Completion complete) {
    Pinned buffer = Find<Buffer>(c.buffer);
    Make([&] { return buffer->Read(); }, [&](auto done) { buffer->ReadAsync(std::move(done)); },
         [complete = std::move(complete)](absl::StatusOr<Literal> value) mutable {
           complete(value.ok() ? Outcome{.value = *std::move(value)} : Ending(value.status()));
         });
  }

  // Variables.

  Outcome Do(const call::NewVariable& c) {
    Pinned value = Find<Buffer>(c.value);
    if (c.value && !value.found()) return Stale(Rule::kStaleBuffer);
    return Giving<Variable>(runtime_.NewVariable(value->Retain()));
  }

  Outcome Do(const call::RetainVariable& c) {
    return Retain<Variable>(c.variable, Rule::kVariableLifetime);
  }
  Outcome Do(const call::ReleaseVariable& c) {
    return Retire<Variable>(c.variable, Rule::kVariableLifetime);
  }
  Outcome Do(const call::Unlock& c) { return Retire<LockObject>(c.lock, Rule::kVariableLifetime); }

  void Start(CallId id, const call::Lock& c, Completion complete) {
    LockObject lock;
    for (const call::LockEntry& entry : c.entries) {
      Variable variable = Find<Variable>(entry.variable)->Retain();
      if (entry.variable && !variable) return complete(Stale(Rule::kVariableLifetime));
      lock.guards.emplace_back(lock.guards.size(), "", std::move(variable), entry.read_only);
    }
    const std::span<VariableGuard> guards = lock.guards;  // Moving a vector leaves them in place.
    auto finish = [this, lock = std::move(lock),
                   complete = std::move(complete)](Outcome end) mutable {
      if (end.ok()) end = Giving<LockObject>(std::move(lock));
      lock = {};
      complete(std::move(end));
    };
    if (!c.wait) return finish(TryEnding(runtime_.TryLockVariables(guards), Rule::kTryLock));
    Make([&] { return runtime_.LockVariables(guards, stops_.Watch(id)); },
         [&](auto done) { runtime_.LockVariablesAsync(guards, std::move(done), stops_.Watch(id)); },
         [this, id, finish = std::move(finish)](const absl::Status& status) mutable {
           stops_.Unwatch(id);
           finish(Ending(status));
         });
  }

  Outcome Do(const call::Snapshot& c) {
    Pinned lock = Find<LockObject>(c.lock);
    if (!lock.found()) return Stale(Rule::kVariableLifetime);
    absl::StatusOr<std::vector<Buffer>> values = SnapshotVariables(lock->guards);
    return values.ok() ? GivingEach(*values) : Ending(values.status());
  }

  Outcome Do(const call::Assign& c) {
    Pinned lock = Find<LockObject>(c.lock);
    if (!lock.found()) return Stale(Rule::kVariableLifetime);
    VariableGuard none;
    VariableGuard& guard =
        c.entry >= 0 && c.entry < lock->guards.size() ? lock->guards[c.entry] : none;
    return Ending(guard.Assign(Find<Buffer>(c.value)->Retain()));
  }

  // Permutes.

  Outcome Do(const call::NewPermutation& c) {
    return Giving(runtime_.NewPermuter(c.devices, c.permutation));
  }
  Outcome Do(const call::NewPairs& c) { return Giving(runtime_.NewPermuter(c.ranks, c.pairs)); }
  Outcome Do(const call::ReleasePermute& c) {
    return Retire<Permuter>(c.permute, Rule::kPermuteCall);
  }

  Outcome Do(const call::AbortPermute& c) {
    return Ending(Find<Permuter>(c.permute)->Abort({c.code, "permute.7: the permute was aborted"}));
  }

  void Start(CallId, const call::Permute& c, Completion complete) {
    Pinned permuter = Find<Permuter>(c.permute);
    Pinned input = Find<Buffer>(c.input);
    Make([&] { return permuter->Run(c.rank, *input); },
         [&](auto done) { permuter->RunAsync(c.rank, *input, std::move(done)); },
         [this, complete = std::move(complete)](absl::StatusOr<Buffer> output) mutable {
           complete(Giving(std::move(output)));
         });
  }

  // Execution.

  Outcome Do(const call::Compile& c) { return Giving(runtime_.Compile(*c.module)); }
  Outcome Do(const call::ReleaseExecutable& c) {
    return Retire<Executable>(c.executable, Rule::kArguments);
  }

  void Start(CallId id, const call::Execute& c, Completion complete) {
    Pinned executable = Find<Executable>(c.executable);
    if (!executable.found()) return complete(Stale(Rule::kArguments));
    const auto fits = [&](const std::vector<call::Argument>& device) {
      return device.size() == executable->input_types().size();
    };
    if (c.arguments.size() != executable->devices() || !std::ranges::all_of(c.arguments, fits)) {
      return complete(Ending(RuleError(Rule::kArguments, "wrong number of arguments")));
    }
    std::list<Pinned<Buffer>> buffers;
    std::list<Pinned<Buffer>> donated;
    std::list<Pinned<Variable>> variables;
    std::vector<Argument> arguments;
    for (const std::vector<call::Argument>& device : c.arguments) {
      for (const auto& [kind, handle, update] : device) {
        using Kind = call::Argument::Kind;
        arguments.push_back(kind == Kind::kBuffer
                                ? Argument::Of(*buffers.emplace_back(objects_, handle))
                            : kind == Kind::kDonatedBuffer
                                ? Argument::Donating(*donated.emplace_back(objects_, handle))
                                : Argument::Of(*variables.emplace_back(objects_, handle), update));
      }
    }
    const std::stop_token stop = stops_.Watch(id);
    if (c.cancelled) stops_.Stop(id);
    Make([&] { return executable->Launch(arguments, {.stop = stop}); },
         [&](auto done) { executable->LaunchAsync(arguments, std::move(done), {.stop = stop}); },
         [this, id, synchronous = c.synchronous, donated = std::move(donated),
          complete = std::move(complete)](absl::StatusOr<Execution> execution) mutable {
           for (Pinned<Buffer>& buffer : donated) {
             if (execution.ok()) buffer.Retire();
           }
           donated.clear();
           Launched(id, synchronous, std::move(execution), std::move(complete));
         });
  }

  void Launched(CallId id, bool synchronous, absl::StatusOr<Execution> execution,
                Completion complete) {
    if (!execution.ok()) {
      stops_.Unwatch(id);
      return complete(Ending(execution.status()));
    }
    if (synchronous) {
      return execution->finished.OnReady(
          [this, id, outputs = std::move(execution->outputs),
           complete = std::move(complete)](const absl::Status& status) mutable {
            stops_.Unwatch(id);
            complete(status.ok() ? GivingEach(outputs) : Ending(status));
          });
    }
    unfinished_.Add();  // The run can be cancelled for as long as it lasts.
    execution->finished.OnReady([this, id](const absl::Status&) {
      stops_.Unwatch(id);
      unfinished_.Remove();
    });
    complete(GivingEach(execution->outputs));
  }

  // First, so that it outlives the objects.
  internal::Context& context_;
  Runtime runtime_;
  internal::Callers* callers_;
  PlanInspector inspect_;
  internal::ObjectTable objects_;
  internal::Unfinished unfinished_;
  internal::StopSources stops_;
};

}  // namespace

std::unique_ptr<Backend> internal::NewBackend(std::unique_ptr<Context> context, Callers* callers,
                                              PlanInspector inspect) {
  return std::make_unique<Adapter>(std::move(context), callers, inspect);
}

std::unique_ptr<Backend> NewBackend(const BackendOptions& options) {
  return internal::NewBackend(
      std::make_unique<internal::Context>(internal::NewThreadPool(options.workers)));
}

}  // namespace lockstep::optimized
