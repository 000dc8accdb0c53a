// Turns kernels into the steps of a tape. What it has no loop for is left to the portable kernel.
#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "lockstep/optimized/kernels/elementwise.h"
#include "lockstep/optimized/kernels/matrix_product.h"
#include "lockstep/optimized/lowering/kernel_data.h"
#include "lockstep/optimized/tape/loops.h"
#include "lockstep/optimized/tape/tape.h"

namespace lockstep::optimized {
namespace {

using tape::Level;
using tape::Nest;
using tape::Operand;
using Span = std::span<const Axis>;

constexpr int64_t kLargestSpelledOut = 512;  // In bytes.
constexpr int64_t kLongestTile = 512;

Operand At(const View& view, int stride = 0) {
  return {Operand::kDevice, static_cast<uint8_t>(stride), view.place.region, view.place.offset};
}

// Fills a nest from the inside out.
class NestBuilder {
 public:
  void Add(const Level& level) {
    if (level.extent != 1 && --free_ >= 0) nest_.levels[free_] = level;
  }
  // Nothing if there were too many levels.
  std::optional<Nest> Finish() const { return free_ >= 0 ? std::optional(nest_) : std::nullopt; }

 private:
  Nest nest_;
  int free_ = Nest::kLevels;
};

// The loops that pair the elements of two arrays in row-major order, if strides can express that.
std::optional<Nest> PairUp(Span to, Span from) {
  NestBuilder nest;
  Axis writer, reader;
  const auto next = [](Axis& axis, Span& rest) {
    for (; axis.extent == 1 && !rest.empty(); rest = rest.first(rest.size() - 1))
      axis = rest.back();
  };
  for (;;) {
    next(writer, to);
    next(reader, from);
    const int64_t extent = std::min(writer.extent, reader.extent);
    if (extent == 1) return nest.Finish();
    if (writer.extent % extent != 0 || reader.extent % extent != 0) return std::nullopt;
    nest.Add({extent, writer.stride, reader.stride});
    for (Axis* axis : {&writer, &reader}) *axis = {axis->extent / extent, axis->stride * extent};
  }
}

}  // namespace

class Tape::Recorder {
 public:
  Recorder(Tape& tape, const KernelTables& tables, const std::byte* constants)
      : tape_(tape), tables_(tables), constants_(constants), set_(tape.set_) {}

  void Record(const Kernel& kernel) {
    kernel_ = &kernel;
    views_ = {tables_.views + kernel.first_view, kernel.view_count};
    const uint32_t first = tape_.steps_.size();
    track_ = {first, first};
    if (!RecordSteps()) {
      tape_.steps_.resize(first);
      track_ = {first, first};
    }
    track_.end = tape_.steps_.size();
    track_.nanoseconds = GuessNanoseconds();
    tape_.tracks_.push_back(track_);
  }

 private:
  bool RecordSteps() {
    if (views_[0].count == 0) return false;
    switch (kernel_->kind) {
      case KernelKind::kCopy:
        return RecordCopy();
      case KernelKind::kMap:
        return RecordMap();
      case KernelKind::kIota:
        return RecordIota();
      case KernelKind::kReduce:
        return RecordReduce();
      case KernelKind::kGather:
        return RecordGather();
      case KernelKind::kContract:
        return RecordProduct();
      default:
        return false;
    }
  }

  // Good to within ten times or so. The largest view has an element for each operation.
  uint32_t GuessNanoseconds() const {
    const std::span steps = std::span(tape_.steps_).subspan(track_.first_step);
    auto operations = static_cast<double>(std::ranges::max(views_, {}, &View::count).count);
    if (kernel_->kind == KernelKind::kGather || kernel_->kind == KernelKind::kScatter) {
      const size_t starts = views_.size() - size_t{2} * kernel_->arity;
      for (const Axis& axis : AxesOf(views_[0]).subspan(kernel_->outer_rank, starts)) {
        operations /= static_cast<double>(axis.extent);
      }
    }
    double each = steps.empty() ? 8 : 0;
    for (const tape::TapeStep& step : steps) each += step.loop == tape::RunAnyStep ? 8 : 0.25;
    if (kernel_->kind == KernelKind::kContract) {
      each = steps.empty() && !SuitsLibrary(*kernel_, tables_) ? 1 : 0.06;
    }
    const auto calls = static_cast<double>(std::max<size_t>(steps.size(), 1));
    return static_cast<uint32_t>(std::min(5 * calls + each * operations, 1e9));
  }

