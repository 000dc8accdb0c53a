// Files as users really have them: the same result as a clean one, or a message with the cause.
#include <string>

#include "absl/strings/str_cat.h"
#include "inputs/shell.h"
#include "lockstep/spec/hlo/parser.h"

namespace lockstep {
namespace {

using Reading = Shell;

struct Kind {
  const char* sample;
  const char* command;  // Reads "$f".
  int status;
  const char* comment;  // What begins one.
  bool may_be_wrapped = true;
};

constexpr Kind kKinds[] = {
    {"centre_8.hlo", R"(lockstep run "$f")", 0, "//"},
    {"centre_8.plan", R"(lockstep check centre_8.hlo --plan "$f")", 0, "#"},
    {"history.jsonl", R"(lockstep replay "$f")", 1, "#"},
    {"$root/tests/races/version1/trace.jsonl", R"(lockstep replay "$f" --tries 1)", 0, "//"},
    {"$root/tests/races/version1/race.jsonl", R"(lockstep replay "$f" --tries 1)", 0, "//"},
    {"$root/tests/shrinking/version_1.hlo", R"(lockstep replay "$f" --tries 1)", 0, "//"},
    {"known_failures.txt",
     R"(lockstep conform --backend mutant:non-target-not-zeroed --case '*zeros-in-reused-memory' \
          --cases 0 --known-failures "$f")",
     0, "#", false},
};

// Each turns standard input into the same file, saved in another way.
constexpr const char* kHarmlessChanges[] = {
    R"(sed 's/$/\r/')",
    R"(tr '\n' '\r')",
    R"(printf '\xEF\xBB\xBF'; cat)",
    R"(head -c -1)",
    R"(sed '/"module"/!s/ /\t/g; s/^/\t/; s/$/ \t/')",
    R"(sed "1i $comment 模块, модуль, «é» \" { 🙂"$'\n'"2i $comment شرح")",
    R"(sed -E '/"module"|^\/\//!s/,( |")/,\n    \1/g; s/\): f32/):\n f32/')",
    R"(sed G)",
};

TEST_F(Reading, EveryKindOfTextHoweverItIsSavedOrPassed) {
  for (const Kind& kind : kKinds) {
    // The name of the file and the time taken are all that may differ.
    const auto read = [&](const std::string& preparation, const std::string& redirection = "") {
      return Bash(absl::StrCat(
          "set -o pipefail; comment='", kind.comment, "' sample=\"", kind.sample, "\"\n",
          preparation, "\n", kind.command, redirection,
          " 2>&1 | sed -E 's,^(a file|<stdin>|/dev/fd/[0-9]+):,FILE:,; s/[0-9.]+ s[)]$//'"));
    };
    const Ending clean = read(R"(f='a file'; cp "$sample" "$f")");
    ASSERT_EQ(clean.status, kind.status) << clean.output;
    const auto expect_same = [&](const std::string& preparation, const char* redirection = "") {
      if (IsSkipped()) return;
      const Ending ending = read(preparation, redirection);
      EXPECT_EQ(ending.status, clean.status) << kind.sample << ": " << preparation;
      EXPECT_EQ(ending.output, clean.output) << kind.sample << ": " << preparation;
    };
    for (const std::string change : kHarmlessChanges) {
      if (change.starts_with("sed -E") && !kind.may_be_wrapped) continue;
      expect_same("f='a file'; { " + change +
                  R"(; } <"$sample" >"$f" && ! cmp -s "$sample" "$f" || exit 98)");
    }
    expect_same("f=-", R"( <"$sample")");
    expect_same("f=-", R"( < <(cat "$sample"))");
    expect_same("f=/dev/fd/5", R"( 5< <(cat "$sample"))");
    for (const auto& [change, cause] : {std::pair("gzip", "compressed with gzip"),
                                        std::pair("iconv -f UTF-8 -t UTF-16", "UTF-16"),
                                        std::pair("iconv -f UTF-8 -t UTF-16BE", "UTF-16")}) {
      if (IsSkipped()) continue;
      const Ending ending = read(std::string("f=odd; ") + change + R"( <"$sample" >odd)");
      EXPECT_EQ(ending.status, 2) << kind.sample;
      EXPECT_NE(ending.output.find(cause), std::string::npos) << ending.output;
    }
  }
}

