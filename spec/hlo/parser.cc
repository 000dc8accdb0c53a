#include "lockstep/spec/hlo/parser.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "absl/strings/str_cat.h"
#include "lockstep/spec/hlo/attributes.h"
#include "lockstep/spec/hlo/lexer.h"
#include "lockstep/spec/hlo/names.h"
#include "lockstep/spec/hlo/parse_opcode.h"
#include "lockstep/spec/hlo/parse_values.h"
#include "lockstep/spec/hlo/shape_inference.h"
#include "lockstep/spec/hlo/transfers.h"
#include "lockstep/spec/limits.h"
#include "lockstep/spec/mistaken_files.h"

namespace lockstep::hlo {
namespace {

using IndexByName = std::unordered_map<std::string_view, int>;

// Signatures point at instructions, which must stay put when the list of computations grows.
static_assert(std::is_nothrow_move_constructible_v<Computation>);

// A computation while it is being read.
struct Scope {
  Computation computation;
  IndexByName instruction_named;
  bool has_unnamed = false;
};

std::string Quoted(std::string_view name) { return std::string("'").append(name).append("'"); }

bool Contains(const std::vector<std::string_view>& names, std::string_view name) {
  return std::ranges::find(names, name) != names.end();
}

class Parser {
 public:
  Parser(std::string_view text, std::string_view file_name) : lexer_(text, file_name) {}

  absl::StatusOr<Module> Parse() && {
    const bool has_header = lexer_.PeekWord() == "HloModule";
    // Otherwise it takes a signature or an instruction, as any word may name a computation.
    if (has_header || lexer_.PeekWord() == "ENTRY") lexer_.RecognizeAsHlo();
    ParseHeader(lexer_, module_);
    do {
      if (entry_ && !lexer_.HasBraceAhead()) lexer_.FailExpecting("nothing more after the module");
      ParseNamedComputation();
    } while (!lexer_.AtEnd());
    // XLA always marks the entry, and writes it last. People seldom type these two.
    const bool is_dump = FindAttribute(module_.other_attributes, "entry_computation_layout") ||
                         (has_header && last_has_signature_);
    if (!entry_ && is_dump) {
      lexer_.FailExpecting("the ENTRY computation");
    }
    if (!lexer_.ok()) return lexer_.status();
    module_.entry = entry_.value_or(std::ssize(module_.computations) - 1);
    std::vector<std::string> names = ComputationNames(module_);
    for (size_t i = 0; i < names.size(); ++i) module_.computations[i].name = std::move(names[i]);
    return std::move(module_);
  }

 private:
  std::string_view ParseComputationName() {
    const Lexer::Nested nested(lexer_);
    const size_t start = lexer_.offset();
    if (lexer_.AcceptWord("ENTRY")) {
      if (entry_) lexer_.Fail(start, "the module already has an ENTRY");
      entry_ = -1;
    }
    if (lexer_.PeekWord() == "HloModule") lexer_.Fail(start, "a file holds only one HloModule");
    const std::string_view name = lexer_.Name("a computation");
    if (computation_named_.contains(name)) {
      lexer_.Fail(start, absl::StrCat("there is already a computation ", Quoted(name)));
    }
    return name;
  }

  void ParseNamedComputation() {
    Computation computation = {.position = lexer_.Position()};
    const size_t start = lexer_.offset();
    const std::string_view name = ParseComputationName();
    computation.name = name;
    const std::optional<Shape> result = ParseSignature();
    last_has_signature_ = result.has_value();
    const int index = ParseBody(std::move(computation));
    if (!lexer_.ok()) return;
    if (result && !EqualIgnoringLayout(*result, module_.computations[index].Root().shape)) {
      lexer_.Fail(start, absl::StrCat("the root of ", Quoted(name),
                                      " does not have the shape that its signature gives"));
    }
    computation_named_.emplace(name, index);
    if (entry_ == -1) entry_ = index;
    AttributeList attributes(lexer_);
    while (lexer_.Accept(',')) {
      if (attributes.Next() != "execution_thread") attributes.FailUnknown("a computation");
      module_.computations[index].other_attributes.push_back(
          {"execution_thread", std::string(lexer_.RawValue())});
    }
  }

  // Gives the result's shape. As in XLA, the parameters here count for nothing.
  std::optional<Shape> ParseSignature() {
    if (lexer_.Peek() != '(') return std::nullopt;
    const Lexer::Nested nested(lexer_);
    lexer_.List('(', ')', [&] {
      lexer_.Name("the name of a parameter");
      lexer_.Expect(':');
      if (AtShape(lexer_)) lexer_.RecognizeAsHlo();
      ParseShape(lexer_);
    });
    lexer_.Expect("->");
    lexer_.RecognizeAsHlo();
    return ParseShape(lexer_);
  }

