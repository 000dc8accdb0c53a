#include "lockstep/cli/deadlock.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "lockstep/cli/wording.h"

namespace lockstep::cli {
namespace {

using Note = Finding::Note;
using Notes = std::vector<const Note*>;

constexpr int kMaxListed = 6;  // Ranges in a list of devices, and devices in a cycle.
constexpr int kMaxRowsForOnePlace = 4;
constexpr int kMaxPlaces = 8;

std::string Devices(const std::set<int>& devices) {
  std::vector<std::string> ranges;
  int unlisted = devices.size();
  for (auto at = devices.begin(); at != devices.end() && ranges.size() < kMaxListed;) {
    const int first = *at;
    int last = first;
    for (++at; at != devices.end() && *at == last + 1; ++at) ++last;
    ranges.push_back(first == last ? absl::StrCat(first) : absl::StrCat(first, "-", last));
    unlisted -= last - first + 1;
  }
  return absl::StrCat(devices.size() == 1 ? "device " : "devices ", absl::StrJoin(ranges, ", "),
                      unlisted > 0 ? absl::StrCat(" and ", unlisted, " more") : "");
}

std::string Waits(const std::set<int>& waiters, const std::set<int>& awaited) {
  std::string waits = Devices(waiters) + (waiters.size() == 1 ? " waits" : " wait");
  if (awaited.empty()) return waits;
  if (awaited == waiters) return waits + (waiters.size() == 1 ? " for itself" : " for each other");
  return absl::StrCat(waits, " for ", Devices(awaited));
}

// The root of a deadlock, and a place that shows it.
struct Cause {
  std::string text;
  const Note* note = nullptr;
};

std::map<int, const Note*> ByDevice(const std::vector<Note>& notes) {
  std::map<int, const Note*> waiting;
  for (const Note& note : notes) waiting[note.device] = &note;
  return waiting;
}

Cause FinishedDevices(const std::map<int, const Note*>& waiting, const std::set<int>& finished) {
  std::set<int> waiters;
  for (const auto& [device, note] : waiting) {
    for (int peer : note->waits_for) {
      if (finished.contains(peer)) waiters.insert(device);
    }
  }
  return {
      Waits(waiters, finished) + (finished.size() == 1 ? ", which has finished and never arrives"
                                                       : ", which have finished and never arrive"),
      waiting.at(*waiters.begin())};
}

Cause Cycle(const std::map<int, const Note*>& waiting, const std::vector<int>& path) {
  const int device = path.front();
  if (path.size() == 1) return {Waits({device}, {device}), waiting.at(device)};
  const auto elided = path.size() > kMaxListed ? path.begin() + kMaxListed - 2 : path.end();
  return {absl::StrCat(path.size(), " devices wait in a cycle, ",
                       absl::StrJoin(path.begin(), elided, " -> "),
                       elided == path.end() ? "" : absl::StrCat(" -> ... -> ", path.back()), " -> ",
                       device),
          waiting.at(device)};
}

// One row for devices that wait at the same instruction.
Diagnostic::Row RowFor(const hlo::Module& module, const Notes& notes) {
  const Note& first = *notes.front();
  std::set<int> waiters;
  std::set<int> awaited;
  for (const Note* note : notes) {
    waiters.insert(note->device);
    awaited.insert(note->waits_for.begin(), note->waits_for.end());
  }
  std::string text = Waits(waiters, awaited);
  if (!first.text.empty() &&
      std::ranges::all_of(notes, [&](const Note* note) { return note->text == first.text; })) {
    absl::StrAppend(&text, " (", first.text, ")");
  }
  Diagnostic::Row row = MakeRow(module, first.position.line, first.instruction, std::move(text));
  row.device = first.device;
  return row;
}

std::vector<Diagnostic::Row> Rows(const hlo::Module& module, const Finding& deadlock) {
  std::map<std::pair<int, std::string>, Notes> places;
  for (const Note& note : deadlock.notes) {
    places[{note.position.line, note.instruction}].push_back(&note);
  }
  std::vector<Diagnostic::Row> rows;
  int shown = 0;
  for (const auto& [place, notes] : places) {
    if (shown++ == kMaxPlaces) {
      rows.push_back({.text = "and at " + Counted(places.size() - kMaxPlaces, "more place")});
      break;
    }
    if (notes.size() > kMaxRowsForOnePlace) {
      rows.push_back(RowFor(module, notes));
    } else {
      for (const Note* note : notes) rows.push_back(RowFor(module, {note}));
    }
  }
  return rows;
}

}  // namespace

DeadlockRoot RootOf(const std::vector<Note>& notes) {
  const std::map<int, const Note*> waiting = ByDevice(notes);
  std::set<int> finished;
  for (const Note& note : notes) {
    for (int peer : note.waits_for) {
      if (!waiting.contains(peer)) finished.insert(peer);
    }
  }
  if (!finished.empty() || waiting.empty()) return {.finished = {finished.begin(), finished.end()}};
  std::vector<int> path;
  std::set<int> seen;
  int device = waiting.begin()->first;
  while (seen.insert(device).second) {
    path.push_back(device);
    if (waiting.at(device)->waits_for.empty()) return {};
    device = waiting.at(device)->waits_for.front();
  }
  return {.cycle = {std::ranges::find(path, device), path.end()}};
}

Diagnostic ExplainDeadlock(const hlo::Module& module, const Finding& deadlock) {
  const std::map<int, const Note*> waiting = ByDevice(deadlock.notes);
  const auto [finished, cycle] = RootOf(deadlock.notes);
  std::optional<Cause> cause;
  if (!finished.empty()) cause = FinishedDevices(waiting, {finished.begin(), finished.end()});
  if (!cycle.empty()) cause = Cycle(waiting, cycle);
  return {.rule = deadlock.rule,
          .line = cause ? cause->note->position.line : deadlock.position.line,
          .message = cause ? cause->text : deadlock.message,
          .rows = Rows(module, deadlock),
          .waiting = deadlock.notes,
          .device = cause ? cause->note->device : -1};
}

std::string WaitingDevices(const Finding& deadlock) {
  std::set<int> devices;
  for (const Note& note : deadlock.notes) devices.insert(note.device);
  return Devices(devices);
}

}  // namespace lockstep::cli
