#include "lockstep/cli/report/perfetto.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "absl/strings/str_cat.h"
#include "lockstep/cli/report/device_timeline.h"
#include "lockstep/cli/wording.h"

namespace lockstep::cli {
namespace {

constexpr int64_t kMicrosecondsInAStep = 1000;
// Perfetto shows a process's id after its name, and takes 0 for the kernel's.
constexpr int kFirstProcess = 100000;

class TraceWriter {
 public:
  explicit TraceWriter(const DeviceTimeline& timeline) : timeline_(timeline) {}

  std::string Write() && {
    for (const DeviceTimeline::Device& device : timeline_.devices) {
      AddName(device.number, "process_name", absl::StrCat("device ", device.number));
      AddName(device.number, "thread_name", "instructions");
      for (const DeviceTimeline::Span& span : device.spans) AddSpan(device.number, span);
      for (const DeviceTimeline::Flight& flight : device.flights) AddFlight(device.number, flight);
    }
    for (const DeviceTimeline::Exchange& exchange : timeline_.exchanges) AddFlows(exchange);
    const JsonText about = JsonText::Object(
        {{"lockstep", "trace-events"},
         {"version", 1},
         {"clock", "Logical, not measured: a millisecond is one step of the reference."}});
    return absl::StrCat("{\"metadata\":", about.text(), ",\"traceEvents\":[", events_, "\n]}\n");
  }

 private:
  // `more` is an object with the members that this phase has beyond those of all.
  void Add(const char* phase, int device, int64_t time, const char* category,
           const std::string& name, const JsonText& more) {
    const int process = kFirstProcess + device;
    absl::StrAppend(&events_, events_.empty() ? "\n" : ",\n", R"({"ph":")", phase, R"(","pid":)",
                    process, R"(,"tid":)", process, R"(,"ts":)", time, R"(,"cat":")", category,
                    R"(","name":)", JsonText(name).text(), ",", more.text().substr(1));
  }

  void AddName(int device, const char* what, const std::string& name) {
    Add("M", device, 0, "__metadata", what,
        JsonText::Object({{"args", JsonText::Object({{"name", name}})}}));
  }

  std::string NameOf(const DeviceTimeline::Span& span) const {
    using enum DeviceLog::Kind;
    if (span.kind == kCut) return Counted(span.count, "event") + " left out";
    const std::string& name = timeline_.sites[span.site].name;
    if (span.kind == kWait) return "waits at " + name;
    if (span.kind == kStuck) return "never gets past " + name;
    return span.count > 1 ? absl::StrCat(name, " and ", span.count - 1, " more") : name;
  }

  void AddSpan(int device, const DeviceTimeline::Span& span) {
    JsonText arguments = JsonText::Object({});
    if (span.site >= 0) {
      const Site& site = timeline_.sites[span.site];
      arguments = JsonText::Object({{"opcode", site.opcode},
                                    {"shape", site.shape},
                                    {"line", site.line},
                                    {"source", site.source}});
    }
    Add("X", device, span.begin * kMicrosecondsInAStep, Name(span.kind), NameOf(span),
        JsonText::Object(
            {{"dur", (span.end - span.begin) * kMicrosecondsInAStep}, {"args", arguments}}));
  }

  // Asynchronous slices of one name share a track, so the instruction is an argument.
  void AddFlight(int device, const DeviceTimeline::Flight& flight) {
    const Site& site = timeline_.sites[flight.site];
    const JsonText id = JsonText::Object({{"local", absl::StrCat("0x", absl::Hex(++last_id_))}});
    const JsonText arguments = JsonText::Object(
        {{"instruction", site.name}, {"peers", flight.peers}, {"ended", flight.has_ended}});
    Add("b", device, flight.begin * kMicrosecondsInAStep, "flight", site.opcode,
        JsonText::Object({{"id2", id}, {"args", arguments}}));
    Add("e", device, flight.end * kMicrosecondsInAStep, "flight", site.opcode,
        JsonText::Object({{"id2", id}}));
  }

  // A collective's flows come from the last member to start, which is who the others wait for.
  void AddFlows(const DeviceTimeline::Exchange& exchange) {
    const DeviceTimeline::Point& from =
        *std::ranges::max_element(exchange.starts, {}, &DeviceTimeline::Point::step);
    const auto middle = [](int64_t step) {
      return step * kMicrosecondsInAStep + kMicrosecondsInAStep / 2;
    };
    const std::string& name = timeline_.sites[exchange.site].name;
    for (const DeviceTimeline::Point& to : exchange.dones) {
      ++last_id_;
      Add("s", from.device, middle(from.step), "transfer", name,
          JsonText::Object({{"id", last_id_}}));
      Add("f", to.device, middle(to.step), "transfer", name,
          JsonText::Object({{"id", last_id_}, {"bp", "e"}}));
    }
  }

  const DeviceTimeline& timeline_;
  std::string events_;
  int64_t last_id_ = 0;
};

}  // namespace

std::string PerfettoTrace(const DeviceLog& log, const hlo::Module& module) {
  std::vector<int> devices(log.devices());
  std::iota(devices.begin(), devices.end(), 0);
  const hlo::Module* const modules[] = {&module};
  return TraceWriter(LayOut(log, modules, devices)).Write();
}

}  // namespace lockstep::cli
