#include "lockstep/optimized/executable.h"

#include <algorithm>

#include "lockstep/optimized/runtime/launched_run.h"
#include "lockstep/optimized/runtime/set_locker.h"
#include "lockstep/spec/check.h"
#include "lockstep/spec/limits.h"
#include "lockstep/spec/rules.h"

namespace lockstep::optimized {
namespace {

using internal::Context;
using internal::Coroutine;
using internal::Insider;
using internal::Use;
using internal::Venue;

absl::Status NoProgram() { return RuleError(Rule::kArguments, "there is no such executable"); }
absl::Status Cancelled() {
  return RuleError(Rule::kRefusalChangesNothing, "cancelled before launch");
}

// An execute up to its launch. Nothing that can fail comes after the first change (execute.7).
class Launcher {
 public:
  Launcher(Context& context, std::shared_ptr<const CompiledProgram> program)
      : context_(context),
        program_(std::move(program)),
        input_count_(program_->input_types.size()),
        output_count_(program_->output_types.size()),
        lists_(room_, sizeof room_, context.memory),
        inputs_(&lists_),
        guards_(&lists_),
        updated_(program_->Devices() * output_count_, nullptr, &lists_) {}

  std::span<VariableGuard> guards() { return guards_; }

  // Checks what needs no lock, and takes its own references.
  absl::Status Admit(std::span<const Argument> arguments, const RunOptions& options) {
    if (options.send_capacity < 0 || options.send_capacity > kMaxChannelCapacity) {
      return RuleError(Rule::kNewChannel, "a capacity of ", options.send_capacity,
                       " is out of range");
    }
    if (arguments.size() != program_->Devices() * input_count_) {
      return RuleError(Rule::kArguments, "the program takes ", input_count_,
                       " arguments on each of ", program_->Devices(), " devices, but ",
                       arguments.size(), " were given");
    }
    inputs_.resize(arguments.size());
    const int64_t variables = std::ranges::count_if(arguments, Insider::VariableOf);
    guards_.reserve(variables);
    for (size_t i = 0; i < arguments.size(); ++i) {
      LOCKSTEP_RETURN_IF_ERROR(Insider::VariableOf(arguments[i]) != nullptr
                                   ? AdmitVariable(i, arguments[i])
                                   : AdmitBuffer(i, arguments[i], /*may_wait=*/variables > 0));
    }
    return CheckDonatedOnce(arguments);
  }

  // With the variables locked.
  absl::StatusOr<Execution> Launch(ExecuteOptions options) {
    for (const VariableGuard& guard : guards_) {
      const size_t i = guard.index();
      if (!*inputs_[i].value) return RuleError(Rule::kArguments, Describe(i), " has no value yet");
      LOCKSTEP_RETURN_IF_ERROR(CheckType(i));
    }
    internal::LaunchedRun run = {program_, std::move(options), Uses(context_.memory),
                                 std::pmr::vector<bool>(inputs_.size(), false, context_.memory),
                                 Uses(context_.memory)};
    std::pmr::vector<const Buffer*> donors(updated_.size(), nullptr, &lists_);
    LOCKSTEP_RETURN_IF_ERROR(ChooseDonors(donors, run.donated));

    Outputs outputs(updated_.size(), context_.memory);
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (donors[i] != nullptr) continue;
      LOCKSTEP_ASSIGN_OR_RETURN(outputs[i], internal::NewPending(context_, OutputType(i)));
    }
    LOCKSTEP_ASSIGN_OR_RETURN(Buffer finished, internal::NewPending(context_, ArrayType()));

    for (size_t i = 0; i < outputs.size(); ++i) {
      if (donors[i] != nullptr) outputs[i] = internal::NewSuccessor(*donors[i], OutputType(i));
    }
    run.outputs = Uses(outputs.begin(), outputs.end(), context_.memory);
    run.finished = Use(finished);
    run.inputs.reserve(inputs_.size());
    for (Input& input : inputs_) {
      run.inputs.emplace_back(*input.value);
      if (input.is_given_up || input.value == &input.reference) *input.value = Buffer();
    }
    // execute.4: the variables are all locked, so their new values appear together.
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (updated_[i] != nullptr) *updated_[i] = std::move(outputs[i]);
    }
    std::erase_if(outputs, [](const Buffer& output) { return !output; });
    run_.emplace(std::move(run));
    return Execution{std::move(outputs), std::move(finished)};
  }

