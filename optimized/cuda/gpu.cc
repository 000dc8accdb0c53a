#include "lockstep/optimized/cuda/gpu.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "lockstep/optimized/adapter/adapter.h"
#include "lockstep/optimized/cuda/card_run.h"
#include "lockstep/optimized/cuda/cuda_card.h"
#include "lockstep/optimized/cuda/emulated_card.h"
#include "lockstep/optimized/runtime/thread_pool.h"
#include "lockstep/spec/check.h"

namespace lockstep::optimized {
namespace {

class GpuAccelerator final : public internal::Accelerator {
 public:
  explicit GpuAccelerator(Gpu gpu) : gpu_(std::move(gpu)) {}

  absl::StatusOr<std::byte*> Allocate(int64_t size) override {
    return gpu_.card->Allocate(Space::kDevice, size);
  }
  void Free(std::byte* data, int64_t size) override { gpu_.card->Free(Space::kDevice, data, size); }
  absl::Status Copy(Direction direction, void* to, const void* from, int64_t size) override {
    return gpu_.card->Copy(direction, to, from, size);
  }
  absl::Status Zero(std::byte* data, int64_t size) override { return gpu_.card->Zero(data, size); }

  std::unique_ptr<internal::ProgramRun> NewRun(internal::Scheduler& scheduler,
                                               const CompiledProgram& program,
                                               const RunOptions& options) override {
    return NewCardRun(gpu_, scheduler, program, options);
  }

 private:
  const Gpu gpu_;
};

absl::StatusOr<Gpu> OpenCudaGpu() {
  LOCKSTEP_ASSIGN_OR_RETURN(std::unique_ptr<Card> card, OpenCudaCard());
  // This also loads the kernel, and so finds out whether it was built for this GPU.
  const absl::StatusOr<int> blocks = card->MostBlocks(CudaProgramKernel(), kMostLanes);
  if (!blocks.ok()) {
    return absl::UnavailableError(absl::StrCat(
        blocks.status().message(), "; is this GPU among the build's CMAKE_CUDA_ARCHITECTURES?"));
  }
  if (*blocks < 2) return absl::UnavailableError("the GPU has no room for two blocks");
  return Gpu{std::make_shared<SharedCard>(std::move(card)), CudaProgramKernel(), {*blocks}};
}

}  // namespace

absl::StatusOr<Gpu> CudaGpu() {
  // Never destroyed, since by then the CUDA runtime may have been.
  static const auto* const gpu = new absl::StatusOr<Gpu>(OpenCudaGpu());
  return *gpu;
}

Gpu EmulatedGpu() {
  const EmulatedCardOptions options;
  return {std::make_shared<SharedCard>(NewEmulatedCard(options)),
          EmulatedProgramKernel(),
          {.most_blocks = options.most_blocks, .lanes = 3, .chunk_bytes = 256}};
}

std::unique_ptr<internal::Context> NewContextOn(Gpu gpu) {
  auto context =
      std::make_unique<internal::Context>(internal::NewThreadPool(RuntimeOptions().workers));
  context->accelerator = std::make_unique<GpuAccelerator>(std::move(gpu));
  return context;
}

std::unique_ptr<Backend> NewBackendOn(Gpu gpu) {
  return internal::NewBackend(NewContextOn(std::move(gpu)));
}

}  // namespace lockstep::optimized
