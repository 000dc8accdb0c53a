// The output of the compiler's last stage: the tables that devices read, and what the host needs to
// set up a run and to explain one that failed.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "lockstep/optimized/device/program.h"
#include "lockstep/optimized/lowering/kernel_builder.h"
#include "lockstep/optimized/tape/tape.h"
#include "lockstep/spec/hlo/module.h"

namespace lockstep::optimized {

// The regions of planned memory: the arena, then one for each input, then one for each output.
inline constexpr uint32_t kArenaRegion = kFirstPlannedRegion;
inline constexpr uint32_t kFirstInputRegion = kArenaRegion + 1;

struct CompiledProgram {
  struct Origin {
    std::string name;
    hlo::TextPosition position;
  };

  struct TransferInfo {
    Origin start;
    Origin done;
    std::string description;  // All that has to match, in words.
    int64_t channel_id = 0;
    // Of a host transfer: each leaf, and where it lies in the flight's holding.
    std::vector<std::pair<ArrayType, int64_t>> leaves;
  };

  struct Link {
    uint32_t source = 0;
    uint32_t target = 0;
    // Of a channel: its largest message, and how many it can carry in one run.
    int64_t message_bytes = 0;
    int64_t most_messages = 0;
  };

  struct Alias {
    int input = 0;
    int output = 0;
    bool must_alias = false;
  };

  int replicas = 1;
  int partitions = 1;
  std::vector<ArrayType> input_types;
  std::vector<ArrayType> output_types;
  std::vector<Alias> aliases;

  std::vector<Instruction> instructions;
  std::vector<Kernel> kernels;
  KernelData kernel_data;
  Tape tape;  // The same kernels, for the host.
  uint32_t strand_count = 0;
  int64_t arena_bytes = 0;

  std::vector<Transfer> transfers;
  std::vector<TransferInfo> transfer_infos;  // One for each transfer.
  std::vector<Part> parts;
  std::vector<int64_t> holdings;  // For each flight, an offset into its staging memory.
  uint32_t first_shared_flight = 0;
  int64_t staging_bytes = 0;

  std::vector<Route> routes;
  std::vector<Link> channels;
  std::vector<Link> edges;
  std::vector<Group> groups;
  std::vector<uint32_t> seats;  // The device in each.
  std::vector<uint32_t> orders;

  int Devices() const { return replicas * partitions; }
  uint32_t FirstOutputRegion() const { return kFirstInputRegion + input_types.size(); }
  uint32_t RegionCount() const { return FirstOutputRegion() + output_types.size(); }

  template <typename Locate = InPlace>
  ProgramTables Tables(Locate locate = {}) const {
    return {.instructions = locate(instructions),
            .kernels = locate(kernels),
            .transfers = locate(transfers),
            .parts = locate(parts),
            .routes = locate(routes),
            .groups = locate(groups),
            .orders = locate(orders),
            .kernel_tables = kernel_data.Tables(locate),
            .first_shared_flight = first_shared_flight,
            .flight_count = static_cast<uint32_t>(holdings.size())};
  }
};

}  // namespace lockstep::optimized
