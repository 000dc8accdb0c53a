#include "lockstep/cli/report/case_witness.h"

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "lockstep/cli/report/results_picture.h"
#include "lockstep/cli/report/waits_picture.h"
#include "lockstep/fuzz/traces/history_checker.h"
#include "lockstep/fuzz/traces/printing.h"

namespace lockstep::cli {
namespace {

constexpr size_t kEventsKept = 1 << 15;
constexpr size_t kMaxEventBytes = 200;

// An outcome has the backend's handles, and calls the model's.
std::string DescribeEvent(const fuzz::Event& event) {
  if (event.kind == fuzz::Event::Kind::kBegin) return fuzz::Describe(event.request->call);
  Outcome outcome = event.outcome;
  for (uint32_t i = 0; i < outcome.handles.size(); ++i) {
    outcome.handles[i] = reference::Origin(event.id, i);
  }
  return fuzz::Describe(outcome);
}

}  // namespace

template <size_t kCapacity>
struct SharedText {
  // The size comes last, as the process may end at any point.
  void Set(const std::string& text) { size = text.copy(bytes.data(), kCapacity); }
  std::string Get() const { return {bytes.data(), std::min(size, kCapacity)}; }

  size_t size;
  std::array<char, kCapacity> bytes;
};

// Fresh shared memory is all zeros, and takes room only where it is written.
struct CaseWitness::Record {
  struct Entry {
    bool is_begin;
    CallId id;
    int thread;
    SharedText<kMaxEventBytes + sizeof("…")> text;
  };

  int run;
  size_t event_count;
  std::array<Entry, kEventsKept> events;   // A ring.
  SharedText<size_t{1} << 22> conclusion;  // JSON, or empty.
};

CaseWitness::CaseWitness(std::string backend) : backend_(std::move(backend)) {}
CaseWitness::~CaseWitness() = default;

void CaseWitness::BeginRun(int number) {
  const std::lock_guard lock(mutex_);
  record_->run = number;
  record_->event_count = 0;
  record_->conclusion.size = 0;
}

void CaseWitness::Saw(const fuzz::Event& event) {
  if (event.kind == fuzz::Event::Kind::kReturn) return;
  const std::string text = Shortened(DescribeEvent(event), kMaxEventBytes);
  const std::lock_guard lock(mutex_);
  Record::Entry& entry = record_->events[record_->event_count % kEventsKept];
  entry.is_begin = event.kind == fuzz::Event::Kind::kBegin;
  entry.id = event.id;
  entry.thread = event.thread;
  entry.text.Set(text);
  ++record_->event_count;
}

void CaseWitness::Conclude(const JsonText& conclusion) {
  if (conclusion.text().size() > record_->conclusion.bytes.size()) return;
  record_->conclusion.Set(conclusion.text());
}

void CaseWitness::Judged(const fuzz::HistoryChecker& checker) {
  const std::vector<fuzz::Effect> order = checker.Linearization();
  const auto effect_json = [](const fuzz::Effect& effect) {
    return JsonText::Tuple({effect.call, effect.events});
  };
  constexpr const char* kVerdicts[] = {"ok", "finding", "unknown"};
  const fuzz::Verdict& verdict = checker.verdict();
  Conclude(JsonText::Object(
      {{"verdict", kVerdicts[static_cast<int>(verdict.kind)]},
       {"call", verdict.call},
       {"summary", Shortened(verdict.summary, 10 * kMaxEventBytes)},
       {"eventsTaken", checker.events_taken()},
       {"effects", JsonText::Array(std::span(order).last(std::min(order.size(), kEventsKept)),
                                   effect_json)}}));
}

void CaseWitness::Found(const Finding& finding) {
  if (finding.rule == Rule::kDeadlock && !finding.notes.empty()) {
    Conclude(WaitsPicture(finding.notes, backend_));
  }
}

void CaseWitness::Compared(const DeviceValues& expected, const DeviceValues& actual,
                           std::span<const fuzz::Tolerance> tolerances) {
  if (auto picture = ResultsPicture("the reference", expected, backend_, actual, tolerances)) {
    Conclude(*picture);
  }
}

int CaseWitness::run() const { return record_->run; }

std::optional<JsonText> CaseWitness::Departure() const {
  if (record_->conclusion.size == 0) return std::nullopt;
  return JsonText::Verbatim(record_->conclusion.Get());
}

JsonText CaseWitness::HistoryPicture(int calls) const {
  const size_t count = record_->event_count;
  const size_t first = count - std::min(count, kEventsKept);
  std::vector<JsonText> events;
  events.reserve(count - first);
  for (size_t number = first; number < count; ++number) {
    const Record::Entry& entry = record_->events[number % kEventsKept];
    events.push_back(JsonText::Tuple({entry.is_begin, entry.id, entry.thread, entry.text.Get()}));
  }
  return JsonText::Object({{"kind", "history"},
                           {"callCount", calls},
                           {"firstEvent", first},
                           {"events", JsonText::Array(events)},
                           {"judgement", Departure().value_or(JsonText())}});
}

}  // namespace lockstep::cli
