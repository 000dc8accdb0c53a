#include "kernels/lowered.h"

#include <gtest/gtest.h>

#include <cstring>
#include <utility>

#include "kernels/thread_team.h"
#include "lockstep/fuzz/agreement/agreement.h"
#include "lockstep/optimized/kernels/run_kernel.h"
#include "lockstep/optimized/tape/tape.h"
#include "lockstep/reference/interpreter/interpreter.h"
#include "lockstep/spec/hlo/printer.h"
#include "support/modules.h"

namespace lockstep::optimized {
namespace {

constexpr std::byte kDirt{0xa5};

InstructionSet InstructionSetOf(int lanes) {
  const InstructionSet limit = lanes == kOnBaseline ? InstructionSet::kBaseline
                               : lanes == kOnAvx2   ? InstructionSet::kAvx2
                                                    : InstructionSet::kAvx512;
  return std::min(limit, BestInstructionSet());
}

hlo::Module WithEntry(hlo::Module module, hlo::Instruction root,
                      const std::vector<Shape>& operands) {
  hlo::Computation entry{.name = "isolated"};
  root.operands.clear();
  root.control_predecessors.clear();
  for (const Shape& shape : operands) {
    root.operands.push_back(entry.root);
    entry.instructions.push_back({.name = "operand." + std::to_string(entry.root),
                                  .opcode = hlo::Opcode::kParameter,
                                  .shape = shape,
                                  .index = entry.root});
    ++entry.root;
  }
  entry.instructions.push_back(std::move(root));
  module.computations.push_back(std::move(entry));
  const int last = static_cast<int>(module.computations.size()) - 1;
  return {.name = module.name, .computations = std::move(module.computations), .entry = last};
}

// Calls visit(position, offset) for each element, in row-major order.
template <typename Visit>
void ForEachElement(const Shape& shape, const Visit& visit) {
  const std::vector<Axis> axes = KernelBuilder::AxesOf(shape);
  const int64_t count = shape.IsToken() ? 0 : shape.array.ElementCount();
  for (int64_t position = 0; position < count; ++position) {
    int64_t offset = 0;
    for (int64_t rest = position, i = std::ssize(axes) - 1; i >= 0; rest /= axes[i--].extent) {
      offset += rest % axes[i].extent * axes[i].stride;
    }
    visit(position, offset);
  }
}

void Write(const Literal& literal, const Shape& shape, std::byte* to) {
  const int width = ByteWidth(shape.element_type());
  ForEachElement(shape, [&](int64_t position, int64_t offset) {
    std::memcpy(to + offset, &literal.bytes[position * width], width);
  });
}

Literal Read(const Shape& shape, const std::byte* from) {
  Literal literal = Literal::Zeros(shape.array);
  const int width = ByteWidth(shape.element_type());
  ForEachElement(shape, [&](int64_t position, int64_t offset) {
    std::memcpy(&literal.bytes[position * width], from + offset, width);
  });
  return literal;
}

}  // namespace

hlo::Module Isolate(hlo::Module module, int computation, int instruction) {
  const std::vector<hlo::Instruction>& all = module.computations[computation].instructions;
  hlo::Instruction root = all[instruction];
  std::vector<Shape> operands;
  operands.reserve(root.operands.size());
  for (int operand : root.operands) operands.push_back(all[operand].shape);
  module.computations.resize(root.callees.empty() ? 0 : root.callees[0] + 1);
  return WithEntry(std::move(module), std::move(root), operands);
}

hlo::Module FuseEntry(hlo::Module module) {
  std::vector<Shape> operands;
  for (int i : module.Entry().Parameters())
    operands.push_back(module.Entry().instructions[i].shape);
  hlo::Instruction root{.name = "whole",
                        .opcode = hlo::Opcode::kFusion,
                        .shape = module.Entry().Root().shape,
                        .callees = {module.entry}};
  return WithEntry(std::move(module), std::move(root), operands);
}

hlo::Module ParseEntry(std::string_view instructions, std::string_view computations) {
  return ParseOrDie("HloModule test\n" + std::string(computations) + "\nENTRY main {\n" +
                    std::string(instructions) + "\n}");
}

Lowered::Lowered(const hlo::Module& module, Overlap overlap)
    : region_bytes_(kFirstPlannedRegion + 1) {
  const hlo::Computation& entry = module.Entry();
  int64_t offset = 0;
  for (int operand : entry.Root().operands) {
    LayOut(entry.instructions[operand].shape, overlap, offset, operands_);
  }
  offset = overlap == Overlap::kShifted ? 8 : 0;
  LayOut(entry.Root().shape, overlap, offset, results_);
  const auto places = [](const std::vector<Leaf>& leaves) {
    std::vector<Place> all(leaves.size());
    std::ranges::transform(leaves, all.begin(), &Leaf::place);
    return all;
  };
  KernelBuilder builder(module);
  auto kernels = builder.Lower(entry, entry.Root(), places(operands_), places(results_));
  status_ = kernels.status();
  if (kernels.ok()) kernels_ = *std::move(kernels);
  data_ = std::move(builder).Finish();
}

// Without overlap each leaf has a region of its exact size, whose edges a sanitizer watches.
void Lowered::LayOut(const Shape& shape, Overlap overlap, int64_t& offset,
                     std::vector<Leaf>& leaves) {
  for (const Shape& element : shape.elements) LayOut(element, overlap, offset, leaves);
  if (shape.IsTuple()) return;
  if (overlap == Overlap::kNone) {
    region_bytes_.push_back(0);
    offset = 0;
  }
  leaves.push_back({{static_cast<uint32_t>(region_bytes_.size() - 1), offset}, shape});
  region_bytes_.back() = std::max(region_bytes_.back(), offset + shape.array.ByteSize());
  offset += DivideUp(shape.array.ByteSize(), 8) * 8;
}

std::vector<Literal> Lowered::Run(const std::vector<Literal>& inputs, int lanes,
                                  const std::vector<uint32_t>& identity) const {
  std::vector<std::vector<std::byte>> memory(region_bytes_.size());
  for (size_t i = 0; i < memory.size(); ++i) memory[i].assign(region_bytes_[i], kDirt);
  memory[kConstantRegion] = data_.constants;
  memory[kScratchRegion].assign(data_.scratch_bytes, kDirt);
  const auto identity_bytes = std::as_bytes(std::span(identity));
  memory[kIdentityRegion].assign(identity_bytes.begin(), identity_bytes.end());
  std::vector<std::byte*> regions(memory.size());
  for (size_t i = 0; i < memory.size(); ++i) regions[i] = memory[i].data();
  const auto address = [&](const Leaf& leaf) {
    return regions[leaf.place.region] + leaf.place.offset;
  };
  for (size_t i = 0; i < inputs.size(); ++i) {
    Write(inputs[i], operands_[i].shape, address(operands_[i]));
  }

  if (lanes <= kOnHost) {
    const Tape tape = Tape::Record(kernels_, data_, InstructionSetOf(lanes));
    for (size_t i = 0; i < kernels_.size(); ++i) {
      tape.Run(i, kernels_[i], data_.Tables(), regions.data());
    }
  } else {
    ThreadTeam::Run(lanes, [&](const ThreadTeam& team) {
      for (const Kernel& kernel : kernels_) {
        RunKernel(kernel, data_.Tables(), regions.data(), team);
        team.Barrier();
      }
    });
  }

  EXPECT_TRUE(memory[kConstantRegion] == data_.constants);
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (operands_[i].place.region == kFirstPlannedRegion) continue;  // Shared with the results.
    EXPECT_TRUE(Read(operands_[i].shape, address(operands_[i])) == inputs[i]) << "operand " << i;
  }
  std::vector<Literal> outputs;
  outputs.reserve(results_.size());
  for (const Leaf& leaf : results_) outputs.push_back(Read(leaf.shape, address(leaf)));
  return outputs;
}

void ExpectAgreesWithReference(const hlo::Module& module, const std::vector<Literal>& inputs,
                               int lanes) {
  const absl::StatusOr<RunResult> reference = reference::Interpret(module, {inputs}, {});
  ASSERT_TRUE(reference.ok()) << reference.status();
  const DeviceValues& expected = reference->outputs;
  for (Overlap overlap : {Overlap::kNone, Overlap::kAligned, Overlap::kShifted}) {
    const Lowered lowered(module, overlap);
    ASSERT_TRUE(lowered.status().ok()) << lowered.status();
    const DeviceValues actual = {lowered.Run(inputs, lanes)};
    const bool may_use_library =
        lanes <= kOnHost &&
        std::ranges::count(lowered.kernels(), KernelKind::kContract, &Kernel::kind) > 0;
    const std::optional<fuzz::Difference> difference =
        may_use_library ? fuzz::Compare(expected, actual, fuzz::ResultTolerances(module, expected))
                        : fuzz::Compare(expected, actual, fuzz::kExact);
    ASSERT_FALSE(difference) << ToString(*difference) << " with overlap "
                             << static_cast<int>(overlap) << " and " << lanes << " lanes, in\n"
                             << hlo::Print(module);
  }
}

}  // namespace lockstep::optimized