  Span AxesOf(const View& view) const { return {tables_.axes + view.first_axis, view.rank}; }

  bool IsUniform(const View& view) const {
    return std::ranges::all_of(
        AxesOf(view), [](const Axis& axis) { return axis.extent == 1 || axis.stride == 0; });
  }

  void Add(const tape::TapeStep& step) { tape_.steps_.push_back(step); }
  uint32_t AddNest(const Nest& nest) {
    tape_.nests_.push_back(nest);
    return tape_.nests_.size() - 1;
  }

  bool AddNestedCopy(Operand to, Span to_axes, Operand from, Span from_axes, int width) {
    std::optional<Nest> nest = PairUp(to_axes, from_axes);
    if (!nest) return false;
    const tape::Loop loop = tape::NestedCopyLoop(*nest, width, set_);
    Add({.loop = loop, .to = to, .x = from, .detail = AddNest(*nest)});
    return true;
  }

  // Room among the tape's own constants.
  Operand AddConstant(int64_t bytes) {
    const int64_t offset = std::ssize(tape_.constants_);
    tape_.constants_.resize(offset + DivideUp(bytes, 16) * 16);
    return {.memory = Operand::kConstants, .offset = offset};
  }

  bool RecordCopy() {
    const View &to = views_[0], &from = views_[1];
    const int width = ByteWidth(to.type);
    track_.count = track_.tile = to.count;
    if (!to.is_dense || !(from.is_dense || IsUniform(from))) {
      return AddNestedCopy(At(to), AxesOf(to), At(from), AxesOf(from), width);
    }
    Add({from.is_dense ? tape::DenseCopyLoop(width) : tape::FillingLoop(width, set_), At(to),
         At(from)});
    return true;
  }

  bool RecordIota() {
    const View& to = views_[0];
    const int width = ByteWidth(to.type);
    if (to.count > kLargestSpelledOut / width) return false;
    const Operand values = AddConstant(to.count * width);
    RunIota(Resolve(&tape_.constants_[values.offset], to, tables_), SingleLane{});
    track_.count = track_.tile = to.count;
    Add({tape::DenseCopyLoop(width), At(to), values});
    return true;
  }

  // A dense array takes the place of its register, so that most maps load and store nothing.
  bool RecordMap() {
    const ScalarProgram& program = tables_.programs[kernel_->program];
    const std::span steps(tables_.steps + program.first_step, program.step_count);
    const int64_t room = tape::kRegisterBytes / 8 / program.register_count;
    track_.count = views_[0].count;
    track_.tile = std::min({track_.count, room / 8 * 8, kLongestTile});
    for (int i = 0; i < program.register_count; ++i) {
      registers_[i] = {.offset = i * DivideUp(track_.tile, 8) * 64};
    }
    const int results = kernel_->arity;
    const int inputs = program.parameter_count;
    for (int i = 0; i < inputs; ++i) {
      const View& input = views_[results + i];
      if (input.is_dense) registers_[i] = At(input, ByteWidth(input.type));
      if (!input.is_dense && IsUniform(input)) Splat(input, registers_[i]);
    }
    track_.first_repeated_step = tape_.steps_.size();
    for (int i = 0; i < inputs; ++i) {
      const View& input = views_[results + i];
      if (!input.is_dense && !IsUniform(input)) MoveTile(results + i, registers_[i]);
    }
    for (size_t i = 0; i < steps.size(); ++i) {
      const int result = steps[i].result - inputs;
      if (result < results && CanWriteAtOnce(views_[result], steps.subspan(i + 1), inputs)) {
        registers_[steps[i].result] = At(views_[result], ByteWidth(views_[result].type));
      }
      AddElementStep(steps[i]);
    }
    for (int i = 0; i < results; ++i) {
      if (registers_[inputs + i].memory == Operand::kRegisters) MoveTile(i, registers_[inputs + i]);
    }
    return true;
  }