  void LetGo() {
    guards_.clear();
    inputs_.clear();
  }

  // After letting go, so that no variable is locked while this thread runs devices.
  void Start(bool caller_waits) { internal::StartRun(context_, *std::move(run_), caller_waits); }

 private:
  using Uses = std::pmr::vector<Use>;

  struct Input {
    Buffer* value = nullptr;  // `reference`, the caller's own Buffer, or a variable's value.
    Buffer reference;
    bool is_given_up = false;  // Donated, or an updated variable.
  };

  std::string Describe(size_t i) const {
    return absl::StrCat("argument ", i % input_count_, " of device ", i / input_count_);
  }
  const ArrayType& OutputType(size_t i) const { return program_->output_types[i % output_count_]; }

  absl::Status CheckType(size_t i) const {
    const ArrayType& expected = program_->input_types[i % input_count_];
    const ArrayType& given = inputs_[i].value->type();
    if (given == expected) return absl::OkStatus();
    return RuleError(Rule::kArguments, Describe(i), " is ", ToString(given), " instead of ",
                     ToString(expected));
  }

  // The caller's Buffer need outlive only the call, so a launch that may wait takes a reference.
  absl::Status AdmitBuffer(size_t i, const Argument& argument, bool may_wait) {
    Input& input = inputs_[i];
    input.is_given_up = Insider::Donated(argument) != nullptr;
    input.value = const_cast<Buffer*>(Insider::BufferOf(argument));  // Changed only if given up.
    if (may_wait && !input.is_given_up) {
      input.reference = input.value->Retain();
      input.value = &input.reference;
    }
    return *input.value ? CheckType(i) : internal::StaleBuffer();
  }

  absl::Status AdmitVariable(size_t i, const Argument& argument) {
    const Variable& variable = *Insider::VariableOf(argument);
    const int update = Insider::Update(argument);
    if (!variable) return RuleError(Rule::kVariableLifetime, Describe(i), " has been released");
    inputs_[i].value = &Insider::StateOf(variable)->value;
    inputs_[i].is_given_up = update >= 0;
    guards_.emplace_back(i, "", variable.Retain(), /*read_only=*/update < 0);
    if (update < 0) return absl::OkStatus();
    if (update >= output_count_) {
      return RuleError(Rule::kUpdateMap, Describe(i), " asks for result ", update, " of ",
                       output_count_);
    }
    if (std::exchange(updated_[i / input_count_ * output_count_ + update], inputs_[i].value)) {
      return RuleError(Rule::kUpdateMap, "result ", update, " updates two variables");
    }
    return absl::OkStatus();
  }

  absl::Status CheckDonatedOnce(std::span<const Argument> arguments) {
    if (std::ranges::none_of(arguments, Insider::Donated)) return absl::OkStatus();
    std::pmr::vector<const Buffer*> handles(&lists_);
    handles.reserve(arguments.size());
    for (const Argument& argument : arguments) handles.push_back(Insider::BufferOf(argument));
    std::ranges::sort(handles);
    for (size_t i = 0; i < arguments.size(); ++i) {
      const Buffer* donated = Insider::Donated(arguments[i]);
      if (donated != nullptr && std::ranges::equal_range(handles, donated).size() > 1) {
        return RuleError(Rule::kDonatedTwice, Describe(i), " is donated and passed again");
      }
    }
    return absl::OkStatus();
  }

  // Which input's memory each output takes over (execute.5).
  absl::Status ChooseDonors(std::span<const Buffer*> donors,
                            std::pmr::vector<bool>& donated) const {
    for (int device = 0; device < program_->Devices(); ++device) {
      for (const CompiledProgram::Alias& alias : program_->aliases) {
        const size_t i = device * input_count_ + alias.input;
        const Input& input = inputs_[i];
        if (input.is_given_up && Insider::StorageOf(*input.value)->holds.IsSoleReference()) {
          donors[device * output_count_ + alias.output] = input.value;
          donated[i] = true;
        } else if (alias.must_alias) {
          return RuleError(Rule::kDonation, Describe(i), " must alias a result, but ",
                           input.is_given_up ? "something else refers to it" : "is not donated");
        }
      }
    }
    return absl::OkStatus();
  }

