#include "lockstep/optimized/lowering/draft.h"

#include <algorithm>
#include <map>
#include <utility>

#include "lockstep/spec/check.h"

namespace lockstep::optimized {
namespace {

bool IsElementwise(const DraftKernel& kernel) {
  return kernel.kind == KernelKind::kCopy || kernel.kind == KernelKind::kMap;
}

// Orders the loop so that it writes memory front to back, and shortens the lists of axes.
void Streamline(DraftKernel& kernel) {
  const std::vector<Array*> views = kernel.Views();
  if (!IsElementwise(kernel)) {
    const int windows = static_cast<int>(kernel.windows.size());
    kernel.outer_rank = Coalesce(views, 0, kernel.outer_rank - windows) + windows;
    return;
  }
  Dimensions order = kernel.writes[0].MinorToMajor();
  std::ranges::reverse(order);
  for (Array* view : views) {
    if (!std::ranges::is_sorted(order)) view->axes = Pick(view->axes, order);
    Coalesce(*view);
  }
}

class Settler {
 public:
  Settler(Draft draft, KernelData& data)
      : buffers_(std::move(draft.buffers)), kernels_(std::move(draft.kernels)), data_(data) {}

  void Deliver(const Array& value, const Array& destination) {
    DraftBuffer& buffer = buffers_[value.buffer];
    const DraftBuffer& target = buffers_[destination.buffer];
    if (!buffer.place && buffer.bytes == target.bytes &&
        target.place->offset % buffer.alignment == 0 && SameAxes(value.axes, destination.axes)) {
      buffer.place = target.place;
    } else {
      kernels_.push_back({.writes = {destination}, .reads = {value}});
    }
  }

  std::vector<Kernel> Finish() {
    DropUnneeded();
    for (DraftKernel& kernel : kernels_) Streamline(kernel);
    ResolveOverlaps();
    AllocateScratch();
    std::vector<Kernel> encoded;
    encoded.reserve(kernels_.size());
    for (DraftKernel& kernel : kernels_) encoded.push_back(Encode(kernel));
    return encoded;
  }

 private:
  bool IsPlaced(const Array& array) const { return buffers_[array.buffer].place.has_value(); }

  Place PlaceOf(const Array& array) const {
    const Place& start = *buffers_[array.buffer].place;
    return {start.region, start.offset + array.offset};
  }

  bool Coincide(const Array& a, const Array& b) const {
    return IsPlaced(a) && IsPlaced(b) && PlaceOf(a) == PlaceOf(b) &&
           ByteWidth(a.type) == ByteWidth(b.type) && SameAxes(a.axes, b.axes);
  }

  void DropUnneeded() {
    std::vector<bool> is_read(buffers_.size());
    const auto needed = [&](const Array& array) {
      return IsPlaced(array) || is_read[array.buffer];
    };
    for (auto kernel = kernels_.rbegin(); kernel != kernels_.rend(); ++kernel) {
      if (std::ranges::none_of(kernel->writes, needed)) {
        kernel->writes.clear();
        continue;
      }
      for (int i = static_cast<int>(kernel->written_values.size()) - 1; i >= 0; --i) {
        if (needed(kernel->writes[i])) continue;
        kernel->writes.erase(kernel->writes.begin() + i);
        kernel->written_values.erase(kernel->written_values.begin() + i);
      }
      // A scatter reads its targets too, even those that nothing else needs.
      for (const Array* view : kernel->Views()) is_read[view->buffer] = true;
    }
    EraseDropped();
  }

  void EraseDropped() {
    std::erase_if(kernels_, [](const DraftKernel& kernel) { return kernel.writes.empty(); });
  }

  struct Span {
    uint32_t region;
    int64_t begin, end;

    auto operator<=>(const Span&) const = default;
    bool Overlaps(const Span& other) const {
      return region == other.region && begin < other.end && other.begin < end;
    }
  };

  Span SpanOf(const Array& array) const {
    const Place& start = *buffers_[array.buffer].place;
    const ByteRange range = array.Footprint();
    return {start.region, start.offset + range.begin, start.offset + range.end};
  }

  bool Clobbers(const DraftKernel& kernel, const Array& read) const {
    return std::ranges::any_of(kernel.writes, [&](const Array& write) {
      return IsPlaced(write) && SpanOf(write).Overlaps(SpanOf(read)) &&
             !(kernel.kind == KernelKind::kMap && Coincide(write, read));
    });
  }

  // Redirects a read to a copy of its bytes, which is made before anything is written.
  void ReadFromSavedCopy(Array& read) {
    const ByteRange range = read.Footprint();
    const auto [saved, is_new] = saved_.try_emplace(SpanOf(read), buffers_.size());
    if (is_new) {
      const Array bytes{read.buffer, range.begin, ElementType::kU8, {{range.end - range.begin, 1}}};
      saves_.push_back({.writes = {{saved->second, 0, bytes.type, bytes.axes}}, .reads = {bytes}});
      buffers_.push_back({.bytes = range.end - range.begin});
    }
    read.buffer = saved->second;
    read.offset -= range.begin;
  }

