// The tables that a program's kernels point into, as they are built on the host.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "lockstep/optimized/kernels/kernel.h"
#include "lockstep/optimized/kernels/view.h"

namespace lockstep::optimized {

constexpr int64_t AlignToRegion(int64_t bytes) {
  return (bytes + kRegionAlignment - 1) / kRegionAlignment * kRegionAlignment;
}

struct InPlace {
  template <typename T>
  const T* operator()(const std::vector<T>& table) const {
    return table.data();
  }
};

struct KernelData {
  std::vector<Axis> axes;
  std::vector<View> views;
  std::vector<Step> steps;
  std::vector<ScalarProgram> programs;
  std::vector<Window> windows;
  std::vector<std::byte> constants;  // What kConstantRegion holds.
  int64_t scratch_bytes = 0;         // What kScratchRegion needs.
  std::map<int, uint32_t> program_of_computation;

  View AddView(Place place, ElementType type, std::span<const Axis> view_axes);
  // Makes room among the constants.
  Place AddZeros(int64_t bytes);

  // `locate(table)` says where devices find that vector's elements.
  template <typename Locate = InPlace>
  KernelTables Tables(Locate locate = {}) const {
    return {locate(axes), locate(views), locate(steps), locate(programs), locate(windows)};
  }
};

}  // namespace lockstep::optimized
