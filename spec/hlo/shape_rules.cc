#include "lockstep/spec/hlo/shape_rules.h"

#include <algorithm>
#include <limits>

namespace lockstep::hlo {
namespace {

constexpr size_t kLongDescription = 160;

void AppendDescription(const Shape& shape, std::string& text) {
  if (!shape.IsTuple()) {
    text += ToString(shape.array);
    return;
  }
  text += '(';
  for (const Shape& element : shape.elements) {
    if (&element != shape.elements.data()) text += ", ";
    if (text.size() > kLongDescription) {
      text += "...";
      break;
    }
    AppendDescription(element, text);
  }
  text += ')';
}

}  // namespace

bool IsAnyInteger(ElementType type) {
  return IsSigned(type) || IsUnsigned(type) ||
         (type >= ElementType::kS1 && type <= ElementType::kU4);
}

bool IsAnyFloat(ElementType type) {
  return IsFloat(type) || (type > ElementType::kU4 && type < ElementType::kC64);
}

bool IsDense(const Shape& array) {
  if (BitWidth(array.element_type()) < 8 || !array.dynamic.empty()) return false;
  const std::optional<Layout>& layout = array.layout;
  return !layout ||
         (layout->tiles.empty() && layout->tail_padding == 1 &&
          (layout->element_bits == 0 || layout->element_bits == BitWidth(array.element_type())));
}

std::string Describe(const Shape& shape) {
  std::string text;
  AppendDescription(shape, text);
  return text;
}

bool Fits(const Operation& operation, ElementType a, ElementType b) {
  return a == b || (operation.precision == Precision::kMixed && IsAnyFloat(a) && IsAnyFloat(b));
}

bool Fits(const Operation& operation, const Shape& a, const Shape& b) {
  return Fits(operation, a.element_type(), b.element_type()) && a.dimensions() == b.dimensions() &&
         std::ranges::equal(a.elements, b.elements,
                            [&](const Shape& x, const Shape& y) { return Fits(operation, x, y); });
}

absl::Status RequireOperands(const Operation& operation, int count) {
  LOCKSTEP_REQUIRE(OperandCount(operation) == count, "it takes ", count,
                   count == 1 ? " operand" : " operands", ", not ", OperandCount(operation));
  return absl::OkStatus();
}

absl::Status RequireArrays(const Operation& operation, int count) {
  LOCKSTEP_RETURN_IF_ERROR(RequireOperands(operation, count));
  return RequireArrays(operation);
}

absl::Status RequireArrays(const Operation& operation) {
  LOCKSTEP_REQUIRE(OperandCount(operation) > 0, "it needs an operand");
  for (int i = 0; i < OperandCount(operation); ++i) {
    LOCKSTEP_REQUIRE(Operand(operation, i).IsArray(), "operand ", i, " must be an array, not ",
                     Describe(Operand(operation, i)));
  }
  return absl::OkStatus();
}

absl::Status RequireArrayResult(const Operation& operation) {
  LOCKSTEP_REQUIRE(operation.instruction.shape.IsArray(), "its result must be an array, not ",
                   Describe(operation.instruction.shape));
  return absl::OkStatus();
}

absl::Status RequireOneDimension(const Operation& operation, const Shape& array) {
  const std::vector<int64_t>& dimensions = operation.instruction.dimensions;
  LOCKSTEP_REQUIRE(
      dimensions.size() == 1 && dimensions[0] >= 0 && dimensions[0] < array.array.Rank(),
      "dimensions must name one dimension of ", Describe(array));
  return absl::OkStatus();
}

absl::Status RequireScalarCallee(const Operation& operation,
                                 const std::vector<ElementType>& parameters, const Shape& result) {
  const Signature& callee = operation.signatures[operation.instruction.callees[0]];
  LOCKSTEP_REQUIRE(callee.parameters.size() == parameters.size(), "to_apply must have ",
                   parameters.size(), " parameters, not ", callee.parameters.size());
  for (size_t i = 0; i < parameters.size(); ++i) {
    const Shape scalar = Shape::Array(parameters[i], {});
    LOCKSTEP_REQUIRE(Fits(operation, *callee.parameters[i], scalar), "parameter ", i,
                     " of to_apply must be ", Describe(scalar), ", not ",
                     Describe(*callee.parameters[i]));
  }
  LOCKSTEP_REQUIRE(Fits(operation, *callee.result, result), "to_apply must give ", Describe(result),
                   ", not ", Describe(*callee.result));
  return absl::OkStatus();
}

absl::Status RequireReducer(const Operation& operation, int count) {
  std::vector<ElementType> parameters(2 * static_cast<size_t>(count));
  for (int i = 0; i < 2 * count; ++i) parameters[i] = Operand(operation, i % count).element_type();
  return RequireScalarCallee(operation, parameters, ArraysLikeOperands(operation, count, {}));
}

absl::StatusOr<int64_t> ToExtent(WideSize size, int dimension) {
  LOCKSTEP_REQUIRE(size >= 0, "dimension ", dimension, " would have a negative size");
  LOCKSTEP_REQUIRE(size <= std::numeric_limits<int64_t>::max(), "the size of dimension ", dimension,
                   " would not fit in 64 bits");
  return static_cast<int64_t>(size);
}

Shape ArraysLikeOperands(const Operation& operation, int count, const Dimensions& dimensions) {
  std::vector<Shape> arrays(count);
  for (int i = 0; i < count; ++i) {
    arrays[i].array = {Operand(operation, i).element_type(), dimensions};
  }
  return TupleUnlessSingle(std::move(arrays));
}

Shape TupleUnlessSingle(std::vector<Shape> shapes) {
  return shapes.size() == 1 ? std::move(shapes[0]) : Shape::Tuple(std::move(shapes));
}

}  // namespace lockstep::hlo
