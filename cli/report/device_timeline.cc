#include "lockstep/cli/report/device_timeline.h"

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "lockstep/cli/report/waits_picture.h"
#include "lockstep/cli/wording.h"

namespace lockstep::cli {
namespace {

using Side = DeviceLog::Seat::Side;

constexpr size_t kMaxDevicesDrawn = 1024;
constexpr int64_t kMaxEmptySteps = 4;

std::string Peers(const DeviceLog::Transfer& transfer) {
  if (transfer.start->is_host_transfer) return "with the host";
  if (transfer.seats.empty()) return "with no other device";
  return absl::StrJoin(transfer.seats, ", ", [](std::string* text, const DeviceLog::Seat& seat) {
    if (seat.side == Side::kMember) {
      return absl::StrAppend(text, "among ", Counted(seat.peer, "device"));
    }
    absl::StrAppend(text, seat.side == Side::kSource ? "to" : "from", " device ", seat.peer);
  });
}

class TimelineLayout {
 public:
  TimelineLayout(const DeviceLog& log, Modules modules, const std::vector<int>& devices)
      : modules_(modules) {
    for (int device : devices) logged_.emplace_back(device, log.SpansOf(device));
  }

  DeviceTimeline Make() && {
    PlaceSteps();
    for (const auto& [number, spans] : logged_) {
      timeline_.devices.push_back({number});
      for (const DeviceLog::Span& span : spans) Add(timeline_.devices.back(), span);
    }
    std::erase_if(timeline_.exchanges, [](const DeviceTimeline::Exchange& exchange) {
      return exchange.starts.empty() || exchange.dones.empty();
    });
    return std::move(timeline_);
  }

 private:
  void PlaceSteps() {
    places_[0] = 0;
    for (const auto& [number, spans] : logged_) {
      for (const DeviceLog::Span& span : spans) places_.insert({{span.begin, 0}, {span.end, 0}});
    }
    int64_t previous = 0;
    for (auto& [step, place] : places_) {
      timeline_.steps += std::min(step - std::exchange(previous, step), kMaxEmptySteps);
      place = timeline_.steps;
    }
  }

  int64_t PlaceOf(int64_t step) const { return std::prev(places_.upper_bound(step))->second; }

  int SiteOf(int device, const hlo::Instruction& instruction) {
    return timeline_.sites.NumberOf(*modules_[device % modules_.size()], instruction);
  }

  void Add(DeviceTimeline::Device& device, const DeviceLog::Span& span) {
    const int site = span.instruction != nullptr ? SiteOf(device.number, *span.instruction) : -1;
    device.spans.push_back({span.kind, site, PlaceOf(span.begin), PlaceOf(span.end), span.count});
    if (span.transfer == nullptr) return;
    const DeviceLog::Transfer& transfer = *span.transfer;
    const int start = SiteOf(device.number, *transfer.start);
    if (drawn_.insert(&transfer).second) {
      device.flights.push_back({start, PlaceOf(transfer.begin),
                                transfer.end ? PlaceOf(*transfer.end) : timeline_.steps,
                                transfer.end.has_value(), Peers(transfer)});
    }
    const bool is_start = span.kind == DeviceLog::Kind::kStart;
    for (const DeviceLog::Seat& seat : transfer.seats) {
      if (seat.side == (is_start ? Side::kTarget : Side::kSource)) continue;
      std::vector<DeviceTimeline::Exchange>& exchanges = timeline_.exchanges;
      const auto [entry, is_new] = exchanges_.try_emplace(seat.meeting.get(), exchanges.size());
      if (is_new) exchanges.push_back({start, seat.side == Side::kMember});
      DeviceTimeline::Exchange& exchange = exchanges[entry->second];
      (is_start ? exchange.starts : exchange.dones).push_back({device.number, PlaceOf(span.begin)});
    }
  }

  Modules modules_;
  std::vector<std::pair<int, std::vector<DeviceLog::Span>>> logged_;
  std::map<int64_t, int64_t> places_;  // By the log's step.
  std::unordered_set<const DeviceLog::Transfer*> drawn_;
  std::unordered_map<const DeviceLog::Meeting*, size_t> exchanges_;
  DeviceTimeline timeline_;
};

JsonText DeviceJson(const DeviceTimeline::Device& device) {
  const auto span_json = [](const DeviceTimeline::Span& span) {
    return JsonText::Tuple({Name(span.kind), span.site, span.begin, span.end, span.count});
  };
  const auto flight_json = [](const DeviceTimeline::Flight& flight) {
    return JsonText::Tuple({flight.site, flight.begin, flight.end, flight.has_ended, flight.peers});
  };
  return JsonText::Object({{"number", device.number},
                           {"spans", JsonText::Array(device.spans, span_json)},
                           {"flights", JsonText::Array(device.flights, flight_json)}});
}

JsonText ExchangeJson(const DeviceTimeline::Exchange& exchange) {
  const auto point_json = [](const DeviceTimeline::Point& point) {
    return JsonText::Tuple({point.device, point.step});
  };
  return JsonText::Tuple({exchange.is_collective, JsonText::Array(exchange.starts, point_json),
                          JsonText::Array(exchange.dones, point_json)});
}

}  // namespace

DeviceTimeline LayOut(const DeviceLog& log, Modules modules, const std::vector<int>& devices) {
  return TimelineLayout(log, modules, devices).Make();
}

void DrawDevices(const DeviceLog& log, Modules modules, const std::optional<Finding>& finding,
                 const std::string& origin, Page& page) {
  std::vector<int> notable;
  if (finding && (finding->rule == Rule::kDeadlock || finding->rule == Rule::kNeedsBuffering)) {
    notable = NotableDevices(finding->notes);
    page.Add(WaitsPicture(finding->notes));
  }
  std::set<int> drawn(notable.begin(), notable.end());
  for (int device = 0; device < log.devices() && drawn.size() < kMaxDevicesDrawn; ++device) {
    drawn.insert(device);
  }
  const DeviceTimeline timeline = LayOut(log, modules, {drawn.begin(), drawn.end()});
  page.Add(JsonText::Object({{"kind", "devices"},
                             {"origin", origin},
                             {"deviceCount", log.devices()},
                             {"notable", JsonText::Array(notable)},
                             {"steps", timeline.steps},
                             {"sites", timeline.sites.ToJson()},
                             {"devices", JsonText::Array(timeline.devices, DeviceJson)},
                             {"exchanges", JsonText::Array(timeline.exchanges, ExchangeJson)}}),
           finding.has_value());
}

void DrawReferenceRun(const DeviceLog& log, const hlo::Module& module,
                      const std::optional<Finding>& finding, const std::string& name, Page& page) {
  const hlo::Module* const modules[] = {&module};
  DrawDevices(log, modules, finding,
              absl::StrCat(name, " on the reference, at send capacity ", log.send_capacity(), "."),
              page);
}

const char* Name(DeviceLog::Kind kind) {
  constexpr const char* kNames[] = {"compute", "start", "wait", "done", "stuck", "skip", "cut"};
  return kNames[static_cast<int>(kind)];
}

}  // namespace lockstep::cli