  int ParseBody(Computation computation) {
    const Lexer::Nested nested(lexer_);
    Scope scope = {std::move(computation)};
    scope.computation.instructions.reserve(4);  // Moving them is slow, and few have fewer.
    std::optional<int> root;
    lexer_.Expect('{');
    do {
      const size_t start = lexer_.offset();
      const TextPosition position = lexer_.Position();
      const bool is_root = lexer_.AcceptWord("ROOT");
      if (is_root && root) lexer_.Fail(start, "the computation already has a ROOT");
      const std::string_view name =
          lexer_.Name(scope.instruction_named.empty() ? "an instruction" : "an instruction or '}'");
      if (scope.instruction_named.contains(name)) {
        lexer_.Fail(start, absl::StrCat("there is already an instruction ", Quoted(name)));
      }
      lexer_.Expect('=');
      lexer_.RecognizeAsHlo();
      const int index = ParseOperation(scope, name, position, ParseOptionalShape());
      scope.instruction_named.emplace(name, index);
      if (is_root) root = index;
    } while (lexer_.ok() && !lexer_.Accept('}'));
    scope.computation.root = root.value_or(std::ssize(scope.computation.instructions) - 1);
    return AddComputation(std::move(scope));
  }

  int AddComputation(Scope scope) {
    if (!lexer_.ok()) return 0;
    std::vector<Instruction>& instructions = scope.computation.instructions;
    if (scope.has_unnamed) {
      std::vector<std::string> names = InstructionNames(scope.computation);
      for (size_t i = 0; i < names.size(); ++i) instructions[i].name = std::move(names[i]);
    }
    int depth = 1;
    for (const Instruction& instruction : instructions) {
      for (int callee : instruction.callees) depth = std::max(depth, call_depths_[callee] + 1);
    }
    if (depth > kMaxNesting) {
      lexer_.FailLimit(lexer_.offset(),
                       absl::StrCat("calls nest more than ", kMaxNesting, " deep"));
    }
    call_depths_.push_back(depth);
    signatures_.emplace_back(module_.computations.emplace_back(std::move(scope.computation)));
    return static_cast<int>(module_.computations.size()) - 1;
  }

  std::optional<Shape> ParseOptionalShape() {
    if (!AtShape(lexer_)) return std::nullopt;
    return ParseShape(lexer_);
  }

  // From the opcode on. One without a name is nested in another's operands, and has no attributes.
  int ParseOperation(Scope& scope, std::string_view name, TextPosition position,
                     std::optional<Shape> shape) {
    const size_t start = lexer_.offset();
    Instruction instruction = {.name = std::string(name), .position = position};
    scope.has_unnamed |= name.empty();
    SetOpcode(lexer_.Word("an opcode"), instruction);
    std::optional<Instruction> wrapped = RemoveAsyncSugar(instruction);
    const bool has_shape = shape.has_value();
    if (has_shape) {
      instruction.shape = *std::move(shape);
    } else if (!CanInferShape(instruction.opcode)) {
      lexer_.Fail(start, "this instruction needs a shape before its opcode");
    }
    ParseOperands(scope, instruction);
    AttributeList attributes(lexer_);
    while (!name.empty() && lexer_.Accept(',')) {
      ParseAttribute(scope, attributes, instruction, wrapped ? *wrapped : instruction);
    }
    FinishAttributes(start, attributes, wrapped ? *wrapped : instruction);
    if (wrapped) Wrap(start, *std::move(wrapped), instruction);
    if (!has_shape && lexer_.ok()) Infer(start, scope.computation, instruction);
    if (instruction.opcode == Opcode::kAsyncDone && lexer_.ok()) {
      BindLate(scope.computation, instruction);
    }
    scope.computation.instructions.push_back(std::move(instruction));
    return static_cast<int>(scope.computation.instructions.size()) - 1;
  }

  void ParseOperands(Scope& scope, Instruction& instruction) {
    if (instruction.opcode == Opcode::kParameter) {
      lexer_.Expect('(');
      instruction.index = lexer_.Integer();
      lexer_.Expect(')');
    } else if (instruction.opcode == Opcode::kConstant) {
      lexer_.Expect('(');
      ParseConstant(lexer_, instruction);
      lexer_.Expect(')');
    } else {
      lexer_.List('(', ')', [&] { instruction.operands.push_back(ParseOperand(scope)); });
    }
  }

