// The programs that are timed, each with inputs and the results that it must give.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "lockstep/fuzz/agreement/agreement.h"
#include "lockstep/optimized/runtime.h"

namespace lockstep::benchmarks {

struct Workload {
  std::string text;
  DeviceValues inputs;
  DeviceValues expected;
  fuzz::Tolerance tolerance;
  std::string folder;  // If it is a case of the corpus.
};

std::vector<Workload> CpuCorpus();

// Each step passes 8 bytes round a ring and adds to them.
Workload PermuteLoop(int devices, int steps);
// Each step is an all-reduce or all-gather of 8 bytes from every device.
Workload AllReduceLoop(int devices, int steps);
Workload AllGatherLoop(int devices, int steps);
// Two devices pass square blocks of the left matrix round, and multiply each by their own block.
Workload CollectiveMatmul(int side);
// A multiply, an add and a maximum on one device, fused.
Workload Elementwise(int elements);
// Arithmetic that overlaps with permutes on four devices, in about that many instructions.
Workload Layers(int instructions);

// Parses the text and resolves its devices.
hlo::Module ModuleOf(const std::string& text);

// From its text.
double SecondsToCompile(optimized::Runtime& runtime, const Workload& workload);

// A workload that is compiled, with its arguments on its devices.
class Loaded {
 public:
  // Both must outlive it.
  Loaded(optimized::Runtime& runtime, const Workload& workload);

  // The time of `count` runs, one after the other. The last one's results are checked.
  double Execute(int64_t count) const;

 private:
  const Workload& workload_;
  optimized::Executable executable_;
  std::vector<optimized::Buffer> buffers_;
  std::vector<optimized::Argument> arguments_;
};

}  // namespace lockstep::benchmarks
