#include "lockstep/fuzz/agreement/agreement.h"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <functional>
#include <map>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "lockstep/spec/scalar.h"

namespace lockstep::fuzz {
namespace {

// Floats get the fewest digits that tell them apart from their neighbours.
std::string ElementText(const Literal& array, int64_t position) {
  const ElementType type = array.type.element_type;
  const uint64_t bits = array.Bits(position);
  if (type == ElementType::kPred) return bits != 0 ? "true" : "false";
  if (IsUnsigned(type)) return absl::StrCat(bits);
  if (IsSigned(type)) {
    return absl::StrCat(static_cast<int64_t>(scalar::Convert(type, ElementType::kS64, bits)));
  }
  const double value = FloatAt(array, position);
  std::array<char, 32> text{};
  char* const last = text.data() + text.size();
  return {text.data(), type == ElementType::kF64
                           ? std::to_chars(text.data(), last, value).ptr
                           : std::to_chars(text.data(), last, static_cast<float>(value)).ptr};
}

Dimensions IndexAt(const Dimensions& dimensions, int64_t position) {
  Dimensions index(dimensions.size());
  for (int axis = static_cast<int>(dimensions.size()) - 1; axis >= 0; --axis) {
    index[axis] = position % dimensions[axis];
    position /= dimensions[axis];
  }
  return index;
}

std::string TypeText(const Literal* array) {
  if (array == nullptr) return "nothing";
  if (array->bytes.size() == array->type.ByteSize()) return ToString(array->type);
  return absl::StrCat(ToString(array->type), " of ", array->bytes.size(), " bytes");
}

Difference TypeDifference(const Literal* expected, const Literal* actual) {
  return {.expected = TypeText(expected), .actual = TypeText(actual), .count = 1};
}

size_t LeafCount(const DeviceValues& values) {
  size_t count = 0;
  for (const std::vector<Literal>& leaves : values) count = std::max(count, leaves.size());
  return count;
}

const Literal* Find(const DeviceValues& values, size_t device, size_t leaf) {
  return device < values.size() && leaf < values[device].size() ? &values[device][leaf] : nullptr;
}

// The largest element of a result that lies below a gap too wide for the remains of a cancellation,
// which are multiples of the last place of what cancelled. 0 if there is no such gap.
double LargestBelowGap(const DeviceValues& values, size_t leaf) {
  std::map<int, double, std::greater<>> largest;  // For each binary exponent.
  for (const std::vector<Literal>& leaves : values) {
    const Literal& array = leaves[leaf];
    if (!IsFloat(array.type.element_type)) return 0;
    for (int64_t i = 0, count = array.type.ElementCount(); i < count; ++i) {
      const double size = std::abs(FloatAt(array, i));
      if (size == 0 || !std::isfinite(size)) continue;
      double& kept = largest[std::ilogb(size)];
      kept = std::max(kept, size);
    }
  }
  const auto is_gap = [&](const auto& upper, const auto& lower) {
    const bool is_double = values[0][leaf].type.element_type == ElementType::kF64;
    return upper.first - lower.first > (is_double ? 55 : 26);
  };
  const auto gap = std::ranges::adjacent_find(largest, is_gap);
  return gap == largest.end() ? 0 : std::next(gap)->second;
}

}  // namespace

double FloatAt(const Literal& array, int64_t position) {
  return std::bit_cast<double>(
      scalar::Convert(array.type.element_type, ElementType::kF64, array.Bits(position)));
}

bool FloatsAgree(double expected, double actual, const Tolerance& tolerance) {
  if (std::isnan(expected) || std::isnan(actual)) return std::isnan(expected) == std::isnan(actual);
  if (expected == actual) {
    return !tolerance.signed_zeros || std::signbit(expected) == std::signbit(actual);
  }
  if (std::isinf(expected) || std::isinf(actual)) return false;
  const double size = std::abs(expected);
  const double atol = size > 0 && size <= tolerance.small ? tolerance.small_atol : tolerance.atol;
  return std::abs(actual - expected) <= atol + tolerance.rtol * size;
}

double Magnitude(const Literal& array) {
  if (!IsFloat(array.type.element_type)) return 0;
  double magnitude = 0;
  for (int64_t i = 0, count = array.type.ElementCount(); i < count; ++i) {
    const double value = FloatAt(array, i);
    if (std::isfinite(value)) magnitude = std::max(magnitude, std::abs(value));
  }
  return magnitude;
}

Tolerance ToleranceFor(Rounding rounding, double magnitude,
                       const std::optional<Tolerance>& chosen) {
  if (rounding == Rounding::kNone) return kExact;
  if (chosen) return *chosen;
  // The floor is for an array that cancels as a whole, such as the gradient of a bias ahead of a
  // normalization. The narrow types are summed in f32, so they need only a few units in the last
  // place.
  const auto scaled = [&](double rtol, double floor) {
    return Tolerance{rtol, rtol * magnitude + floor};
  };
  if (rounding == Rounding::kF64) return scaled(1e-12, 1e-13);
  if (rounding == Rounding::kF32) return scaled(1e-4, 1e-5);
  return scaled(rounding == Rounding::kF16 ? 4e-3 : 3e-2, 1e-5);
}

std::vector<Tolerance> ResultTolerances(const hlo::Module& module, const DeviceValues& expected,
                                        const std::optional<Tolerance>& chosen) {
  std::vector<Tolerance> tolerances;
  for (Rounding rounding : AnalyzeRounding(module).results) {
    double magnitude = 0;
    double small = 0;
    if (rounding != Rounding::kNone && !chosen) {
      small = LargestBelowGap(expected, tolerances.size());
      for (const std::vector<Literal>& leaves : expected) {
        magnitude = std::max(magnitude, Magnitude(leaves[tolerances.size()]));
      }
    }
    Tolerance& tolerance = tolerances.emplace_back(ToleranceFor(rounding, magnitude, chosen));
    tolerance.small = small;
    if (small > 0) tolerance.small_atol = ToleranceFor(rounding, small, chosen).atol;
  }
  return tolerances;
}

std::vector<Tolerance> RecordTolerances(const hlo::Module& module, const DeviceValues& expected,
                                        const std::optional<Tolerance>& chosen) {
  std::vector<Tolerance> tolerances = ResultTolerances(module, expected, chosen);
  for (Tolerance& tolerance : tolerances) {
    if (tolerance == kExact) tolerance = chosen.value_or(Tolerance());
  }
  return tolerances;
}

std::optional<Difference> Compare(const Literal& expected, const Literal& actual,
                                  const Tolerance& tolerance) {
  if (expected.type != actual.type || expected.bytes.size() != actual.bytes.size()) {
    return TypeDifference(&expected, &actual);
  }
  if (expected.bytes == actual.bytes) return std::nullopt;
  std::optional<Difference> first;
  for (int64_t i = 0, count = expected.type.ElementCount(); i < count; ++i) {
    if (expected.Bits(i) == actual.Bits(i)) continue;
    if (IsFloat(expected.type.element_type) &&
        FloatsAgree(FloatAt(expected, i), FloatAt(actual, i), tolerance)) {
      continue;
    }
    if (!first) {
      first = {.index = IndexAt(expected.type.dimensions, i),
               .expected = ElementText(expected, i),
               .actual = ElementText(actual, i)};
    }
    ++first->count;
  }
  return first;
}

std::optional<Difference> Compare(const DeviceValues& expected, const DeviceValues& actual,
                                  std::span<const Tolerance> tolerances) {
  LOCKSTEP_CHECK(tolerances.size() >= LeafCount(expected));
  const size_t leaves = std::max(LeafCount(expected), LeafCount(actual));
  std::optional<Difference> first;
  for (int device = 0; device < std::max(expected.size(), actual.size()); ++device) {
    for (int result = 0; result < leaves; ++result) {
      const Literal* wanted = Find(expected, device, result);
      const Literal* got = Find(actual, device, result);
      if (wanted == nullptr && got == nullptr) continue;
      std::optional<Difference> difference = wanted != nullptr && got != nullptr
                                                 ? Compare(*wanted, *got, tolerances[result])
                                                 : TypeDifference(wanted, got);
      if (!difference) continue;
      if (first) {
        first->count += difference->count;
      } else {
        first = std::move(difference);
        first->device = device;
        first->result = result;
      }
    }
  }
  return first;
}

std::optional<Difference> Compare(const DeviceValues& expected, const DeviceValues& actual,
                                  const Tolerance& tolerance) {
  return Compare(expected, actual, std::vector(LeafCount(expected), tolerance));
}

std::string ToString(const Difference& difference) {
  std::string text = absl::StrCat("device ", difference.device, ", result ", difference.result);
  if (difference.index) {
    absl::StrAppend(&text, ", index [", absl::StrJoin(*difference.index, ","), "]");
  }
  absl::StrAppend(&text, ": expected ", difference.expected, ", got ", difference.actual);
  if (difference.index) {
    absl::StrAppend(&text, " (", difference.count,
                    difference.count == 1 ? " element differs)" : " elements differ)");
  }
  return text;
}

bool FindingsAgree(const std::optional<Finding>& a, const std::optional<Finding>& b) {
  if (!a || !b) return !a && !b;
  if (a->rule != b->rule) return false;
  return a->rule != Rule::kDeadlock || a->notes.empty() || b->notes.empty() ||
         std::ranges::equal(a->notes, b->notes, {}, &Finding::Note::device, &Finding::Note::device);
}

}  // namespace lockstep::fuzz
