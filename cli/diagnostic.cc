#include "lockstep/cli/diagnostic.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "lockstep/cli/source_line.h"

namespace lockstep::cli {
namespace {

std::string SourceOf(const hlo::Module& module, int line, const std::string& name) {
  for (const hlo::Computation& computation : module.computations) {
    for (const hlo::Instruction& instruction : computation.instructions) {
      if (instruction.position.line == line && instruction.name == name) {
        return SourceLine(module, instruction);
      }
    }
  }
  return "";
}

// A finding without notes still deserves the user's line.
std::optional<Diagnostic::Row> SourceRow(const hlo::Module& module, int line) {
  for (const hlo::Computation& computation : module.computations) {
    for (const hlo::Instruction& instruction : computation.instructions) {
      if (instruction.position.line != line) continue;
      std::string source = SourceLine(module, instruction);
      if (source.empty()) continue;
      return Diagnostic::Row{line, instruction.name, "comes from", std::move(source)};
    }
  }
  return std::nullopt;
}

std::string LineText(int line) { return line > 0 ? absl::StrCat(line) : ""; }

std::string PlaceText(const Diagnostic::Row& row) {
  return absl::StrCat(row.file, row.file.empty() ? "" : ":", LineText(row.line));
}

}  // namespace

Diagnostic::Row MakeRow(const hlo::Module& module, int line, const std::string& instruction,
                        std::string text) {
  return {line, instruction, std::move(text), SourceOf(module, line, instruction)};
}

Diagnostic Explain(const hlo::Module& module, const Finding& finding) {
  Diagnostic diagnostic = {finding.rule, finding.position.line, finding.message};
  for (const Finding::Note& note : finding.notes) {
    const std::string device = note.device >= 0 ? absl::StrCat("device ", note.device, " ") : "";
    diagnostic.rows.push_back(
        MakeRow(module, note.position.line, note.instruction, device + note.text));
    diagnostic.rows.back().device = note.device;
  }
  if (finding.notes.empty()) {
    if (auto row = SourceRow(module, finding.position.line)) diagnostic.rows.push_back(*row);
  }
  return diagnostic;
}

std::string ToText(const std::string& file_name, const Diagnostic& diagnostic) {
  std::string text =
      absl::StrCat(file_name, diagnostic.line > 0 ? ":" : "", LineText(diagnostic.line), ": ",
                   Label(diagnostic.rule), ": ", diagnostic.message, "\n");
  int line_width = 0;
  int name_width = 0;
  int text_width = 0;
  for (const Diagnostic::Row& row : diagnostic.rows) {
    line_width = std::max<int>(line_width, PlaceText(row).size());
    name_width = std::max<int>(name_width, row.instruction.size());
    text_width = std::max<int>(text_width, row.text.size());
  }
  for (const Diagnostic::Row& row : diagnostic.rows) {
    const std::string padded =
        absl::StrFormat("  %*s  %-*s   %-*s   %s", line_width, PlaceText(row), name_width,
                        row.instruction, text_width, row.text, row.source);
    absl::StrAppend(&text, absl::StripTrailingAsciiWhitespace(padded), "\n");
  }
  return text;
}

}  // namespace lockstep::cli
