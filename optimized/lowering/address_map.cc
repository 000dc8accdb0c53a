#include "lockstep/optimized/lowering/address_map.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "lockstep/optimized/compiler/forwarding.h"
#include "lockstep/spec/limits.h"

namespace lockstep::optimized {
namespace {

bool IsEmpty(const Shape& shape) { return shape.array.ByteSize() == 0; }

// The caller's buffers are row-major.
Shape AsBuffer(const Shape& shape) { return {.array = shape.array}; }

}  // namespace

AddressMap::AddressMap(const hlo::Module& module, const Plan& plan, const Placement& placement,
                       KernelBuilder& kernels, CompiledProgram& program)
    : module_(module),
      plan_(plan),
      placement_(placement),
      kernels_(kernels),
      program_(program),
      outputs_(Planned(module.entry, module.Entry().root)),
      output_is_in_place_(outputs_.size()),
      bases_(plan.allocations.size()) {
  for (int parameter : module.Entry().Parameters()) {
    std::ranges::copy(Planned(module.entry, parameter), std::back_inserter(inputs_));
  }
  BindBuffers();
}

std::vector<AddressMap::PlannedArray> AddressMap::Planned(int computation, int instruction) const {
  const Shape& shape = module_.computations[computation].instructions[instruction].shape;
  const std::span<const Slice> slices = placement_.Leaves(computation, instruction);
  std::vector<PlannedArray> arrays;
  arrays.reserve(slices.size());
  for (const Shape* leaf : LeafShapes(shape)) arrays.push_back({leaf, slices[arrays.size()]});
  return arrays;
}

bool AddressMap::Fills(const PlannedArray& array) const {
  return !IsEmpty(*array.shape) && !bases_[array.slice.allocation] &&
         plan_.allocations[array.slice.allocation].size == array.shape->array.ByteSize();
}

bool AddressMap::CanBeBuffer(const PlannedArray& array) const {
  return Fills(array) && SameElementOrder(*array.shape, AsBuffer(*array.shape));
}

// Nothing else is planned into its allocation, so no instruction writes there.
bool AddressMap::IsAlone(const PlannedArray& array) const {
  return plan_.allocations[array.slice.allocation].values.size() == 1;
}

void AddressMap::BindBuffers() {
  std::vector<bool> input_is_aliased(inputs_.size());
  std::vector<bool> output_is_aliased(outputs_.size());
  for (const CompiledProgram::Alias& alias : program_.aliases) {
    input_is_aliased[alias.input] = output_is_aliased[alias.output] = true;
    const PlannedArray& input = inputs_[alias.input];
    const PlannedArray& output = outputs_[alias.output];
    if (input.slice == output.slice && CanBeBuffer(input) && CanBeBuffer(output)) {
      bases_[input.slice.allocation] = Place{kFirstInputRegion + alias.input, 0};
      output_is_in_place_[alias.output] = true;
    }
  }
  std::vector<bool> holds_input(bases_.size());
  for (uint32_t i = 0; i < inputs_.size(); ++i) {
    if (IsEmpty(*inputs_[i].shape)) continue;
    holds_input[inputs_[i].slice.allocation] = true;
    if (!input_is_aliased[i] && CanBeBuffer(inputs_[i]) && IsAlone(inputs_[i])) {
      bases_[inputs_[i].slice.allocation] = Place{kFirstInputRegion + i, 0};
    }
  }
  for (uint32_t i = 0; i < outputs_.size(); ++i) {
    const PlannedArray& output = outputs_[i];
    if (!output_is_aliased[i] && CanBeBuffer(output) && !holds_input[output.slice.allocation]) {
      bases_[output.slice.allocation] = Place{program_.FirstOutputRegion() + i, 0};
      output_is_in_place_[i] = true;
    }
  }
}

Place AddressMap::PlaceOf(const PlannedArray& array) {
  if (IsEmpty(*array.shape)) return {kArenaRegion, 0};
  const auto [allocation, offset] = array.slice;
  std::optional<Place>& base = bases_[allocation];
  if (!base) {
    base = Place{kArenaRegion, program_.arena_bytes};
    const int64_t size = plan_.allocations[allocation].size;
    if (size > kMaxRunBytes - program_.arena_bytes) {
      status_.Update(absl::ResourceExhaustedError(
          absl::StrCat("the plan needs more than the limit of ", kMaxRunBytes, " bytes")));
      return *base;
    }
    program_.arena_bytes += AlignToRegion(size);
  }
  return {base->region, base->offset + (status_.ok() ? offset : 0)};
}

std::vector<PlacedArray> AddressMap::Leaves(int computation, int instruction,
                                            const ShapeIndex& index) {
  const Shape& whole = module_.computations[computation].instructions[instruction].shape;
  const std::vector<PlannedArray> planned = Planned(computation, instruction);
  std::vector<PlacedArray> arrays;
  for (const PlannedArray& array :
       std::span(planned).subspan(LeavesBefore(whole, index), LeafCount(*whole.Find(index)))) {
    arrays.push_back({array.shape, PlaceOf(array)});
  }
  return arrays;
}

View AddressMap::BufferView(uint32_t region, const Shape& shape) {
  return kernels_.AddView({region, 0}, AsBuffer(shape));
}

std::vector<Kernel> AddressMap::LoadInputs() {
  std::vector<Kernel> copies;
  for (uint32_t i = 0; i < inputs_.size(); ++i) {
    const Shape& shape = *inputs_[i].shape;
    const Place place = PlaceOf(inputs_[i]);
    if (IsEmpty(shape) || place.region == kFirstInputRegion + i) continue;
    copies.push_back(
        kernels_.Copy(kernels_.AddView(place, shape), BufferView(kFirstInputRegion + i, shape)));
  }
  return copies;
}

std::vector<Kernel> AddressMap::LoadConstant(int computation, int instruction) {
  const std::vector<Literal>& literals =
      module_.computations[computation].instructions[instruction].literals;
  std::vector<Kernel> copies;
  int leaf = 0;
  for (const PlannedArray& array : Planned(computation, instruction)) {
    const int number = leaf++;
    if (IsEmpty(*array.shape)) continue;
    const Place stored = kernels_.AddConstant(literals[number], *array.shape);
    if (Fills(array) && IsAlone(array)) {
      bases_[array.slice.allocation] = stored;
    } else {
      copies.push_back(kernels_.Copy(kernels_.AddView(PlaceOf(array), *array.shape),
                                     kernels_.AddView(stored, *array.shape)));
    }
  }
  return copies;
}

std::vector<Kernel> AddressMap::StoreOutputs() {
  std::vector<Kernel> copies;
  for (uint32_t i = 0; i < outputs_.size(); ++i) {
    const Shape& shape = *outputs_[i].shape;
    if (IsEmpty(shape) || output_is_in_place_[i]) continue;
    copies.push_back(kernels_.Copy(BufferView(program_.FirstOutputRegion() + i, shape),
                                   kernels_.AddView(PlaceOf(outputs_[i]), shape)));
  }
  return copies;
}

}  // namespace lockstep::optimized
