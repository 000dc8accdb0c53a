// The scalar computations that reductions, scatters, sorts and collectives call.
#pragma once

#include "lockstep/fuzz/programs/builder.h"

namespace lockstep::fuzz::programs {

// How the elements of one operand are combined.
enum class Fold {
  // Associative and commutative.
  kAdd,
  kMultiply,
  kXor,
  kAddWithProduct,  // a + b + a * b
  // Those, and idempotent too.
  kMaximum,
  kMinimum,
  kAnd,
  kOr,
  kSelectGreater,
  kUnsignedMaximum,  // Of the bits of signed integers, between two bitcast-converts.
  kFollow,  // Goes with the greatest of the operand before, as the index in an argmax does.
  // The order matters.
  kSubtract,
  kFirst,
  kSecond,
};

struct Folded {
  Fold fold;
  ElementType type;
};

// One whose result depends neither on the order nor on the bracketing of its elements.
Fold RandomFold(Builder& builder, ElementType type);
// One for each type. At times the first two form an argmax.
std::vector<Folded> RandomFolds(Builder& builder, const std::vector<ElementType>& types);

// The bound within which up to `terms` elements fold exactly, and what is known of the result.
double OperandBound(const Folded& folded, int64_t terms);
Facts FoldedFacts(const Folded& folded, Facts element, int64_t terms);

// A scalar that may be folded in any number of times, among elements within `bound`.
Value InitialValue(Builder& builder, const Folded& folded, double bound);

int AddReducer(Builder& builder, const std::vector<Folded>& operands);

struct SortKey {
  int operand;
  bool descending;
  bool total_order;
};

// Compares by each key in turn.
int AddComparator(Builder& builder, const std::vector<ElementType>& types,
                  const std::vector<SortKey>& keys);

}  // namespace lockstep::fuzz::programs
