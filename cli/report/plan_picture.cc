#include "lockstep/cli/report/plan_picture.h"

#include <algorithm>
#include <climits>
#include <map>
#include <tuple>

#include "absl/strings/str_cat.h"
#include "lockstep/cli/report/sites.h"

namespace lockstep::cli {
namespace {

namespace audit = reference::audit;
using audit::kNone;

constexpr int kMaxStepsDrawn = 1 << 17;
constexpr size_t kMaxBoxesDrawn = 1 << 18;

// A slice over some steps, or with no slice the window of `start`.
struct Box {
  int slice = kNone;
  int start = kNone;  // The site of the asynchronous operation that holds it.
  audit::Role role = audit::Role::kScratch;
  int first = 0;
  int last = 0;

  auto operator<=>(const Box&) const = default;
  int DistanceTo(int step) const { return std::max({first - step, step - last, 0}); }
};

// Sorts them, and makes one of those that differ only in their steps and touch.
void MergeBoxes(std::vector<Box>& boxes) {
  std::ranges::sort(boxes);
  std::vector<Box> merged;
  for (const Box& box : boxes) {
    Box* const open = merged.empty() ? nullptr : &merged.back();
    if (open != nullptr && box.first <= open->last &&
        std::tie(box.slice, box.start, box.role) ==
            std::tie(open->slice, open->start, open->role)) {
      open->last = std::max(open->last, box.last);
    } else {
      merged.push_back(box);
    }
  }
  boxes = std::move(merged);
}

int StepsIn(const audit::Block& block) {
  int count = 0;
  audit::ForEachStep(block, [&](const audit::Step&) { ++count; });
  return count;
}

std::string Purpose(const Plan::Allocation& allocation) {
  if (allocation.parameter) return absl::StrCat("parameter ", allocation.parameter->number);
  if (allocation.is_constant) return "constant";
  if (allocation.maybe_live_out) return "output";
  return allocation.is_temporary ? "temporary" : "";
}

class PlanLayout {
 public:
  PlanLayout(const audit::Context& context, const std::vector<const audit::Step*>& steps,
             std::span<const audit::Clash> clashes)
      : context_(context), steps_(steps), clashes_(clashes) {
    for (const audit::Clash& clash : clashes) steps_of_[clash.at];
    for (int step = 0; step < std::ssize(steps); ++step) {
      const auto entry = steps_of_.find(steps[step]->instruction);
      if (entry != steps_of_.end()) entry->second.push_back(step);
    }
    const int count = static_cast<int>(steps.size());
    const int middle =
        clashes.empty() || steps_of_[clashes[0].at].empty() ? 0 : steps_of_[clashes[0].at][0];
    begin_ = std::max(std::min(middle - kMaxStepsDrawn / 2, count - kMaxStepsDrawn), 0);
    end_ = std::min(begin_ + kMaxStepsDrawn, count);
  }

  void Add(const audit::Value& value, int first, int last) {
    if (value.kind == audit::Value::Kind::kUndefined || last < begin_ || first >= end_) return;
    // The step of a loop or conditional only closes its blocks, and its result is there already.
    if (first > 0 && !steps_[first]->blocks.empty()) --first;
    boxes_.push_back({.slice = value.slice, .first = first, .last = last});
    for (int slice : value.other_slices) {
      boxes_.push_back({.slice = slice, .first = first, .last = last});
    }
    if (value.start == nullptr) return;
    const int start = SiteOf(*value.start);
    boxes_.push_back({value.slice, start, value.role, first, last});
    windows_.push_back({.start = start, .first = first, .last = last});
  }

  JsonText ToJson(const std::string& module_name, const std::string& plan_name) && {
    MergeBoxes(boxes_);
    MergeBoxes(windows_);
    const JsonText clashes =
        JsonText::Array(clashes_, [&](const auto& clash) { return ClashJson(clash); });
    const size_t box_count = boxes_.size();
    KeepLargestBoxes();
    const auto box_json = [&](const Box& box) { return BoxJson(box); };
    const JsonText boxes = JsonText::Array(boxes_, box_json);
    const JsonText steps =
        JsonText::Array(std::span(steps_).subspan(begin_, end_ - begin_),
                        [&](const audit::Step* step) { return SiteOf(*step->instruction); });
    const JsonText blocks = BlocksJson();
    const JsonText values = JsonText::Array(slices_, [&](int slice) { return ValueJson(slice); });
    const auto allocation_json = [](const Plan::Allocation& allocation) {
      return JsonText::Tuple({allocation.size, Purpose(allocation)});
    };
    return JsonText::Object(
        {{"kind", "plan"},
         {"module", module_name},
         {"plan", plan_name},
         {"stepCount", steps_.size()},
         {"firstStep", begin_},
         {"steps", steps},
         {"blocks", blocks},
         {"allocations", JsonText::Array(context_.plan.allocations, allocation_json)},
         {"values", values},
         {"boxCount", box_count},
         {"boxes", boxes},
         {"windows", JsonText::Array(windows_, box_json)},
         {"clashes", clashes},
         {"sites", sites_.ToJson()}});
  }

 private:
  int SiteOf(const hlo::Instruction& instruction) {
    return sites_.NumberOf(context_.module, instruction);
  }

