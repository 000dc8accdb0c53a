#include "lockstep/fuzz/programs/reducers.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "lockstep/fuzz/programs/operands.h"

namespace lockstep::fuzz::programs {
namespace {

using hlo::Direction;

bool Sums(Fold fold) { return fold == Fold::kAdd || fold == Fold::kSubtract; }

Value AddScalarParameter(Builder& builder, ElementType type) {
  return builder.AddParameter({Shape::Array(type, {}), {}});
}

Value AddSelect(Builder& builder, Value predicate, Value on_true, Value on_false) {
  return builder.AddArray(Opcode::kSelect, builder.TypeOf(on_true), {predicate, on_true, on_false});
}

Value AddUnsignedMaximum(Builder& builder, Value lhs, Value rhs) {
  const auto recast = [&](Value scalar, ElementType to) {
    return builder.AddArray(Opcode::kBitcastConvert, {to, {}}, {scalar});
  };
  const ElementType type = builder.TypeOf(lhs).element_type;
  constexpr std::array kUnsigned = {ElementType::kU8, ElementType::kU16, ElementType::kU32,
                                    ElementType::kU64};
  const ElementType bits = *std::ranges::find(kUnsigned, BitWidth(type), BitWidth);
  lhs = recast(lhs, bits);
  rhs = recast(rhs, bits);
  return recast(AddBinary(builder, Opcode::kMaximum, lhs, rhs), type);
}

// The same scalar, at times by way of the constants and plumbing that real reducers are full of.
Value Disguised(Builder& builder, Value scalar) {
  Choices& choices = builder.choices;
  if (!choices.OneIn(6)) return scalar;
  const ArrayType& type = builder.TypeOf(scalar);
  Value same = scalar;
  const bool is_allowed = builder.Attempt([&] {
    const Opcode way =
        choices.Pick({Opcode::kSelect, Opcode::kXor, Opcode::kTuple, Opcode::kReshape});
    if (way == Opcode::kReshape) {
      same =
          builder.AddArray(choices.Pick({way, Opcode::kBroadcast, Opcode::kCopy}), type, {scalar});
    } else if (way == Opcode::kXor && IsInteger(type.element_type)) {
      for (const int mask : {5, 3, 5 ^ 3}) {
        same = AddBinary(builder, way, same, Splat(builder, type, mask));
      }
    } else if (const Value other = Splat(builder, type, 1); way == Opcode::kTuple) {
      same = builder.AddElement(builder.AddTuple({other, scalar}), 1);
    } else {
      same = AddSelect(builder, Splat(builder, {ElementType::kPred, {}}, 1), scalar, other);
    }
  });
  return is_allowed ? same : scalar;
}

// Operand `i` of the reducer's result, from all of its parameters.
Value Combine(Builder& builder, Fold fold, const Values& lhs, const Values& rhs, int i) {
  const Value a = lhs[i];
  const Value b = rhs[i];
  switch (fold) {
    case Fold::kAdd:
      return AddBinary(builder, Opcode::kAdd, a, b);
    case Fold::kMultiply:
      return AddBinary(builder, Opcode::kMultiply, a, b);
    case Fold::kXor:
      return AddBinary(builder, Opcode::kXor, a, b);
    case Fold::kMaximum:
      return AddBinary(builder, Opcode::kMaximum, a, b);
    case Fold::kMinimum:
      return AddBinary(builder, Opcode::kMinimum, b, a);
    case Fold::kAnd:
      return AddBinary(builder, Opcode::kAnd, a, b);
    case Fold::kOr:
      return AddBinary(builder, Opcode::kOr, a, b);
    case Fold::kSubtract:
      return AddBinary(builder, Opcode::kSubtract, a, b);
    case Fold::kAddWithProduct: {
      const Value sum = AddBinary(builder, Opcode::kAdd, a, b);
      return AddBinary(builder, Opcode::kAdd, sum, AddBinary(builder, Opcode::kMultiply, a, b));
    }
    case Fold::kSelectGreater:
      return AddSelect(builder, AddCompare(builder, Direction::kGt, a, b), a, b);
    case Fold::kUnsignedMaximum:
      return AddUnsignedMaximum(builder, a, b);
    case Fold::kFollow: {
      const Value tie = AddCompare(builder, Direction::kEq, lhs[i - 1], rhs[i - 1]);
      const Value greater = AddCompare(builder, Direction::kGt, lhs[i - 1], rhs[i - 1]);
      const Value least = AddBinary(builder, Opcode::kMinimum, a, b);
      return AddSelect(builder, tie, least, AddSelect(builder, greater, a, b));
    }
    case Fold::kFirst:
      return a;
    case Fold::kSecond:
      break;
  }
  return b;
}

// Finishes a scalar computation, at times behind a call or a fusion, as XLA's passes leave them.
int FinishScalar(Builder& body, std::string_view name, Value root, bool may_wrap) {
  const int computation = body.Finish(name, root);
  if (!may_wrap || !body.choices.OneIn(6)) return computation;
  const Opcode opcode = body.choices.Pick({Opcode::kCall, Opcode::kFusion});
  if (!body.Allows(opcode)) return computation;
  Builder wrapper(body.draft, body.scope);
  Values arguments;
  for (Value parameter : body.Parameters()) {
    arguments.push_back(wrapper.AddParameter(body.SignatureOf(parameter)));
  }
  const Value call = wrapper.Add(opcode, body.SignatureOf(root), arguments);
  wrapper[call].callees = {computation};
  if (opcode == Opcode::kFusion) wrapper[call].other_attributes = {{"kind", "kLoop"}};
  return wrapper.Finish(name, call);
}

}  // namespace

Fold RandomFold(Builder& builder, ElementType type) {
  using enum Fold;
  if (type == ElementType::kPred) return builder.choices.Pick({kOr, kAnd, kXor});
  if (IsFloat(type)) return builder.choices.Pick({kAdd, kAdd, kMaximum, kMinimum, kSelectGreater});
  if (IsSigned(type) && builder.choices.OneIn(12)) return kUnsignedMaximum;
  return builder.choices.Pick({kAdd, kAdd, kAdd, kMultiply, kXor, kAddWithProduct, kMaximum,
                               kMinimum, kAnd, kOr, kSelectGreater});
}

std::vector<Folded> RandomFolds(Builder& builder, const std::vector<ElementType>& types) {
  std::vector<Folded> folds;
  folds.reserve(types.size());
  for (ElementType type : types) folds.push_back({RandomFold(builder, type), type});
  if (types.size() > 1 && builder.choices.Flip()) {
    folds[0].fold = Fold::kSelectGreater;
    folds[1].fold = Fold::kFollow;
  }
  return folds;
}

double OperandBound(const Folded& folded, int64_t terms) {
  if (!IsFloat(folded.type) || folded.fold >= Fold::kFirst) return kUnbounded;
  return std::floor(WholeLimit(folded.type) /
                    (Sums(folded.fold) ? std::max<int64_t>(terms, 1) : 1));
}

Facts FoldedFacts(const Folded& folded, Facts element, int64_t terms) {
  return {element.bound * (Sums(folded.fold) ? std::max<int64_t>(terms, 1) : 1), false};
}

Value InitialValue(Builder& builder, const Folded& folded, double bound) {
  const ArrayType scalar = {folded.type, {}};
  if (folded.fold >= Fold::kMaximum && builder.Sometimes(Feature::kAnyInitialValue, 2)) {
    return Operand(builder, scalar, OperandBound(folded, 1));
  }
  // Conversion saturates, so an infinity becomes the end of an integer type's range.
  const double greatest = IsFloat(folded.type) ? bound : kUnbounded;
  switch (folded.fold) {
    case Fold::kMaximum:
    case Fold::kSelectGreater:
      return Splat(builder, scalar, folded.type == ElementType::kPred ? 0 : -greatest);
    case Fold::kMinimum:
    case Fold::kFollow:
      return Splat(builder, scalar, greatest);
    case Fold::kAnd:
      return Splat(builder, scalar, IsSigned(folded.type) ? -1 : greatest);
    default:
      return Splat(builder, scalar, folded.fold == Fold::kMultiply ? 1 : 0);
  }
}

int AddReducer(Builder& builder, const std::vector<Folded>& operands) {
  Builder body(builder.draft, builder.scope.Inner());
  Values lhs, rhs, results;
  for (const Folded& operand : operands) lhs.push_back(AddScalarParameter(body, operand.type));
  for (const Folded& operand : operands) rhs.push_back(AddScalarParameter(body, operand.type));
  // Backends match the plainest reducers as patterns, so those are left plain.
  const bool compound = operands.size() > 1 || operands[0].fold == Fold::kSelectGreater ||
                        operands[0].fold == Fold::kAddWithProduct;
  if (compound) rhs[0] = Disguised(body, rhs[0]);
  for (int i = 0; i < operands.size(); ++i) {
    results.push_back(Combine(body, operands[i].fold, lhs, rhs, i));
  }
  const Value root = results.size() == 1 ? results[0] : body.AddTuple(results);
  return FinishScalar(body, "reducer", root, compound);
}

int AddComparator(Builder& builder, const std::vector<ElementType>& types,
                  const std::vector<SortKey>& keys) {
  Builder body(builder.draft, builder.scope.Inner());
  Values lhs, rhs;
  for (ElementType type : types) {
    lhs.push_back(AddScalarParameter(body, type));
    rhs.push_back(AddScalarParameter(body, type));
  }
  lhs[keys[0].operand] = Disguised(body, lhs[keys[0].operand]);
  std::optional<Value> before;
  for (auto key = keys.rbegin(); key != keys.rend(); ++key) {
    const auto compare = [&](Direction direction) {
      const Value value = AddCompare(body, direction, lhs[key->operand], rhs[key->operand]);
      body[value].total_order = key->total_order;
      return value;
    };
    const Value strictly = compare(key->descending ? Direction::kGt : Direction::kLt);
    before = before ? AddSelect(body, compare(Direction::kEq), *before, strictly) : strictly;
  }
  return FinishScalar(body, "comparator", *before, /*may_wrap=*/true);
}

}  // namespace lockstep::fuzz::programs
