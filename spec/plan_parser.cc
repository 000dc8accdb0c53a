#include "lockstep/spec/plan_parser.h"

#include <map>
#include <optional>
#include <set>
#include <tuple>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "lockstep/spec/mistaken_files.h"
#include "lockstep/spec/plan_lexer.h"
#include "lockstep/spec/text.h"

namespace lockstep {
namespace {

constexpr std::string_view kTailOpening = "Total bytes used";

void ReadProperty(PlanLexer& reader, Plan::Allocation& allocation) {
  if (reader.Accept("color")) {
    allocation.color = reader.Number<int64_t>("a color");
  } else if (reader.Accept("parameter")) {
    const int number = reader.Number<int>("a parameter number");
    if (reader.Accept(", shape")) reader.SkipShape();
    reader.Expect("at ShapeIndex");
    allocation.parameter = {number, reader.Index()};
  } else if (reader.Accept("output shape is")) {
    reader.SkipShape();
  } else if (reader.Accept("page")) {
    reader.Number<int64_t>("a page");
  } else if (reader.Accept("constant")) {
    allocation.is_constant = true;
  } else if (reader.Accept("thread-local")) {
    allocation.is_thread_local = true;
  } else if (reader.Accept("maybe-live-out")) {
    allocation.maybe_live_out = true;
  } else if (reader.Accept("preallocated-temp")) {
    allocation.is_temporary = true;
  } else {
    reader.Fail("unknown property of an allocation");
  }
}

Plan::Allocation ReadAllocation(PlanLexer& reader, size_t expected_number) {
  if (reader.Number<size_t>("the number of an allocation") != expected_number) {
    reader.Fail(absl::StrCat("expected allocation ", expected_number));
  }
  reader.Expect(":");
  if (reader.Peek("0x")) {  // Old versions of XLA print an address.
    reader.Name();
    reader.Expect(",");
  }
  reader.Expect("size");
  Plan::Allocation allocation = {.size = reader.Number<int64_t>("a size")};
  while (reader.Accept(",")) ReadProperty(reader, allocation);
  reader.Expect(":");
  reader.ExpectEndOfLine();
  return allocation;
}

// The id says nothing that the name does not.
Plan::Value ReadName(PlanLexer& reader) {
  Plan::Value value;
  reader.Expect("<");
  reader.Number<int64_t>("the id of a value");
  value.instruction = reader.Name();
  if (reader.Peek("{")) value.index = reader.Index();
  return value;
}

bool StartsEntry(PlanLexer& reader) {
  return reader.Peek("allocation") || reader.Peek("value:") || reader.Peek(kTailOpening);
}

// It says nothing that the module does not, and ends with its line unless it has been wrapped.
void SkipShapeOfValue(PlanLexer& reader) {
  int64_t open = 0;
  bool has_begun = false;
  do {
    for (const char c : reader.RestOfLine()) {
      open += Nesting(c);
      has_begun |= !absl::ascii_isspace(c);
    }
  } while ((open > 0 || !has_begun) && reader.ok() && !reader.AtEnd() && !StartsEntry(reader));
}

Plan::Value ReadValue(PlanLexer& reader) {
  const int line = reader.Position().line;
  Plan::Value value = ReadName(reader);
  value.line = line;
  value.is_phi = reader.Accept("(phi)");
  if (reader.Accept("@")) value.color = reader.Number<int64_t>("a color");
  reader.Expect(">");
  reader.Expect("(size=");
  value.size = reader.Number<int64_t>("a size");
  reader.Expect(",");
  reader.Expect("offset=");
  value.offset = reader.Number<int64_t>("an offset");
  reader.Expect("):");
  SkipShapeOfValue(reader);
  return value;
}

void ReadEntry(PlanLexer& reader, Plan& plan) {
  if (reader.Accept("allocation")) {
    plan.allocations.push_back(ReadAllocation(reader, plan.allocations.size()));
  } else if (!plan.allocations.empty() && reader.Accept("value:")) {
    plan.allocations.back().values.push_back(ReadValue(reader));
  } else {
    reader.Fail(plan.allocations.empty() ? "expected an allocation"
                                         : "expected an allocation or a value");
  }
}

using Position = std::pair<std::string, ShapeIndex>;

// Whether the line of an instruction shows a `foo-start` that stands for an async-start of a foo.
bool ShowsShortSyntax(std::string_view line) {
  const size_t end = line.find("-start(");
  if (end == std::string_view::npos) return false;
  const std::string_view before = line.substr(0, end);
  const std::string_view operation = before.substr(before.rfind(' ') + 1);
  return operation != "async" && operation != "copy" && operation != "all-reduce" &&
         operation != "all-gather" && operation != "collective-permute";
}

// XLA lists the result of a `foo-start` under the name of the foo, which a module in that syntax
// does not show. "Used values" tells where each value appears, so the start's name can be added.
void NameAsynchronousResults(std::string_view used_values, Plan& plan) {
  std::multimap<Position, Position> results;  // By the value's own name.
  std::set<std::string> starts;
  Position current;
  for (PlanLexer lines(used_values); !lines.AtEnd() && lines.ok();) {
    const std::string_view line = lines.RestOfLine();
    PlanLexer reader(line);
    if (reader.Peek("<")) {
      Plan::Value value = ReadName(reader);
      current = {std::move(value.instruction), std::move(value.index)};
    } else if (reader.Accept("from instruction:")) {
      if (ShowsShortSyntax(line)) starts.insert(current.first);
    } else {
      const Position position = {reader.Name(), reader.Index()};
      if (reader.ok() && position.first != current.first && !position.second.empty() &&
          position.second[0] == 1) {
        results.emplace(current, position);
      }
    }
  }
  for (Plan::Allocation& allocation : plan.allocations) {
    std::vector<Plan::Value>& values = allocation.values;
    for (size_t i = 0, count = values.size(); i < count; ++i) {
      const auto [first, last] = results.equal_range({values[i].instruction, values[i].index});
      for (auto result = first; result != last; ++result) {
        if (!starts.contains(result->second.first)) continue;
        Plan::Value renamed = values[i];
        std::tie(renamed.instruction, renamed.index) = result->second;
        values.push_back(std::move(renamed));
      }
    }
  }
}

}  // namespace

absl::StatusOr<Plan> ParsePlan(std::string_view text, std::string_view file_name) {
  const auto error = [&](PlanLexer::Place place, const std::string& cause) {
    return absl::InvalidArgumentError(
        absl::StrCat(std::string(file_name), ":", place.line, ":", place.column, ": ", cause));
  };
  PlanLexer reader(WithoutByteOrderMark(text));
  if (reader.AtEnd()) return error({1, 1}, "the text is empty");
  if (!reader.Accept("BufferAssignment:")) {
    constexpr const char* kNoPlan =
        "this is not a buffer assignment, which begins with `BufferAssignment:`";
    return error({1, 1}, ExplainMistakenFile(text, FileKind::kPlan).value_or(kNoPlan));
  }
  reader.ExpectEndOfLine();
  Plan plan;
  while (reader.ok() && !reader.AtEnd() && !reader.Peek(kTailOpening)) ReadEntry(reader, plan);
  if (!reader.ok()) return error(reader.Position(), reader.error());
  NameAsynchronousResults(reader.Rest(), plan);
  return plan;
}

std::string Print(const Plan& plan) {
  constexpr const char* kShape = "<unknown shape>";
  std::string text = "BufferAssignment:\n";
  int64_t id = 0;
  for (int number = 0; number < plan.allocations.size(); ++number) {
    const Plan::Allocation& allocation = plan.allocations[number];
    absl::StrAppend(&text, "allocation ", number, ": size ", allocation.size);
    if (allocation.color != 0) absl::StrAppend(&text, ", color ", allocation.color);
    if (allocation.parameter) {
      absl::StrAppend(&text, ", parameter ", allocation.parameter->number, ", shape |", kShape,
                      "| at ShapeIndex ", ToString(allocation.parameter->index));
    }
    absl::StrAppend(&text, allocation.is_constant ? ", constant" : "",
                    allocation.is_thread_local ? ", thread-local" : "",
                    allocation.maybe_live_out ? ", maybe-live-out" : "",
                    allocation.is_temporary ? ", preallocated-temp" : "", ":\n");
    for (const Plan::Value& value : allocation.values) {
      absl::StrAppend(&text, " value: <", id++, " ", value.instruction,
                      value.index.empty() ? "" : ToString(value.index),
                      value.is_phi ? " (phi)" : "", " @", value.color, "> (size=", value.size,
                      ",offset=", value.offset, "): ", kShape, "\n");
    }
  }
  return text;
}

}  // namespace lockstep
