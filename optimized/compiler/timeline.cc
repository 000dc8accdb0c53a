#include "lockstep/optimized/compiler/timeline.h"

#include <algorithm>
#include <utility>

namespace lockstep::optimized {
namespace {

void ExtendRange(std::vector<Interval>& range, Interval interval) {
  if (range.back().begin == interval.begin) {
    range.back().end = std::max(range.back().end, interval.end);
  } else {
    range.push_back(interval);
  }
}

}  // namespace

void Timeline::Enter(Region region) {
  region.parent = std::exchange(region_, static_cast<int>(regions_.size()));
  region.span.begin = now_;
  regions_.push_back(region);
}

void Timeline::Leave() {
  regions_[region_].span.end = now_;
  region_ = regions_[region_].parent;
}

void Timeline::Define(int value) {
  values_[value].defined_at = now_;
  values_[value].range.push_back({now_, now_});
  region_of_[value] = region_;
}

// A value from outside lives through all of a loop that uses it, but only in the branches that do.
void Timeline::ExtendTo(NotedUse use) {
  Liveness::Value& value = values_[use.value];
  if (value.is_read_only) return;
  while (use.region != region_of_[use.value]) {
    const Region& region = regions_[use.region];
    ExtendRange(value.range, {region.span.begin, region.is_loop ? region.span.end : use.time});
    use.time = region.entered_at;
    use.region = region.parent;
  }
  ExtendRange(value.range, {value.defined_at, use.time});
}

void Timeline::Finish() {
  for (const NotedUse& use : uses_) ExtendTo(use);
  for (Liveness::Value& value : values_) Normalize(value.range);
}

}  // namespace lockstep::optimized
