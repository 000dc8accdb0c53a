#include "lockstep/fuzz/programs/program.h"

#include "lockstep/fuzz/agreement/rounding.h"
#include "lockstep/fuzz/programs/facts.h"
#include "lockstep/spec/check.h"

namespace lockstep::fuzz::programs {
namespace {

HostCallbacks CallbacksOf(Host host) {
  if (host == Host::kMissing) return {};
  const absl::Status status =
      host == Host::kFailing ? absl::DataLossError("the host failed") : absl::OkStatus();
  return {.send = [=](int, int64_t, const Literal&) { return absl::Status(status); },
          .recv = [=](int device, int64_t channel_id, ArrayType type) -> absl::StatusOr<Literal> {
            LOCKSTEP_RETURN_IF_ERROR(status);
            if (host == Host::kMistaken) type.dimensions.push_back(1);
            // Saved cases depend on this formula.
            return Counting(type, int64_t{3} * device + (channel_id % 7 + 7), 7);
          }};
}

}  // namespace

RunOptions Run::Options() const {
  return {.seed = seed,
          .send_capacity = send_capacity,
          .max_loop_steps = max_loop_steps,
          .host = CallbacksOf(host)};
}

int InstructionCount(const hlo::Module& module) {
  size_t count = 0;
  for (const hlo::Computation& computation : module.computations) {
    count += computation.instructions.size();
  }
  return static_cast<int>(count);
}

Literal Counting(const ArrayType& type, int64_t skipped, int64_t period) {
  Literal literal = Literal::Zeros(type);
  if (literal.bytes.empty()) return literal;
  for (int64_t i = 0, count = type.ElementCount(); i < count; ++i) {
    const int64_t number = 1 + (skipped + i) % period;
    literal.SetBits(i, type.element_type == ElementType::kPred
                           ? number % 2
                           : BitsOf(type.element_type, static_cast<double>(number)));
  }
  return literal;
}

Literal TidyInput(const ArrayType& type, int lane, int input) {
  return Counting(type, lane * type.ElementCount() + int64_t{10} * input, 97);
}

std::vector<Exactness> DefaultExactness(const hlo::Module& module) {
  std::vector<Exactness> exactness;
  for (Rounding rounding : AnalyzeRounding(module).results) {
    exactness.push_back(rounding == Rounding::kNone ? Exactness::kBits : Exactness::kRounded);
  }
  return exactness;
}

}  // namespace lockstep::fuzz::programs