  Context& context_;
  std::shared_ptr<const CompiledProgram> program_;
  size_t input_count_;  // Of one device.
  size_t output_count_;
  alignas(std::max_align_t) std::byte room_[2048];
  std::pmr::monotonic_buffer_resource lists_;
  std::pmr::vector<Input> inputs_;
  std::pmr::vector<VariableGuard> guards_;  // Each has its input's number as its index.
  std::pmr::vector<Buffer*> updated_;  // For each output, the variable's value that it becomes.
  std::optional<internal::LaunchedRun> run_;
};

Coroutine LaunchCall(Venue venue, std::shared_ptr<const CompiledProgram> program,
                     std::span<const Argument> arguments, ExecuteOptions options, bool caller_waits,
                     Callback<absl::StatusOr<Execution>> done) {
  Launcher launcher(venue.context, std::move(program));
  absl::Status status = launcher.Admit(arguments, options.run);
  if (status.ok() && !launcher.guards().empty()) {
    internal::SetLocker locker(venue.context, launcher.guards(), options.stop);
    status = locker.refusal();
    while (status.ok() && !locker.TakeWhatIsFree()) co_await locker.Change();
  }
  if (status.ok() && options.stop.stop_requested()) status = Cancelled();
  absl::StatusOr<Execution> result =
      status.ok() ? launcher.Launch(std::move(options)) : absl::StatusOr<Execution>(status);
  launcher.LetGo();
  if (result.ok()) launcher.Start(caller_waits);
  co_await internal::LeaveCaller();
  done(std::move(result));
}

absl::StatusOr<Execution> LaunchAndBlock(Context* context,
                                         const std::shared_ptr<const CompiledProgram>& program,
                                         std::span<const Argument> arguments,
                                         ExecuteOptions& options, bool caller_waits) {
  if (!program) return NoProgram();
  return internal::Block<absl::StatusOr<Execution>>(*context, [&](Venue venue, auto done) {
    LaunchCall(venue, program, arguments, std::move(options), caller_waits, done);
  });
}

}  // namespace

Argument Argument::Of(const Buffer& buffer) {
  Argument argument;
  argument.buffer_ = &buffer;
  return argument;
}

Argument Argument::Donating(Buffer& buffer) {
  Argument argument = Of(buffer);
  argument.donated_ = &buffer;
  return argument;
}

Argument Argument::Of(const Variable& variable, int update) {
  Argument argument;
  argument.variable_ = &variable;
  argument.update_ = update;
  return argument;
}

int Executable::devices() const { return program_->Devices(); }
std::span<const ArrayType> Executable::input_types() const { return program_->input_types; }
std::span<const ArrayType> Executable::output_types() const { return program_->output_types; }

absl::StatusOr<Outputs> Executable::Execute(std::span<const Argument> arguments,
                                            ExecuteOptions options) const {
  LOCKSTEP_ASSIGN_OR_RETURN(Execution execution, LaunchAndBlock(context_, program_, arguments,
                                                                options, /*caller_waits=*/true));
  LOCKSTEP_RETURN_IF_ERROR(execution.finished.Await());
  return std::move(execution.outputs);
}

absl::StatusOr<Execution> Executable::Launch(std::span<const Argument> arguments,
                                             ExecuteOptions options) const {
  return LaunchAndBlock(context_, program_, arguments, options, /*caller_waits=*/false);
}

void Executable::LaunchAsync(std::span<const Argument> arguments,
                             Callback<absl::StatusOr<Execution>> done,
                             ExecuteOptions options) const {
  if (!program_) return done(NoProgram());
  LaunchCall(internal::OnWorkers(*context_), program_, arguments, std::move(options),
             /*caller_waits=*/false, std::move(done));
}

}  // namespace lockstep::optimized