  void Splat(const View& input, Operand& place) {
    const int width = ByteWidth(input.type);
    const tape::Loop fill = tape::FillingLoop(width, set_);
    if (input.place.region != kConstantRegion || track_.tile * width > kLargestSpelledOut) {
      return Add({fill, place, At(input)});
    }
    place = AddConstant(track_.tile * width);
    fill(&tape_.constants_[place.offset], constants_ + input.place.offset, nullptr, track_.tile,
         nullptr, nullptr);
  }

  // Between a view and a register, in the direction that the view's number implies.
  void MoveTile(uint32_t number, Operand held) {
    const View& view = views_[number];
    const int width = ByteWidth(view.type);
    const bool stores = number < kernel_->arity;
    if (view.is_dense) return Add({tape::DenseCopyLoop(width), At(view, width), held});
    const std::array dense = {Axis{view.count, width}};
    if (track_.tile == track_.count &&
        (stores ? AddNestedCopy(At(view), AxesOf(view), held, dense, width)
                : AddNestedCopy(held, dense, At(view), AxesOf(view), width))) {
      return;
    }
    Add({.loop = stores ? tape::StoreTile : tape::LoadTile,
         .to = held,
         .x = held,
         .detail = number});
  }

  // A result may lie exactly on an input, which must then have been read for the last time.
  bool CanWriteAtOnce(const View& result, std::span<const Step> later, int inputs) const {
    const auto is_underneath = [&](int number) {
      const Operand& input = registers_[number];
      return number < inputs && input.memory == Operand::kDevice &&
             Place{input.region, input.offset} == result.place;
    };
    return result.is_dense && std::ranges::none_of(later, [&](const Step& step) {
             return std::ranges::any_of(step.operands, is_underneath);
           });
  }

  void AddElementStep(const Step& step) {
    const tape::Loop loop = tape::ElementLoop(step, set_);
    Add({loop != nullptr ? loop : tape::RunAnyStep, registers_[step.result],
         registers_[step.operands[0]], registers_[step.operands[1]], registers_[step.operands[2]],
         static_cast<uint32_t>(&step - tables_.steps)});
  }

  // Either way round, each result takes in its terms in row-major order.
  bool RecordReduce() {
    const hlo::Opcode opcode = tables_.programs[kernel_->program].shortcut;
    if (!CanFoldRow(opcode)) return false;
    const View &result = views_[0], &initial = views_[1], &input = views_[2];
    const Span kept = AxesOf(result), terms = AxesOf(input);
    const int width = ByteWidth(result.type);
    const tape::Loop across = tape::ElementLoop({opcode, result.type}, set_);
    int outer = std::ssize(kept);
    const bool goes_across = across != nullptr && outer > 0 && kept.back().extent > 1 &&
                             kept.back().stride == width && terms[outer - 1].stride == width;
    NestBuilder builder;
    if (goes_across) builder.Add({kept[--outer].extent, width, width});
    for (int i = input.rank - 1; i >= result.rank; --i) {
      builder.Add({terms[i].extent, 0, terms[i].stride});
    }
    while (outer-- > 0) builder.Add({kept[outer].extent, kept[outer].stride, terms[outer].stride});
    std::optional<Nest> nest = builder.Finish();
    const tape::Loop loop = goes_across ? tape::FoldRows : tape::FoldingLoop(opcode, result.type);
    if (!nest || loop == nullptr || input.count == result.count) return false;
    nest->inner = across;
    if (!AddNestedCopy(At(result), kept, At(initial), AxesOf(initial), width)) return false;
    Add({.loop = loop, .to = At(result), .x = At(input), .detail = AddNest(*nest)});
    return true;
  }

