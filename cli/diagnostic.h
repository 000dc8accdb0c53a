// A finding in the user's own terms, ready to be shown.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lockstep/fuzz/agreement/agreement.h"
#include "lockstep/spec/finding.h"
#include "lockstep/spec/hlo/module.h"

namespace lockstep::cli {

struct Diagnostic {
  struct Row {
    int line = 0;
    std::string instruction;
    std::string text;
    std::string source;  // The user's own "model.py:31", or empty.
    int device = -1;     // The first that it is about, if any.
    std::string file;    // Set where each device has a module of its own.
  };

  Rule rule;
  int line = 0;  // In the module; 0 is nowhere.
  std::string message;
  std::vector<Row> rows;
  std::vector<std::string> backends;  // Those at fault, or that found the program at fault.
  std::optional<fuzz::Difference> difference;
  std::vector<Finding::Note> waiting;  // Of a deadlock, in full: `rows` abbreviates it.
  int device = -1;                     // Of a deadlock: one that waits at `line`.
  std::string file;                    // Set by a command that reads several.
};

// A row about the instruction of that name on that line.
Diagnostic::Row MakeRow(const hlo::Module& module, int line, const std::string& instruction,
                        std::string text);

// For a deadlock, see ExplainDeadlock.
Diagnostic Explain(const hlo::Module& module, const Finding& finding);

// Reads like a compiler's diagnostic, and ends with a newline.
std::string ToText(const std::string& file_name, const Diagnostic& diagnostic);

}  // namespace lockstep::cli