  int ParseOperand(Scope& scope) {
    const size_t start = lexer_.offset();
    std::optional<Shape> shape = ParseOptionalShape();
    const std::string_view word = lexer_.PeekWord();
    if (!word.empty() && lexer_.PeekPast(word.size()) == '(') {
      const Lexer::Nested nested(lexer_);
      return ParseOperation(scope, "", lexer_.Position(), std::move(shape));
    }
    const int operand = ParseReference(scope.instruction_named, "an instruction");
    if (shape && lexer_.ok()) {
      const Instruction& found = scope.computation.instructions[operand];
      if (!EqualIgnoringLayout(*shape, found.shape)) {
        lexer_.Fail(start, absl::StrCat(Quoted(found.name), " does not have the shape given here"));
      }
    }
    return operand;
  }

  int ParseReference(const IndexByName& index_by_name, const char* kind) {
    const size_t start = lexer_.offset();
    const std::string_view name = lexer_.Name(kind);
    const auto found = index_by_name.find(name);
    if (found != index_by_name.end()) return found->second;
    lexer_.Fail(start, absl::StrCat(Quoted(name), " is not ", kind, " defined before this"));
    return 0;
  }

  // `wrapped` is the foo of a foo-start, and otherwise `outer` itself.
  void ParseAttribute(const Scope& scope, AttributeList& attributes, Instruction& outer,
                      Instruction& wrapped) {
    const std::string_view name = attributes.Next();
    if (name == "control-predecessors") {
      lexer_.List('{', '}', [&] {
        outer.control_predecessors.push_back(
            ParseReference(scope.instruction_named, "an instruction"));
      });
      return;
    }
    if (name == "frontend_attributes") {
      const bool has_peers = wrapped.opcode == Opcode::kSend || wrapped.opcode == Opcode::kRecv;
      ParseFrontendAttributes(lexer_, has_peers ? wrapped : outer);
      return;
    }
    const bool common = IsCommonAttribute(name);
    const bool of_start = name.starts_with("async_") || name == "output_to_operand_aliasing";
    Instruction& owner = common || of_start ? outer : wrapped;
    const AttributeNames& names = AttributesOf(owner.opcode);
    if (!common && (Contains(names.required, name) || Contains(names.optional, name))) {
      IsCalleeAttribute(name) ? ParseCallees(name, owner) : ParseField(lexer_, name, owner);
    } else if (common || owner.opcode == Opcode::kOther || Contains(names.carried, name)) {
      std::string text = ParseCarried(name, owner);
      owner.other_attributes.push_back({std::string(name), std::move(text)});
    } else {
      attributes.FailUnknown(owner.OpcodeName());
    }
  }

  std::string ParseCarried(std::string_view name, Instruction& instruction) {
    if (IsCalleeAttribute(name)) {
      const size_t before = instruction.callees.size();
      if (!name.ends_with("_computations")) {
        instruction.callees.push_back(ParseCallee());
        return "%";
      }
      std::string text = "{";
      lexer_.List('{', '}', [&] {
        text += instruction.callees.size() == before ? "%" : ", %";
        instruction.callees.push_back(ParseCallee());
      });
      return text + "}";
    }
    // A literal is a shape and then a value, unless it is a tuple.
    const bool two_parts = name == "literal" && lexer_.Peek() != '(';
    std::string text(lexer_.RawValue(/*is_json=*/name == "backend_config"));
    if (two_parts) text.append(" ").append(lexer_.RawValue());
    return text;
  }

  void ParseCallees(std::string_view name, Instruction& instruction) {
    std::vector<int>& callees = instruction.callees;
    if (name == "branch_computations") {
      lexer_.List('{', '}', [&] { callees.push_back(ParseCallee()); });
      return;
    }
    const int callee = ParseCallee();
    // Older dumps repeat the start's callee on its update and done.
    if (instruction.opcode == Opcode::kAsyncUpdate || instruction.opcode == Opcode::kAsyncDone) {
      return;
    }
    const bool first = name == "condition" || name == "true_computation";
    callees.insert(first ? callees.begin() : callees.end(), callee);
  }

  int ParseCallee() {
    if (lexer_.Peek() == '{') return ParseBody({.position = lexer_.Position()});
    return ParseReference(computation_named_, "a computation");
  }

  void FinishAttributes(size_t start, const AttributeList& given, Instruction& instruction) {
    for (std::string_view name : AttributesOf(instruction.opcode).required) {
      if (given.Has(name)) continue;
      lexer_.Fail(start,
                  absl::StrCat(instruction.OpcodeName(), " needs the attribute ", Quoted(name)));
    }
    if (instruction.opcode == Opcode::kConditional) {
      const int named_branches = given.Has("true_computation") + given.Has("false_computation");
      if (named_branches != (given.Has("branch_computations") ? 0 : 2)) {
        lexer_.Fail(start,
                    "conditional needs either branch_computations, or true_computation and "
                    "false_computation");
      }
    }
    if (instruction.opcode == Opcode::kCompare && given.Has("type") && given.Has("order")) {
      lexer_.Fail(start, "compare takes a type or an order, not both");
    }
    std::optional<Attribute> fallback = DefaultAttribute(instruction.opcode);
    if (fallback && !given.Has(fallback->name)) {
      instruction.other_attributes.push_back(*std::move(fallback));
    }
  }