  // Drops the copies of what is already in its place, and saves what would be clobbered.
  void ResolveOverlaps() {
    // A buffer that has been written is no operand, and reading it back is no hazard.
    std::vector<bool> is_written(buffers_.size());
    std::vector<Span> overwritten;
    const auto is_intact = [&](const Array& read) {
      const Span span = SpanOf(read);
      return std::ranges::none_of(overwritten,
                                  [&](const Span& other) { return span.Overlaps(other); });
    };
    for (DraftKernel& kernel : kernels_) {
      if (kernel.kind == KernelKind::kCopy && Coincide(kernel.writes[0], kernel.reads[0]) &&
          (is_written[kernel.reads[0].buffer] || is_intact(kernel.reads[0]))) {
        is_written[kernel.writes[0].buffer] = true;
        kernel.writes.clear();
        continue;
      }
      for (Array& read : kernel.reads) {
        if (is_written[read.buffer]) continue;
        if (!is_intact(read) || Clobbers(kernel, read)) ReadFromSavedCopy(read);
      }
      for (const Array& write : kernel.writes) {
        is_written[write.buffer] = true;
        if (IsPlaced(write)) overwritten.push_back(SpanOf(write));
      }
    }
    EraseDropped();
    kernels_.insert(kernels_.begin(), saves_.begin(), saves_.end());
  }

  // First fit.
  void AllocateScratch() {
    std::vector<const DraftKernel*> last_user(buffers_.size());
    for (DraftKernel& kernel : kernels_) {
      for (const Array* view : kernel.Views()) {
        if (!IsPlaced(*view)) last_user[view->buffer] = &kernel;
      }
    }
    std::map<int64_t, int64_t> live;  // From begin to end.
    for (DraftKernel& kernel : kernels_) {
      for (const Array& write : kernel.writes) {
        DraftBuffer& buffer = buffers_[write.buffer];
        if (buffer.place) continue;
        const int64_t bytes = AlignToRegion(buffer.bytes);
        int64_t offset = 0;
        for (const auto& [begin, end] : live) {
          if (offset + bytes <= begin) break;
          offset = end;
        }
        live[offset] = offset + bytes;
        buffer.place = Place{kScratchRegion, offset};
        data_.scratch_bytes = std::max(data_.scratch_bytes, offset + bytes);
      }
      for (const Array* view : kernel.Views()) {
        if (last_user[view->buffer] == &kernel) live.erase(buffers_[view->buffer].place->offset);
      }
    }
  }

  Kernel Encode(DraftKernel& kernel) {
    if (kernel.kind == KernelKind::kMap) {
      const std::optional<uint32_t> program = kernel.graph.Compile(kernel.written_values, data_);
      LOCKSTEP_CHECK(program.has_value());
      kernel.program = *program;
    }
    const std::vector<Array*> views = kernel.Views();
    const int workspaces = kernel.kind == KernelKind::kSort ? 1 : 0;
    const Kernel encoded{.kind = kernel.kind,
                         .window_count = static_cast<uint8_t>(kernel.windows.size()),
                         .arity = static_cast<uint16_t>(kernel.writes.size() - workspaces),
                         .outer_rank = static_cast<uint32_t>(kernel.outer_rank),
                         .first_view = static_cast<uint32_t>(data_.views.size()),
                         .view_count = static_cast<uint32_t>(views.size()),
                         .first_window = static_cast<uint32_t>(data_.windows.size()),
                         .program = kernel.program};
    for (const Array* view : views) {
      data_.views.push_back(data_.AddView(PlaceOf(*view), view->type, view->axes));
    }
    data_.windows.insert(data_.windows.end(), kernel.windows.begin(), kernel.windows.end());
    return encoded;
  }

  std::vector<DraftBuffer> buffers_;
  std::vector<DraftKernel> kernels_;
  std::map<Span, int> saved_;  // To the buffer that holds the copy.
  std::vector<DraftKernel> saves_;
  KernelData& data_;
};

}  // namespace

std::vector<Array*> DraftKernel::Views() {
  std::vector<Array*> views;
  views.reserve(writes.size() + reads.size());
  for (Array& write : writes) views.push_back(&write);
  for (Array& read : reads) views.push_back(&read);
  return views;
}

std::vector<Kernel> Settle(Draft draft, std::span<const Array> values,
                           std::span<const Array> destinations, KernelData& data) {
  Settler settler(std::move(draft), data);
  for (size_t i = 0; i < values.size(); ++i) {
    if (!destinations[i].IsEmpty()) settler.Deliver(values[i], destinations[i]);
  }
  return settler.Finish();
}

}  // namespace lockstep::optimized