TEST_F(Reading, AProgramCaseWithTabsIsStillACase) {
  Expect({
      {R"(sed 's/ /\t/g; s/version\t1/version\t9/' "$root"/tests/shrinking/version_1.hlo |
          lockstep replay -)",
       2, "version 9 is not known"},
      {"(echo '//lockstep: rocks'; cat ring.hlo) | lockstep replay - --tries 1", 0, "agrees"},
  });
}

TEST_F(Reading, TensorsInEveryFormOfNumPy) {
  Bash("cp plain.npz 'my inputs.npz'");
  for (const std::string inputs :
       {"plain.npz", "compressed.npz", "fortran.npz", "big_endian.npz", "zip64.npz", "streamed.npz",
        "- <plain.npz", "- < <(cat compressed.npz)", "<(cat zip64.npz)", "'my inputs.npz'"}) {
    if (IsSkipped()) continue;
    const Ending ending =
        Bash("lockstep run transpose.hlo --expect transposed.npz --inputs " + inputs);
    EXPECT_EQ(ending.status, 0) << inputs << ": " << ending.output;
  }
}

TEST_F(Reading, DumpFolders) {
  Bash(R"(mkdir 'a dump' packed protos early
    m=module_0001.jit_f.cpu_after_optimizations
    sed 's/$/\r/' centre_8.hlo >"a dump/$m.txt"
    sed 's/$/\r/' centre_8.plan >"a dump/$m-buffer-assignment.txt"
    cp module.pb "a dump/$m.hlo.pb"
    gzip <centre_8.hlo | tee "packed/$m.txt.gz" >"a dump/${m/1/2}.txt.gz"
    cp module.pb "protos/$m.hlo.pb"
    cp centre_gspmd.hlo early/module_0001.jit_f.before_optimizations.txt)");
  Expect({
      {"lockstep check 'a dump/'", 0, "memory was checked for 1",
       "0002.jit_f.cpu_after_optimizations.txt.gz was not checked, as it is compressed"},
      {"lockstep check 'a dump' | grep -c 'not checked'", 0, "1\n"},
      {"lockstep check packed", 2, "it is compressed; unpack it"},
      {"lockstep check protos", 2, "it is a proto; dump with --xla_dump_hlo_as_text"},
      {"lockstep check early", 2, "only earlier stages"},
  });
}

constexpr const char* kFromJax = ".lower(*args).compile().as_text()";

TEST_F(Reading, SomethingElseInPlaceOfAModule) {
  Expect({
      {"lockstep run stablehlo.mlir", 2, "StableHLO", kFromJax},
      {"lockstep check located.mlir", 2, "StableHLO", kFromJax},
      {"lockstep buffers generic.mlir", 2, "StableHLO", kFromJax},
      {"lockstep replay stablehlo.mlir", 2, "StableHLO", kFromJax},
      {"lockstep run bytecode.mlirbc", 2, "MLIR bytecode", kFromJax},
      {"lockstep run module.pb", 2, "serialized HloProto", "--xla_dump_hlo_as_text"},
      {R"(printf 'hlo_module {\n  name: "jit_f"\n' | lockstep run -)", 2, "a text HloProto"},
      {R"(printf 'name: "jit_f"\n' | lockstep run -)", 2, "a text HloProto"},
      {"lockstep run jaxpr.txt", 2, "a jaxpr", kFromJax},
      {"lockstep replay jaxpr.txt", 2, "a jaxpr", kFromJax},
      {"lockstep run repr.txt", 2, "a Python string", "print()"},
      {"echo '<jax._src.stages.Compiled object at 0x7f00>' | lockstep run -", 2, "repr()",
       kFromJax},
      {"lockstep run history.jsonl", 2, "history", "`lockstep replay`"},
      {"lockstep run plain.npz", 2, "an .npz archive", "--inputs"},
      {"echo 'import jax' | lockstep run -", 2, "this is not HLO text"},
      {"echo 'import jax' | lockstep replay -", 2, "this is not HLO text"},
      {"lockstep run - </dev/null", 2, "the text is empty"},
      {R"(sed 's/ = /\xC2\xA0= /' ring.hlo | lockstep run -)", 2, "a no-break space"},
  });
}

