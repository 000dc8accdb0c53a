#include "lockstep/optimized/tape/tape.h"

#include <algorithm>

#include "lockstep/optimized/kernels/host_kernels.h"
#include "lockstep/optimized/kernels/matrix_product.h"

namespace lockstep::optimized {

void Tape::Run(size_t number, const Kernel& kernel, const KernelTables& tables,
               Regions regions) const {
  const Track& track = tracks_[number];
  if (track.first_step != track.end) return Play(track, kernel, tables, regions);
  if (SuitsLibrary(kernel, tables)) return RunMatrixProduct({kernel, tables, regions}, set_);
  RunKernelOnHost(kernel, tables, regions);
}

// Out of line, so that its registers and a portable kernel's are never on the stack together.
[[gnu::noinline]] void Tape::Play(const Track& track, const Kernel& kernel,
                                  const KernelTables& tables, Regions regions) const {
  alignas(kRegionAlignment) std::byte storage[tape::kRegisterBytes];
  std::byte* const registers = storage;
  auto* const constants = const_cast<std::byte*>(constants_.data());
  tape::Frame frame = {{regions, &registers, &constants}, nests_.data(), kernel, tables};
  const tape::TapeStep* step = steps_.data() + track.first_step;
  const tape::TapeStep* const end = steps_.data() + track.end;
  for (int64_t size = track.tile;; size = std::min(size, track.count - frame.first)) {
    for (; step != end; ++step) {
      step->loop(frame.Address(step->to), frame.Address(step->x), frame.Address(step->y), size,
                 step, &frame);
    }
    frame.first += size;
    if (frame.first == track.count) return;
    step = steps_.data() + track.first_repeated_step;
  }
}

void Tape::Fold(std::byte* to, const View& to_view, const std::byte* from, const View& from_view,
                uint32_t reducer, const KernelTables& tables) const {
  const tape::Loop loop = reducers_[reducer];
  if (loop == nullptr || !to_view.is_dense || !from_view.is_dense) {
    return FoldArrayOnHost(to, to_view, from, from_view, reducer, tables);
  }
  loop(to, to, from, to_view.count, nullptr, nullptr);
}

}  // namespace lockstep::optimized
