// A program's kernels as the host runs them. What a portable kernel works out on every run (which
// loop, how many elements, whether an array is dense) is settled here once.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "lockstep/optimized/kernels/instruction_set.h"
#include "lockstep/optimized/tape/tape_step.h"

namespace lockstep::optimized {

struct KernelData;

class Tape {
 public:
  // The processor must have the instruction set.
  static Tape Record(std::span<const Kernel> kernels, const KernelData& data,
                     InstructionSet set = BestInstructionSet());

  // As RunKernelOnHost, for the kernel that had that number. Only a large matrix product gives
  // other bits: a library sums in an order of its own, and may fuse multiplying with adding.
  void Run(size_t number, const Kernel& kernel, const KernelTables& tables, Regions regions) const;
  // As FoldArrayOnHost.
  void Fold(std::byte* to, const View& to_view, const std::byte* from, const View& from_view,
            uint32_t reducer, const KernelTables& tables) const;

  // A guess, for deciding whether to share work out.
  int64_t Nanoseconds(size_t number) const { return tracks_[number].nanoseconds; }

 private:
  class Recorder;

  // One kernel's steps. If there are none, the library or the portable kernel runs.
  struct Track {
    uint32_t first_step = 0;
    uint32_t first_repeated_step = 0;  // Those before it run for the first tile only.
    uint32_t end = 0;
    uint32_t nanoseconds = 0;
    int64_t count = 1;
    int64_t tile = 1;
  };

  void Play(const Track& track, const Kernel& kernel, const KernelTables& tables,
            Regions regions) const;

  InstructionSet set_ = InstructionSet::kBaseline;
  std::vector<Track> tracks_;
  std::vector<tape::TapeStep> steps_;
  std::vector<tape::Nest> nests_;
  std::vector<tape::Loop> reducers_;  // By scalar program. Null if it has no loop.
  std::vector<std::byte> constants_;  // Small broadcasts and iotas, spelled out.
};

}  // namespace lockstep::optimized
