#include "lockstep/spec/hlo/parser.h"

#include "fixture.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "lockstep/spec/hlo/printer.h"
#include "lockstep/spec/limits.h"
#include "support/effort.h"
#include "support/modules.h"

namespace lockstep::hlo {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

struct Case {
  const char* text;
  const char* expected;
};

// Also checks that the module survives being printed.
Module Read(const std::string& text) {
  const absl::StatusOr<Module> module = Parse(text);
  if (!module.ok()) DieOfBadFixture(module.status().ToString() + "\n" + text);
  const std::string printed = Print(*module);
  const absl::StatusOr<Module> again = Parse(printed);
  EXPECT_TRUE(again.ok() && *again == *module) << again.status() << '\n' << printed;
  return *module;
}

Instruction ReadRoot(const std::string& operation) {
  return Read(ModuleWith("x = " + operation)).Entry().Root();
}

std::string Error(const std::string& text) {
  const absl::Status status = Parse(text, "a.hlo").status();
  EXPECT_TRUE(absl::IsInvalidArgument(status)) << status << '\n' << text;
  return std::string(status.message());
}

std::string Repeat(const std::string& piece, int count) {
  std::string text;
  for (int i = 0; i < count; ++i) text += piece;
  return text;
}

TEST(Parser, CountsLinesWhateverEndsThem) {
  const Module module = *Parse("ENTRY e {\r\n\r\n x = f32[] parameter(0)\r\r y = negate(x)\n}");
  EXPECT_EQ(module.Entry().instructions[0].position.line, 3);
  EXPECT_EQ(module.Entry().instructions[1].position.line, 5);
}

TEST(Parser, ReadsPrintsAndVerifiesTheCorpus) {
  int modules = 0;
  for (const std::string& folder : CorpusCases()) {
    for (const auto& file : std::filesystem::directory_iterator(folder)) {
      if (file.path().extension() != ".hlo") continue;
      SCOPED_TRACE(file.path());
      const std::optional<Finding> finding = Verify(Read(ReadFile(file.path())));
      EXPECT_STREQ(finding ? Label(finding->rule) : "",
                   folder.ends_with("target_twice") ? "permute.2" : "");
      ++modules;
    }
  }
  EXPECT_GE(modules, 78);
}

TEST(Parser, IgnoresSpacingAndComments) {
  const Module plain = Read("HloModule m  ENTRY e { x = f32[2] parameter(0)  y = negate(x) }");
  EXPECT_EQ(plain,
            Read("\xEF\xBB\xBF// 模块 \"\r\nHloModule\tm // bare\r/* é */ENTRY %e (x: f32[2]) -> "
                 "f32[2] {\r\n%x=f32[/*}*/2]parameter(0)\r\n"
                 "ROOT %y = f32[2] negate(f32[2]{0} %x) // Ω\r\n}// no newline"));
}

TEST(Parser, FindsTheEntryAndTheRoot) {
  const Module module = Read(R"(
      ENTRY a { ROOT %f32 = f32[] parameter(0)  add = f32[] add(%f32, %f32) }
      b { x = f32[] parameter(0)  y = f32[] negate(x) }, execution_thread="side")");
  EXPECT_EQ(module.entry, 0);
  EXPECT_EQ(module.computations[0].root, 0);
  EXPECT_EQ(module.computations[1].root, 1);
  EXPECT_THAT(module.computations[1].other_attributes,
              ElementsAre(Attribute{"execution_thread", R"("side")"}));
  EXPECT_EQ(Read("a { x = () tuple() }  b { x = () tuple() }").entry, 1);
}

TEST(Parser, ReadsTheHeader) {
  const Module module =
      Read(R"(HloModule %f32, is_scheduled=true, replica_count=2, num_partitions=3,
      input_output_alias={ {0}: (1, {2}), {1,1}: (0, {}, must-alias) }, buffer_donor={ (2, {}) },
      entry_computation_layout={(f32[2]{0}, /*index=5*/f32[])->()}
      FileNames 7 "a\"b\303\251.py"  FunctionNames  FileLocations 1 {file_name_id=1 line=9}
      StackFrames 1 {file_location_id=1 parent_frame_id=1}
      ENTRY e { x = () tuple() })");
  EXPECT_TRUE(module.is_scheduled);
  EXPECT_EQ(module.Replicas(), 2);
  EXPECT_EQ(module.Partitions(), 3);
  EXPECT_THAT(module.aliases, ElementsAre(Alias{{0}, 1, {2}}, Alias{{1, 1}, 0, {}, true}));
  EXPECT_THAT(module.donors, ElementsAre(Donor{2}));
  EXPECT_THAT(module.debug_tables->file_names, ElementsAre("a\"bé.py"));
  EXPECT_EQ(module.debug_tables->file_locations[0][1], (Attribute{"line", "9"}));
}

TEST(Parser, ReadsShapes) {
  for (const char* shape : {"()", "(token[], (opaque[], u64[0]))", "b(f32[2]{0})", "f32[<=4,3,?]",
                            "s4[8]{0:E(4)}", "f8e4m3b11fnuz[]{:T(256)}",
                            ("f32[8,9]{0,1:D(D,C+~)T(8,*)(2,1)L(4)#(s32)*(u64)E(32)S(5)SC(0:1,2)(1:"
                             "3)P(f32[72]{0})M(8)}")}) {
    EXPECT_EQ(Print(ReadRoot(absl::StrCat(shape, " parameter(11)")).shape), shape);
  }
  EXPECT_EQ(ReadRoot("f32[8,9]{0,1:T(8,*)(2)L(4)E(32)S(5)} parameter(11)").shape.layout,
            (Layout{{0, 1}, {{8, Layout::kCombinedDimension}, {2}}, 4, 32, 5}));
}

TEST(Parser, ReadsScalarsToTheBit) {
  const std::pair<const char*, uint64_t> cases[] = {
      {"pred[] constant(true)", 1},
      {"pred[] constant(0)", 0},
      {"s8[] constant(-128)", 0x80},
      {"s64[] constant(-9223372036854775808)", 0x8000000000000000},
      {"u64[] constant(18446744073709551615)", 0xFFFFFFFFFFFFFFFF},
      {"f32[] constant(-0)", 0x80000000},
      {"f32[] constant(1.)", 0x3F800000},
      {"f32[] constant(3.40282347e+38)", 0x7F7FFFFF},
      {"f32[] constant(1e-45)", 1},
      {"f32[] constant(-inf)", 0xFF800000},
      {"f32[] constant(-nan)", 0xFFC00000},
      {"f32[] constant(nan(0x1))", 0x7F800001},
      {"f64[] constant(0.1)", 0x3FB999999999999A},
      {"f64[] constant(5e-324)", 1},
      {"f64[] constant(1e-999)", 0},
      {"f16[] constant(65504)", 0x7BFF},
      {"f16[] constant(nan(0x3ff))", 0x7FFF},
      {"bf16[] constant(0.1)", 0x3DCD},
  };
  for (const auto& [text, bits] : cases)
    EXPECT_EQ(ReadRoot(text).literals[0].Bits(0), bits) << text;
}

TEST(Parser, ReadsCompoundConstants) {
  const Instruction tuple =
      ReadRoot("(s32[2,2]{0,1}, (), (u8[2,0])) constant(({ {1, 2}, {3, 4} }, (), ({{}, {}})))");
  EXPECT_THAT(tuple.literals,
              ElementsAre(Literal::Of<int32_t>({ElementType::kS32, {2, 2}}, {1, 2, 3, 4}),
                          Literal{{ElementType::kU8, {2, 0}}}));
  EXPECT_EQ(ReadRoot("c64[2] constant({(1, 2), (inf, 4)})").constant_text, "{(1, 2), (inf, 4)}");
  EXPECT_EQ(ReadRoot("(f32[], s32[99]) constant({...})").constant_text, "{...}");
}

TEST(Printer, KeepsTheBitsOfFloats) {
  Module module = Read("e { x = f32[] constant(0) }");
  Instruction& constant = module.computations[0].instructions[0];
  for (ElementType type :
       {ElementType::kF16, ElementType::kBF16, ElementType::kF32, ElementType::kF64}) {
    constant.shape = Shape::Array(type, {1 << 16});
    constant.literals = {Literal::Zeros(constant.shape.array)};
    // An odd factor, so that the 16-bit types get every value.
    for (uint64_t i = 0; i < 1 << 16; ++i) constant.literals[0].SetBits(i, i * 0x9E3779B97F4A7C15);
    EXPECT_TRUE(Parse(Print(module)) == absl::StatusOr<Module>(module)) << Name(type);
  }
}

TEST(Printer, RepairsNames) {
  Module module = Read("a { x = () tuple() }  e { x = f32[] parameter(0)  y = add(x, negate(x)) }");
  module.name = "two words";
  module.computations[0].name = "e";
  for (Instruction& instruction : module.computations[1].instructions) instruction.name = "x";
  module.computations[1].instructions[1].name = "";
  const Module again = Read(Print(module));
  EXPECT_EQ(again.entry, 1);
  EXPECT_THAT(again.Entry().Root().operands, ElementsAre(0, 1));
}

TEST(Parser, ExpandsReplicaGroups) {
  const std::pair<const char*, std::vector<std::vector<int>>> cases[] = {
      {"{}", {}},
      {"{{3,0},{1,2}}", {{3, 0}, {1, 2}}},
      {"[2,2]<=[4]", {{0, 1}, {2, 3}}},
      {"[2,4]<=[4,2]T(1,0)", {{0, 2, 4, 6}, {1, 3, 5, 7}}},
      {"[1,12]<=[2,3,2]T(2,0,1)", {{0, 2, 4, 6, 8, 10, 1, 3, 5, 7, 9, 11}}},
      {"mesh['x'=2,'y'=4] {'x'}", {{0, 4}, {1, 5}, {2, 6}, {3, 7}}},
      {"mesh['x'=2,'y'=2] {'y','x'}", {{0, 2, 1, 3}}},
      {"mesh['x'=2,'y'=1] {'y'}", {{0}, {1}}},
      {"mesh['x'=2,'y'=2], device_ids=(0,2,1,3) {'y'}", {{0, 2}, {1, 3}}},
      {"mesh['x'=2,'y'=4], device_ids=([4,2]T(1,0)) {'y'}", {{0, 2, 4, 6}, {1, 3, 5, 7}}},
      {"mesh['y'=8] {'y':(2)2}", {{0, 2}, {1, 3}, {4, 6}, {5, 7}}},
      {"mesh['y'=8] {'y':(4)2,'y':(1)2}", {{0, 4, 1, 5}, {2, 6, 3, 7}}},
  };
  for (const auto& [text, groups] : cases) {
    const Instruction root =
        ReadRoot(absl::StrCat("all-reduce(v), replica_groups=", text, ", to_apply=sum"));
    EXPECT_EQ(root.replica_groups, groups) << text;
  }
}

TEST(Parser, ReadsAttributesIntoFields) {
  const Instruction convolution = ReadRoot(
      "f32[] convolution(v, v), dim_labels=f1b0_o01i->0bf1, batch_group_count=2, "
      "window={rhs_reversal=0x1 size=1x2 stride=3x4 pad=5_-6x0_0 lhs_dilate=7x8 rhs_dilate=9x10}");
  EXPECT_THAT(convolution.window, ElementsAre(WindowDimension{1, 3, 5, -6, 7, 9, false},
                                              WindowDimension{2, 4, 0, 0, 8, 10, true}));
  EXPECT_EQ(convolution.convolution,
            (ConvolutionDimensions{2, 0, 3, 0, 1, 2, {3, 1}, {1, 2}, {0, 3}, 1, 2}));
  EXPECT_THAT(ReadRoot("pad(m, f), padding=0_1x-1_2_1").padding,
              ElementsAre(PaddingDimension{0, 1, 0}, PaddingDimension{-1, 2, 1}));
  EXPECT_TRUE(ReadRoot("compare(v, v), direction=LT, order=TOTAL").total_order);
  EXPECT_THAT(ReadRoot("while(v), body=flip, condition=never").callees, ElementsAre(4, 2));
  EXPECT_THAT(ReadRoot("f32[] conditional(p, v, v), false_computation=flip, true_computation=halve")
                  .callees,
              ElementsAre(3, 2));
  EXPECT_THAT(ReadRoot("negate(v), control-predecessors={%m, f}").control_predecessors,
              ElementsAre(2, 0));
  for (const char* pairs : {"{{0,1},{1,2}}", R"("{{0,1}, {1,2}}")"}) {
    const Instruction send = ReadRoot(absl::StrCat(
        R"(send(v, t), frontend_attributes={a="}",_xla_send_recv_source_target_pairs=)", pairs,
        "}"));
    EXPECT_THAT(*send.pairs, ElementsAre(SourceTarget{0, 1}, SourceTarget{1, 2}));
    EXPECT_THAT(send.frontend_attributes, ElementsAre(Attribute{"a", R"("}")"}));
  }
}

