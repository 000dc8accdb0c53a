// What it means for two runs of a program to agree. Nothing else in Lockstep decides this.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "lockstep/fuzz/agreement/rounding.h"
#include "lockstep/spec/finding.h"
#include "lockstep/spec/literal.h"

namespace lockstep::fuzz {

// Two floats agree if |actual - expected| <= atol + rtol * |expected|, or if both are NaN. An
// infinity agrees only with itself. Integers and preds must be equal whatever the tolerance.
struct Tolerance {
  double rtol = 0;
  double atol = 0;
  bool signed_zeros = false;  // Whether -0 and +0 differ.
  // Expected values up to this size, other than 0, have an `atol` of their own.
  double small = 0;
  double small_atol = 0;

  bool operator==(const Tolerance&) const = default;
};

inline constexpr Tolerance kExact = {.signed_zeros = true};

double FloatAt(const Literal& array, int64_t position);
bool FloatsAgree(double expected, double actual, const Tolerance& tolerance);

// The largest finite absolute value, or 0 if there is none or the elements are not floats.
double Magnitude(const Literal& array);

// What two backends are held to. Moved data is exact. Computed floats get `chosen`, or else room
// for summing in another order: an element that is small because large terms cancelled still
// carries their error, so the room grows with the magnitude of the whole array.
Tolerance ToleranceFor(Rounding rounding, double magnitude, const std::optional<Tolerance>& chosen);

// The same for each result leaf of a verified module, with magnitudes taken over all devices.
// Elements that lie far below all the larger ones, as beside a mask, go by their own magnitude.
std::vector<Tolerance> ResultTolerances(const hlo::Module& module, const DeviceValues& expected,
                                        const std::optional<Tolerance>& chosen = std::nullopt);

// What results are held to against ones that were recorded elsewhere. Here `chosen` applies to
// every float, and the sign of a zero never counts.
std::vector<Tolerance> RecordTolerances(const hlo::Module& module, const DeviceValues& expected,
                                        const std::optional<Tolerance>& chosen = std::nullopt);

// The first place where two runs differ.
struct Difference {
  int device = 0;
  int result = 0;
  // Of the element. Absent if the arrays differ in type or one is missing; the texts then say that.
  std::optional<Dimensions> index;
  std::string expected;
  std::string actual;
  int64_t count = 0;  // Of differing elements in all that was compared. A wrong type counts once.
};

// Leaves `device` and `result` at 0.
std::optional<Difference> Compare(const Literal& expected, const Literal& actual,
                                  const Tolerance& tolerance);
// With one tolerance for each result leaf, or with one for all.
std::optional<Difference> Compare(const DeviceValues& expected, const DeviceValues& actual,
                                  std::span<const Tolerance> tolerances);
std::optional<Difference> Compare(const DeviceValues& expected, const DeviceValues& actual,
                                  const Tolerance& tolerance);

// "device 1, result 0, index [2,3]: expected 4, got 5 (1 element differs)"
std::string ToString(const Difference& difference);

// Both absent, or the same rule and, for a deadlock, the same waiting devices if both name any. The
// wording, and which of several faulty instructions came first, are each backend's own.
bool FindingsAgree(const std::optional<Finding>& a, const std::optional<Finding>& b);

}  // namespace lockstep::fuzz
