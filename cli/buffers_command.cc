#include "lockstep/cli/buffers_command.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "lockstep/cli/module_file.h"
#include "lockstep/cli/progress_line.h"
#include "lockstep/cli/wording.h"
#include "lockstep/optimized/compiler/logical_buffer_analysis.h"
#include "lockstep/reference/logical_buffer_analysis.h"
#include "lockstep/spec/files.h"
#include "lockstep/spec/hlo/transfers.h"
#include "lockstep/spec/hlo/verifier.h"

namespace lockstep::cli {
namespace {

using Position = BuffersReport::Position;

// What one side's analysis says of a position.
struct Answer {
  std::optional<int> defines;
  std::vector<int> points_to;

  bool operator==(const Answer&) const = default;
};

template <typename Analysis>
Answer Ask(const Analysis& analysis, const BufferPosition& position) {
  Answer answer = {.points_to = analysis.PointsTo(position).value_or(std::vector<int>())};
  if (const auto buffer = analysis.GetBuffer(position); buffer.ok()) answer.defines = buffer->id;
  return answer;
}

std::string ToString(const Answer& answer) {
  return absl::StrCat("defines ", answer.defines ? absl::StrCat(*answer.defines) : "nothing",
                      " and points to {", absl::StrJoin(answer.points_to, ","), "}");
}

std::string Name(const Position& position) {
  return position.instruction + lockstep::ToString(position.index);
}

std::string ShapeText(const Shape& shape) {
  return shape.IsTuple() ? "tuple" : lockstep::ToString(shape.array);
}

Diagnostic Disagreement(int line, const std::string& detail) {
  return {.rule = Rule::kLogicalBuffers,
          .line = line,
          .message = "optimized differs from the reference: " + detail,
          .backends = {"optimized"}};
}

// Lists the reference's answers, and the first one that the optimized side does not share.
void Analyze(const hlo::Module& module, BuffersReport& report) {
  const reference::LogicalBufferAnalysis reference(module);
  const optimized::LogicalBufferAnalysis optimized(module);
  report.buffers.resize(reference.size());
  for (int c = 0; c < module.computations.size(); ++c) {
    const hlo::Computation& computation = module.computations[c];
    for (int i = 0; i < computation.instructions.size(); ++i) {
      const hlo::Instruction& instruction = computation.instructions[i];
      for (const ShapeIndex& index : instruction.shape.Indices()) {
        const Answer expected = Ask(reference, {c, i, index});
        const Answer actual = Ask(optimized, {c, i, index});
        if (expected.defines) report.buffers[*expected.defines] = report.positions.size();
        report.positions.push_back({computation.name, instruction.name, index,
                                    ShapeText(*instruction.shape.Find(index)), expected.defines,
                                    expected.points_to});
        if (actual == expected || !report.findings.empty()) continue;
        report.findings.push_back(
            Disagreement(instruction.position.line,
                         absl::StrCat(Name(report.positions.back()), " ", ToString(actual),
                                      ", where in the reference it ", ToString(expected))));
      }
    }
  }
  if (report.findings.empty() && optimized.size() != reference.size()) {
    report.findings.push_back(Disagreement(
        0, absl::StrCat(Counted(optimized.size(), "buffer"), " instead of ", reference.size())));
  }
}

std::string Meaning(const BuffersReport& report, const Position& position) {
  if (position.defines && position.points_to == std::vector{*position.defines}) {
    return absl::StrCat("defines #", *position.defines);
  }
  if (position.points_to.empty()) return "is not analysed";
  const auto append_buffer = [&](std::string* text, int id) {
    absl::StrAppend(text, "#", id, " ", Name(report.positions[report.buffers[id]]));
  };
  return absl::StrCat(
      "points to ", absl::StrJoin(position.points_to, ", ", append_buffer),
      position.defines ? absl::StrCat("; defines #", *position.defines, ", which is unused") : "");
}

}  // namespace

absl::StatusOr<BuffersReport> Buffers(const std::string& module_path) {
  const ProgressLine progress(/*reads_standard_input=*/module_path == "-");
  progress.Show("analysing " + DisplayName(module_path));
  LOCKSTEP_ASSIGN_OR_RETURN(const ModuleFile file, ReadModule(module_path, std::nullopt));
  BuffersReport report = {file.name};
  if (const std::optional<Finding> broken = hlo::Verify(file.module)) {
    report.findings.push_back(Explain(file.module, *broken));
  } else {
    if (const absl::Status status = hlo::RefuseLateBinding(file.module); !status.ok()) {
      return file.Locate(status);
    }
    Analyze(file.module, report);
  }
  return report;
}

std::string ToText(const BuffersReport& report) {
  std::string text;
  for (auto first = report.positions.begin(); first != report.positions.end();) {
    int name_width = 0;
    int shape_width = 0;
    auto last = first;
    for (; last != report.positions.end() && last->computation == first->computation; ++last) {
      name_width = std::max<int>(name_width, Name(*last).size());
      shape_width = std::max<int>(shape_width, last->shape.size());
    }
    absl::StrAppend(&text, first->computation, "\n");
    for (; first != last; ++first) {
      absl::StrAppendFormat(&text, "  %-*s  %-*s  %s\n", name_width, Name(*first), shape_width,
                            first->shape, Meaning(report, *first));
    }
  }
  for (const Diagnostic& finding : report.findings) text += ToText(report.file, finding);
  if (report.findings.empty()) {
    absl::StrAppend(&text, report.file, ": reference and optimized agree on ",
                    Counted(report.buffers.size(), "logical buffer"), "\n");
  }
  return text;
}

}  // namespace lockstep::cli