  // The number under which the picture lists a slice.
  int ValueOf(int slice) {
    if (slice == kNone) return kNone;
    const auto [entry, is_new] = values_.try_emplace(slice, slices_.size());
    if (is_new) slices_.push_back(slice);
    return entry->second;
  }

  JsonText ValueJson(int number) {
    const audit::Slice& slice = context_.slices[number];
    return JsonText::Tuple({slice.Name(), ShortShape(*slice.shape), SiteOf(*slice.instruction),
                            slice.bytes.allocation, slice.bytes.begin, slice.bytes.end});
  }

  JsonText BoxJson(const Box& box) {
    if (box.start == kNone) return JsonText::Tuple({ValueOf(box.slice), box.first, box.last});
    constexpr const char* kRoles[] = {"source", "destination", "context"};
    return JsonText::Tuple(
        {ValueOf(box.slice), box.first, box.last, box.start, kRoles[static_cast<int>(box.role)]});
  }

  // A slice that nothing needs gets a box at that step.
  Box NearestBox(int slice, int step) const {
    std::optional<Box> nearest;
    for (const Box& box : std::ranges::equal_range(boxes_, slice, {}, &Box::slice)) {
      if (box.start == kNone && (!nearest || box.DistanceTo(step) < nearest->DistanceTo(step))) {
        nearest = box;
      }
    }
    return nearest.value_or(Box{.slice = slice, .first = step, .last = step});
  }

  // An instruction has a step for each call of its computation. The clash is at the one where its
  // slices are needed. It has no boxes if it is about no slice, or lies outside the picture.
  JsonText ClashJson(const audit::Clash& clash) {
    std::vector<int> slices = {clash.first.slice, clash.second.slice};
    std::erase(slices, kNone);
    std::vector<int> steps = steps_of_[clash.at];
    if (steps.empty() && !slices.empty()) {
      steps = {std::max(NearestBox(slices[0], begin_).first, begin_)};
    }
    std::erase_if(steps, [&](int step) { return step < begin_ || step >= end_; });
    const auto distance = [&](int step) {
      int sum = 0;
      for (int slice : slices) sum += NearestBox(slice, step).DistanceTo(step);
      return sum;
    };
    if (steps.empty()) slices.clear();
    const int step = steps.empty() ? kNone : std::ranges::min(steps, {}, distance);
    return JsonText::Object({{"finding", clash.finding},
                             {"rule", Label(clash.rule)},
                             {"site", SiteOf(*clash.at)},
                             {"step", step},
                             {"boxes", JsonText::Array(slices, [&](int slice) {
                                return BoxJson(NearestBox(slice, step));
                              })}});
  }

  void KeepLargestBoxes() {
    if (boxes_.size() <= kMaxBoxesDrawn) return;
    std::ranges::stable_sort(boxes_, std::greater(), [&](const Box& box) {
      return context_.slices[box.slice].bytes.end - context_.slices[box.slice].bytes.begin;
    });
    boxes_.resize(kMaxBoxesDrawn);
  }

  // The audit takes a loop's body before its condition, and a conditional's branches in order.
  JsonText BlocksJson() {
    std::vector<JsonText> blocks;
    for (int step = begin_; step < end_; ++step) {
      const audit::Step& owner = *steps_[step];
      const bool is_loop = owner.kind == audit::Step::Kind::kLoop;
      int end = step;
      for (size_t i = 0; i < owner.blocks.size(); ++i) {
        const int first = end - StepsIn(owner.blocks[is_loop ? 1 - i : i]);
        const std::string part = !is_loop ? absl::StrCat("branch ", i)
                                 : i == 0 ? "body"
                                          : "condition";
        blocks.push_back(JsonText::Tuple({SiteOf(*owner.instruction), part, first, end - 1}));
        end = first;
      }
    }
    return JsonText::Array(blocks);
  }

  const audit::Context& context_;
  const std::vector<const audit::Step*>& steps_;
  std::span<const audit::Clash> clashes_;
  std::map<const hlo::Instruction*, std::vector<int>> steps_of_;  // Of those where a clash is.
  int begin_ = 0;                                                 // Of the steps that are drawn.
  int end_ = 0;
  std::vector<Box> boxes_;
  std::vector<Box> windows_;
  Sites sites_;
  std::vector<int> slices_;  // By value of the picture.
  std::map<int, int> values_;
};

}  // namespace

void PlanPainter::Needs(int value, bool is_needed) {
  const int step = static_cast<int>(steps_.size()) - 1;
  if (!is_needed) {
    needs_[latest_needs_[value]].first = step;
    return;
  }
  if (value >= std::ssize(latest_needs_)) latest_needs_.resize(value + 1);
  latest_needs_[value] = needs_.size();
  needs_.push_back({value, INT_MAX, step});
}

void PlanPainter::Finished(const audit::Context& context, const audit::Timeline& timeline,
                           std::span<const audit::Clash> clashes) {
  std::ranges::reverse(steps_);
  const int last = static_cast<int>(steps_.size()) - 1;
  PlanLayout layout(context, steps_, clashes);
  for (const Need& need : needs_) {
    layout.Add(timeline.values[need.value], std::max(last - need.first, -1), last - need.last);
  }
  picture_ = std::move(layout).ToJson(module_name_, plan_name_);
}

}  // namespace lockstep::cli