  void Wrap(size_t at, Instruction wrapped, Instruction& start) {
    const std::vector<Shape>& parts = start.shape.elements;
    if (parts.size() < 2 || !parts[0].IsTuple()) {
      lexer_.Fail(at, "the shape of an asynchronous start is ((operands), result, ...)");
      return;
    }
    if (wrapped.opcode == Opcode::kConstant || wrapped.opcode == Opcode::kParameter ||
        RemoveAsyncSugar(wrapped) || wrapped.opcode == Opcode::kAsyncUpdate ||
        wrapped.opcode == Opcode::kAsyncDone) {
      lexer_.Fail(at, "this operation has no asynchronous form");
    }
    wrapped.name = start.name;  // Findings about it should use a name that the text has.
    Computation wrapper = AsyncWrapper(std::move(wrapped), parts[0], parts[1]);
    start.callees = {AddComputation({std::move(wrapper)})};
    open_wrappers_.insert(start.callees[0]);
  }

  // Only at its done are all the operands of a foo-start known, and its result.
  void BindLate(const Computation& computation, const Instruction& done) {
    const Instruction& start = AsyncStartOf(computation, done);
    if (start.opcode != Opcode::kAsyncStart || start.callees.empty()) return;
    const int callee = start.callees[0];
    if (open_wrappers_.erase(callee) == 0) return;
    const Shape* operands = computation.instructions[done.operands[0]].shape.Find({0});
    if (operands == nullptr) return;
    Computation& wrapper = module_.computations[callee];
    const Shape& first_result = wrapper.Root().shape;
    wrapper = AsyncWrapper(wrapper.Root(), *operands,
                           first_result == Shape::Tuple({}) ? done.shape : first_result);
    signatures_[callee] = Signature(wrapper);
  }

  void Infer(size_t at, const Computation& computation, Instruction& instruction) {
    // A result may hold all its operands, and so double at each step. Pay before building it.
    for (int operand : instruction.operands) {
      const Shape& shape = computation.instructions[operand].shape;
      if (!shape.dynamic.empty()) lexer_.Fail(at, "a dynamic shape cannot be inferred");
      if (instruction.opcode != Opcode::kGetTupleElement) PayFor(shape, 1);
    }
    if (!lexer_.ok()) return;
    // Without a shape of its own, a done cannot bind a result that is still ().
    if (instruction.opcode == Opcode::kAsyncDone) instruction.shape = Shape::Tuple({});
    absl::StatusOr<Shape> shape = InferShape({instruction, computation, signatures_});
    if (!shape.ok()) {
      lexer_.Fail(at, absl::StrCat("cannot infer the shape of this ", instruction.OpcodeName(),
                                   ": ", shape.status().message()));
      return;
    }
    instruction.shape = *std::move(shape);
    PayFor(instruction.shape, 1);
  }

  // An inferred shape keeps the limits that it would have to keep in print.
  void PayFor(const Shape& shape, int depth) {
    if (depth + shape.array.Rank() > kMaxNesting - 1) {
      lexer_.FailLimit(lexer_.offset(), "an inferred shape has too many levels or dimensions");
    }
    if (!lexer_.Spend(static_cast<int64_t>(sizeof(Shape)) + 16 * shape.array.Rank())) return;
    for (const Shape& element : shape.elements) PayFor(element, depth + 1);
  }

  Lexer lexer_;
  Module module_;
  bool last_has_signature_ = false;
  std::optional<int> entry_;  // -1 while it is being read.
  IndexByName computation_named_;
  std::vector<int> call_depths_;
  std::vector<Signature> signatures_;
  std::unordered_set<int> open_wrappers_;  // Of each foo-start whose done has not come.
};

}  // namespace

absl::StatusOr<Module> Parse(std::string_view text, std::string_view file_name) {
  const auto refuse = [&](const std::string& cause) {
    return absl::InvalidArgumentError(absl::StrCat(std::string(file_name), ":1:1: ", cause));
  };
  if (Lexer(text, file_name).AtEnd()) return refuse("the text is empty");
  absl::StatusOr<Module> module = Parser(text, file_name).Parse();
  if (module.ok()) return module;
  const std::optional<std::string> mistake = ExplainMistakenFile(text, FileKind::kModule);
  if (mistake) return refuse(*mistake);
  return module;
}

}  // namespace lockstep::hlo