// Where the message has a command, running that must mend the file.
TEST_F(Reading, TextFromLogsAndScreens) {
  Bash(R"(log() { sed 's/^/I0101 12:00:00.123456   77 dump.cc:12] /' "$1" >"$2"; }
    log centre_8.hlo module.log; log centre_8.plan plan.log; log history.jsonl history.log
    sed 's/HloModule\|f32/\x1b[1;32m&\x1b[0m/g' centre_8.hlo >colours.log
    iconv -f UTF-8 -t UTF-16 centre_8.hlo >utf16.log; gzip <centre_8.hlo >gzip.log)");
  Expect({
      {"lockstep check module.log", 2, "`HloModule` on line 1 follows a log's prefix"},
      {"lockstep check centre_8.hlo --plan plan.log", 2, "a log's prefix"},
      {"lockstep replay history.log", 2, "a log's prefix"},
      {"lockstep check colours.log", 2, "colour codes"},
      {R"(sed '1s/.*/\x1b[32m&\x1b[0m/' ring.hlo | lockstep check -)", 2, "colour codes", "`sed"},
      {R"(for f in module colours utf16 gzip; do
            cure=$(lockstep check $f.log 2>&1 | sed -E 's/.*`(.*)`$/\1/')
            eval "$cure" <$f.log | lockstep check - || exit
          done)",
       0, "no deadlock"},
      {"cat -n centre_8.hlo | lockstep check -", 2, "remove that from every line"},
      {"(echo '```'; cat centre_8.hlo) | lockstep check -", 2, "on line 2", "the lines before"},
      {"(echo '// HloModule m'; echo 'e { x = }') | lockstep check -", 2, ":2:9: expected"},
  });
}

TEST_F(Reading, TheWrongPlan) {
  Expect({
      {"lockstep check centre_8.plan --plan centre_8.hlo", 2, "a buffer assignment, not HLO text",
       "check MODULE --plan ASSIGNMENT"},
      {"lockstep check centre_8.hlo --plan centre_8.hlo", 2, "HLO text, not a buffer assignment",
       "check MODULE --plan ASSIGNMENT"},
      {R"(lockstep check centre_8.hlo --plan "$root"/tests/corpus/cpu/ring_shift/live-range.txt)",
       2, "reports on memory", "buffer-assignment.txt"},
      {"echo 'Buffers' | lockstep check centre_8.hlo --plan -", 2, "not a buffer assignment"},
      {"lockstep check centre_gspmd.hlo --plan centre_8.plan", 2, "not scheduled",
       "after_optimizations"},
      {R"(lockstep check centre_8.hlo --plan "$root"/tests/corpus/cpu/conv_net/buffer-assignment.txt)",
       2, "not for this module", "from one dump"},
      {"lockstep check centre_64.hlo --plan centre_8.plan", 2, "not for this module",
       "has param as f32[2], and the module as f32[16]", "from one dump"},
      {"lockstep check centre_8.hlo --plan centre_64.plan", 0, "may be another module's plan"},
      // plan.6
      {"sed 's/size=8,/size=4,/' centre_8.plan | lockstep check centre_8.hlo --plan -", 1, "plan.6",
       "too small"},
      {"lockstep check - --plan - <centre_8.hlo", 2, "only once"},
  });
}