  bool RecordGather() {
    const size_t indexed = kernel_->outer_rank + views_.size() - 2;
    std::optional<Nest> nest =
        PairUp(AxesOf(views_[0]).subspan(indexed), AxesOf(views_[1]).subspan(indexed));
    if (!nest) return false;
    nest->inner = tape::NestedCopyLoop(*nest, ByteWidth(views_[0].type), set_);
    track_.count = track_.tile =
        Resolve(nullptr, views_[0], tables_).Leading(kernel_->outer_rank).Count();
    Add({.loop = tape::CopyBlocks, .detail = AddNest(*nest)});
    return true;
  }

  bool RecordProduct() {
    const tape::Loop loop = tape::ProductLoop(views_[0].type, set_);
    if (loop == nullptr || kernel_->window_count != 0 || SuitsLibrary(*kernel_, tables_)) {
      return false;
    }
    const Span to = AxesOf(views_[0]), x = AxesOf(views_[1]), y = AxesOf(views_[2]);
    int outer = kernel_->outer_rank;
    const auto take = [&] {
      --outer;
      return Level{to[outer].extent, to[outer].stride, x[outer].stride, y[outer].stride};
    };
    Nest nest;
    auto& [batch, rows, depth, columns] = nest.levels;
    columns = {to.back().extent, to.back().stride, 0, y.back().stride};
    depth = {x.back().extent, 0, x.back().stride, y[outer].stride};
    if (outer > 0 && y[outer - 1].stride == 0) rows = take();
    if (outer > 0) batch = take();
    const int width = ByteWidth(views_[0].type);
    if (outer > 0 || (columns.extent > 1 && columns.to != width)) return false;
    Operand matrix = At(views_[2]);
    if (columns.extent > 1 && columns.y != width && !PackIntoRegisters(nest, matrix, width)) {
      return false;
    }
    Add({.loop = loop,
         .to = At(views_[0]),
         .x = At(views_[1]),
         .y = matrix,
         .detail = AddNest(nest)});
    return true;
  }

  // Makes the columns of a product's right-hand matrix dense.
  bool PackIntoRegisters(Nest& nest, Operand& matrix, int width) {
    auto& [batch, rows, depth, columns] = nest.levels;
    const std::array<Axis, 3> axes = {
        {{batch.extent, batch.y}, {depth.extent, depth.y}, {columns.extent, columns.y}}};
    const std::array dense = {Axis{views_[2].count / rows.extent, width}};
    if (dense[0].extent > tape::kRegisterBytes / width) return false;
    depth.y = columns.extent * width;
    batch.y = depth.extent * depth.y;
    return AddNestedCopy({}, dense, std::exchange(matrix, {}), axes, width);
  }

  Tape& tape_;
  const KernelTables& tables_;
  const std::byte* constants_;
  InstructionSet set_;

  // Of the kernel being recorded.
  const Kernel* kernel_ = nullptr;
  std::span<const View> views_;
  Track track_;
  std::array<Operand, kMaxRegisters> registers_;
};

Tape Tape::Record(std::span<const Kernel> kernels, const KernelData& data, InstructionSet set) {
  const KernelTables tables = data.Tables();
  Tape tape;
  tape.set_ = set;
  tape.tracks_.reserve(kernels.size());
  Recorder recorder(tape, tables, data.constants.data());
  for (const Kernel& kernel : kernels) recorder.Record(kernel);
  tape.reducers_.resize(data.programs.size());
  for (size_t i = 0; i < data.programs.size(); ++i) {
    const ScalarProgram& program = tables.programs[i];
    if (!CanFoldRow(program.shortcut)) continue;
    tape.reducers_[i] = tape::ElementLoop(tables.steps[program.first_step], set);
  }
  return tape;
}

}  // namespace lockstep::optimized