TEST(Parser, CarriesOtherAttributes) {
  for (const auto& [name, value] : std::initializer_list<Case>{
           {"backend_config", R"({"a":"}\"","b":{"c":[1]}} )"},
           {"backend_config", R"("a\\" )"},
           {"backend_config", "{not json (//} "},
           {"sharding", "{{devices=[2,2]<=[4] last_tile_dim_replicate}, /*}*/{replicated}} "},
           {"metadata", R"({op_name="a/*b" stack_frame_id=3} )"},
           {"literal", "s32[2]{0} {1, 2} "},
           {"dim_labels", "b01f_01io->b01f "}}) {
    const Instruction root = ReadRoot(
        absl::StrCat("f32[] custom-call(v), ", name, "=", value, R"(, custom_call_target="t")"));
    EXPECT_EQ(root.other_attributes[0].text + " ", value);
  }
}

TEST(Parser, ResolvesTheCalleesOfUnknownOpcodes) {
  const Instruction root =
      ReadRoot("f32[4] select-and-scatter(v, v, f), window={size=1}, select=less, scatter=sum");
  EXPECT_EQ(root.opcode, Opcode::kOther);
  EXPECT_EQ(root.OpcodeName(), "select-and-scatter");
  EXPECT_THAT(root.callees, ElementsAre(1, 0));
  EXPECT_THAT(ReadRoot("() custom-call(), called_computations={flip, %sum}").callees,
              ElementsAre(2, 0));
}

TEST(Parser, NamesNestedOperandsAndInlineComputationsApart) {
  const Module module = Read(R"(
      ENTRY e { x = add(f32[] parameter(0), f32[] constant(1))
                parameter.1 = call(x), to_apply={ x = negate(f32[] parameter(0)) } }
      computation.1 { x = () tuple() })");
  EXPECT_EQ(module.entry, 1);
  EXPECT_EQ(module.computations[0].name, "computation.2");
  EXPECT_EQ(module.Entry().instructions[0].name, "parameter.2");
  EXPECT_THAT(module.Entry().instructions[2].operands, ElementsAre(0, 1));
}

TEST(Parser, ExpandsAsyncSugar) {
  const Module module = Read(ModuleWith(R"(
      a = ((f32[4]), f32[1], s32[]) reduce-scatter-start(v), dimensions={0}, channel_id=7,
          to_apply=sum, async_execution_thread="side"
      b = f32[1] reduce-scatter-done(reduce-scatter-update(a)))"));
  EXPECT_FALSE(Verify(module));
  const Instruction& start = module.Entry().instructions[12];
  EXPECT_EQ(start.opcode, Opcode::kAsyncStart);
  EXPECT_EQ(start.other_attributes.size(), 1);
  EXPECT_EQ(module.Entry().Root().opcode, Opcode::kAsyncDone);
  const Instruction& wrapped = module.computations[start.callees[0]].Root();
  EXPECT_EQ(wrapped.opcode, Opcode::kReduceScatter);
  EXPECT_EQ(wrapped.channel_id, 7);
  EXPECT_THAT(wrapped.callees, ElementsAre(0));
}

// clang-format off
constexpr Case kBadInstructions[] = {
    {"x = f32[] negate(y)", "a.hlo:20:18: 'y' is not an instruction defined before this"},
    {"/*é*/ x = f33[] negate(f)", "a.hlo:20:11: 'f33' is not an element type"},
    {"x = f32[] negate(x)", "'x' is not an instruction"},
    {"x = f32[] call(), to_apply=main", "'main' is not a computation"},
    {"f = f32[] negate(f)", "already an instruction 'f'"},
    {"ROOT x = () tuple()  ROOT y = () tuple()", "already has a ROOT"},
    {"x = f32[] negate(s32[] f)", "'f' does not have the shape"},
    {"x = f32[] negate(f f)", "expected ',' or ')', but found 'f'"},
    {"x = f32[] negate(“f”)", "a curly quote"},
    {"x = f32[-1] parameter(11)", "cannot be negative"},
    {"x = f32[9223372036854775808] parameter(11)", "64 bits"},
    {"x = f32[2,2]{0,0} parameter(11)", "each of its dimensions once"},
    {"x = f32[2]{0:Q(1)} parameter(11)", "a part of a layout"},
    {"x = token[1] parameter(11)", "has no dimensions"},
    {"x = reshape(v)", "needs a shape"},
    {"x = add(v, m)", "cannot infer the shape of this add"},
    {"x = reverse(v), dimension={0}", "reverse has no attribute 'dimension'"},
    {"x = reverse(v)", "reverse needs the attribute 'dimensions'"},
    {"x = reverse(v), dimensions={0}, dimensions={0}", "'dimensions' is given twice"},
    {"x = f32[] mystery(), a=1, a=2", "'a' is given twice"},
    {"x = compare(v, v), direction=lt", "expected EQ, NE"},
    {"x = compare(v, v), direction=LT, type=FLOAT, order=TOTAL", "not both"},
    {"x = pad(v, f), padding=1", "padding such as"},
    {"x = reduce-window(v, f), to_apply=sum, window={size=1 strides=1}", "a window has no attribute 'strides'"},
    {"x = reduce-window(v, f), to_apply=sum, window={size=1 stride=1x1}", "differ in rank"},
    {"x = reduce-window(v, f), to_apply=sum, window={stride=1}", "needs a size"},
    {"x = convolution(m, n), dim_labels=bb_io->bf", "labels such as"},
    {"x = conditional(p, v, v), true_computation=flip", "needs either"},
    {"x = f32[4] negate-start(v)", "((operands), result"},
    {"x = collective-permute(v), source_target_pairs={{0,1,2}}", "expected '}'"},
    {"x = collective-permute(v), source_target_pairs={{0,4294967296}}", "32 bits"},
    {"x = collective-broadcast(v), replica_groups=[2,2]<=[6]", "a product of 6"},
    {"x = collective-broadcast(v), replica_groups=[2,0]<=[0]", "must be positive"},
    {"x = collective-broadcast(v), replica_groups=[2,2]<=[2,2]T(0,0)", "T(...) must list"},
    {"x = collective-broadcast(v), replica_groups=mesh['x'=4] {'y'}", "no such axis"},
    {"x = collective-broadcast(v), replica_groups=mesh['x'=4] {'x','x':(1)2}", "overlap"},
    {"x = collective-broadcast(v), replica_groups=mesh['x'=4] {'x':(1)3}", "does not divide"},
    {"x = collective-broadcast(v), replica_groups=mesh['x'=4], device_ids=(0) {'x'}", "4 devices"},
    {"x = u8[] constant(256)", "'256' is not a value of u8"},
    {"x = u8[] constant(-1)", "not a value"},
    {"x = s8[] constant(128)", "not a value"},
    {"x = s32[] constant(1.5)", "not a value"},
    {"x = pred[] constant(2)", "not a value"},
    {"x = f32[] constant(.5)", "not a value"},
    {"x = f16[] constant(65520)", "not a value"},
    {"x = f64[] constant(1e999)", "not a value"},
    {"x = f32[] constant(nan(0x0))", "payload"},
    {"x = f16[] constant(nan(0x400))", "payload"},
    {"x = s32[2] constant({1, 2, 3})", "only 2 elements"},
    {"x = s32[999999999999] constant({1})", "999999999999 elements here, not 1"},
};

constexpr Case kBadFiles[] = {
    {" // nothing\n", "a.hlo:1:1: the text is empty"},
    {"module @jit_f attributes {} {\n  func.func public @main() {", "StableHLO"},
    {"#loc = loc(unknown)\nmodule {\n  func.func @main() {", "StableHLO"},
    {"ML\xEFR\x0dStableHLO", "MLIR bytecode"},
    {"\x0a\x05jit_f\x12\x04main", "HloProto"},
    {"\xFF\xFEH", "UTF-16"},
    {"BufferAssignment:\nallocation 0: size 4", "a buffer assignment"},
    {"HloModule m, num_partitons=2  e { x = () tuple() }", "no attribute 'num_partitons'"},
    {"HloModule m, replica_count=0  e { x = () tuple() }", "at least 1"},
    {"HloModule m  FileNames  StackFrames  e { x = () tuple() }", "the table FunctionNames"},
    {"e { }", "expected an instruction"},
    {"e () -> f32[] { x = () tuple() }", "its signature"},
    {"e { x = () tuple() }  e { x = () tuple() }", "already a computation 'e'"},
    {"ENTRY a { x = () tuple() }  ENTRY b { x = () tuple() }", "already has an ENTRY"},
    {"e { x = () tuple() }  HloModule second", "only one HloModule"},
    {"e { x = () tuple() } /* open", "inside this comment"},
};
// clang-format on

TEST(Parser, ExplainsErrors) {
  for (const auto& [text, cause] : kBadInstructions) {
    const std::string error = Error(ModuleWith(text));
    EXPECT_THAT(error, HasSubstr(cause));
    EXPECT_THAT(error, Not(HasSubstr("truncated")));
  }
  for (const auto& [text, cause] : kBadFiles) EXPECT_THAT(Error(text), HasSubstr(cause));
}

TEST(Parser, CallsTruncatedOnlyWhatBeganAsHlo) {
  for (const char* text : {"hello", "hello world", "a,b,c\n1,2,3\n", "# Title", "/* licence",
                           "print(x)", "f(x: int) -> int:", "body { color: red", R"({"a": 1})"}) {
    EXPECT_THAT(Error(text), HasSubstr("this is not HLO text"));
    EXPECT_THAT(Error(text), Not(HasSubstr("truncated")));
  }
  for (const char* text : {"HloModule", "ENTRY main {", "e { x = f32[] neg", "%e (x: f32[",
                           "e () -> f3", "e { x = () tuple() }  f"}) {
    EXPECT_THAT(Error(text), HasSubstr("truncated"));
    EXPECT_THAT(Error(text), Not(HasSubstr("not HLO")));
  }
  EXPECT_THAT(
      Error("ENTRY e { x = () tuple() }\nCompiled in 3 s"),
      testing::EndsWith(":2:1: expected nothing more after the module, but found 'Compiled'"));
}

TEST(Parser, SaysSoWhereverADumpIsCutOff) {
  const std::string text =
      ReadFile(LOCKSTEP_SOURCE_DIR "/tests/corpus/cpu/argmax_sharded/module.hlo");
  for (size_t size = std::size("HloModule"); size <= text.rfind('}'); size += kSanitized ? 7 : 1) {
    ASSERT_THAT(Error(text.substr(0, size)), HasSubstr("truncated")) << size;
  }
}

TEST(Parser, StopsAtItsLimits) {
  std::string calls = "c0 { x = () tuple() }";
  std::string doubling = "t0 = tuple(f)";
  std::string deepening = "t0 = tuple(f)";
  std::string groups;
  for (int i = 0; i < 1000; ++i) {
    absl::StrAppend(&calls, " c", i + 1, " { x = call(), to_apply=c", i, " }");
    absl::StrAppend(&doubling, " t", i + 1, " = tuple(", Repeat(absl::StrCat("t", i, ","), 99),
                    "f)");
    absl::StrAppend(&deepening, " t", i + 1, " = tuple(t", i, ")");
    absl::StrAppend(&groups, " g", i,
                    " = collective-broadcast(v), replica_groups=[1,16384]<=[16384]");
  }
  for (const std::string& text :
       {calls, ModuleWith(doubling), ModuleWith(deepening),
        ModuleWith("x = " + Repeat("(", 100000)), ModuleWith("x = " + Repeat("negate(", 100000)),
        ModuleWith(Repeat("x = () call(), to_apply={", 100000)),
        ModuleWith("x = f32[" + Repeat("1,", kMaxNesting) + "1] parameter(11)"),
        ModuleWith("x = collective-broadcast(v), replica_groups=[65536,65536]<=[4294967296]")}) {
    EXPECT_TRUE(absl::IsResourceExhausted(Parse(text).status())) << text.substr(text.size() - 80);
  }
  EXPECT_TRUE(Parse(ModuleWith(groups)).ok());
}

struct DeviceCase {
  const char* header;
  std::string instructions;
  std::optional<int> requested;
  std::string expected;  // Replicas x partitions, or a part of the error.
};

TEST(Devices, AreResolved) {
  const std::string replicas = " a = collective-permute(v), source_target_pairs={{0,2}}";
  const std::string partitions =
      " b = collective-permute(v), channel_id=1, source_target_pairs={{1,0}}";
  const std::string global =
      " c = all-reduce(v), channel_id=1, use_global_device_ids=true, to_apply=sum, "
      "replica_groups=[1,6]<=[6]";
  const DeviceCase cases[] = {
      {"", "", {}, "1x1"},
      {"", "", 4, "4x1"},
      {"", "x = partition-id()", 4, "1x4"},
      {"", replicas, {}, "3x1"},
      {"", replicas, 5, "5x1"},
      {"", replicas, 2, "needs 3 devices"},
      {"", partitions, {}, "1x2"},
      {"", replicas + partitions, {}, "3x2"},
      {"", partitions + " x = replica-id()", 6, "3x2"},
      {"", replicas + " x = partition-id()", 6, "3x2"},
      {"", global, {}, "1x6"},
      {"", global + replicas, {}, "3x2"},
      {"", "x = f32[12] all-gather(v), dimensions={0}", {}, "3x1"},
      {"", "x = collective-permute(v), source_target_pairs={{0,2147483647}}", {}, "at most"},
      {"", "", 0, "at least 1"},
      {", num_partitions=1", replicas, {}, "3x1"},
      {", num_partitions=1", "x = replica-id()", 4, "4x1"},
      {", num_partitions=1", partitions, {}, "1x1"},
      {", num_partitions=1", "", 4, "is for 1 device"},
      {", num_partitions=4", replicas, {}, "1x4"},
      {", num_partitions=4", "", 8, "is for 4 devices"},
      {", replica_count=2, num_partitions=3", "", 6, "2x3"},
      {", replica_count=65536, num_partitions=65536", "", {}, "at most"},
  };
  for (const auto& [header, instructions, requested, expected] : cases) {
    Module module = Read(ModuleWith(instructions, header));
    const absl::Status status = ResolveDevices(module, requested);
    EXPECT_THAT(
        status.ok() ? absl::StrCat(module.Replicas(), "x", module.Partitions()) : status.ToString(),
        HasSubstr(expected))
        << header << instructions;
  }
}

}  // namespace
}  // namespace lockstep::hlo