TEST_F(Reading, TheWrongTensors) {
  Expect({
      {"lockstep run transpose.hlo --inputs float64.npz", 2, "from float64 to float32",
       ".astype(numpy.float32)"},
      {"lockstep run transpose.hlo --inputs lone.npy", 2, "(.npy)", "numpy.savez(path, d0_p0="},
      {"lockstep run transpose.hlo --inputs unnamed.npz", 2, "arr_0", "numpy.savez(path, d0_p0="},
      {"lockstep run transpose.hlo --inputs plain.npz --devices 2", 2, "d1_p0 is missing",
       "each device needs a key"},
      {"echo 'e { x = f32[3] parameter(0) }' | lockstep run - --devices 2 --inputs plain.npz", 2,
       "each key holds one device's part"},
      {"lockstep check transpose.hlo --inputs unnamed.npz", 2, "arr_0 is not a parameter"},
      {"lockstep run transpose.hlo --expect plain.npz", 2, "d0_p0", "d{device}_r{result}"},
      {"lockstep run transpose.hlo --inputs ring.hlo", 2, "HLO text, not an .npz archive"},
      {"lockstep run transpose.hlo --inputs <(gzip <plain.npz)", 2, "gzip"},
      {"lockstep run transpose.hlo --inputs <(head -c 200 plain.npz)", 2, "cut short"},
      {"lockstep run transpose.hlo --inputs /dev/null", 2, "not an .npz archive"},
      {"lockstep run - --inputs - <transpose.hlo", 2, "only once"},
  });
}

TEST_F(Reading, AModuleThatIsNotYetPartitioned) {
  const char* cause = "has not yet partitioned";
  Expect({
      {"lockstep check centre_gspmd.hlo", 0, cause, kFromJax},
      {"lockstep check total_shardy.hlo", 0, cause, kFromJax},
      {"lockstep run centre_shardy.hlo", 0, cause, kFromJax},
      {"lockstep run total_gspmd.hlo", 3, cause, kFromJax},
      {"lockstep run total_shardy.hlo", 3, cause, kFromJax},
      {"lockstep run centre_gspmd.hlo --inputs plain.npz", 2, "d0_p0 is f32[2,3]", cause},
      // A partitioned module still has shardings, whether it is scheduled or not.
      {"sed 's/is_scheduled=true, //' centre_8.hlo >m; (lockstep run m; lockstep run centre_8.hlo) "
       "|"
       "grep -c 'partitioned\\|agree'",
       0, "2\n"},
  });
}

TEST_F(Reading, TruncatedFiles) {
  Expect({
      {"head -n 20 centre_8.hlo | lockstep check -", 2, "truncated"},
      {"head -c 100 centre_8.plan | lockstep check centre_8.hlo --plan -", 2, "truncated"},
      {"head -n 6 centre_8.plan | lockstep check centre_8.hlo --plan -", 1,
       "is missing from the plan", "truncated", "line 6"},
      {"head -c 60 history.jsonl | lockstep replay -", 2, ":2: not valid JSON"},
      {"sed '2s/}$//' history.jsonl | lockstep replay -", 2, ":2: not valid JSON"},
  });
}

TEST(Truncation, ADumpThatIsCutAnywhereIsRefusedAsSuch) {
  const std::string dump =
      ReadTextFile(LOCKSTEP_SOURCE_DIR "/tests/inputs/data/centre_8.hlo").value();
  for (size_t size = dump.find(' '); size <= dump.rfind('}'); size += kSanitized ? 7 : 1) {
    const absl::Status status = hlo::Parse(dump.substr(0, size)).status();
    EXPECT_NE(status.message().find("truncated"), std::string::npos) << size << ": " << status;
  }
}

}  // namespace
}  // namespace lockstep
