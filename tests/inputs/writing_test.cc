// A file is written whole or not at all, and nothing that was there is lost.
#include <sys/resource.h>

#include <csignal>
#include <string>

#include "inputs/shell.h"

namespace lockstep {
namespace {

using Writing = Shell;

TEST_F(Writing, ToEveryKindOfPlace) {
  Bash("lockstep run ring.hlo --output right.npz");
  Expect({
      {"echo old >own; chmod 600 own; lockstep run ring.hlo --output own && cmp own right.npz &&"
       "stat -c %a own",
       0, "600\n"},
      {"mkdir far; echo old >far/file; ln -s file far/hop; ln -s far/hop link;"
       "lockstep run ring.hlo --output link && test -L link && cmp far/file right.npz",
       0},
      {"ln -s new dangling; lockstep run ring.hlo --output dangling && cmp new right.npz", 0},
      {"mkfifo fifo; timeout 60 cat fifo >got & lockstep run ring.hlo --output fifo && wait &&"
       "test -p fifo && cmp got right.npz",
       0},
      {"lockstep run ring.hlo --output /dev/fd/5 5>&1 >/dev/null | cmp - right.npz", 0},
      {"echo kept >log; lockstep run ring.hlo --output /dev/fd/5 5>>log &&"
       "cmp log <(echo kept; cat right.npz)",
       0},
      {"lockstep run ring.hlo --output /dev/null && test -c /dev/null", 0},
      {R"(name=$(printf 'a %.0s' {1..127}); lockstep run ring.hlo --output "$name" &&
          cmp "$name" right.npz)",
       0},
  });
}

// The module would be refused too, with status 3, if it came to that.
TEST_F(Writing, ABadPathIsRefusedBeforeAnyWork) {
  Expect({
      {"lockstep run total_gspmd.hlo --output none/o.npz", 2, "there is no folder none"},
      {"lockstep run total_gspmd.hlo --output .", 2, "Is a directory"},
      {"lockstep run total_gspmd.hlo --output ''", 2, "is empty"},
      {"lockstep run total_gspmd.hlo --output ring.hlo/o.npz", 2, "Not a directory"},
      {"ln -s cycle cycle; lockstep run total_gspmd.hlo --output cycle", 2, "symbolic links"},
      {"ln -s plain.npz alias; lockstep run total_gspmd.hlo --inputs plain.npz --output alias", 2,
       "would overwrite"},
      {"ln plain.npz twin; lockstep run total_gspmd.hlo --expect plain.npz --output twin", 2,
       "would overwrite"},
      {"lockstep check - --report ring.hlo <ring.hlo", 2, "would overwrite"},
      {"lockstep run ring.hlo --output new --trace ./new", 2, "would overwrite"},
      {"lockstep conform --backend reference --known-failures known_failures.txt --junit "
       "known_failures.txt",
       2, "would overwrite"},
      {"lockstep conform --backend reference --junit none/r.xml", 2, "there is no folder none"},
      {"lockstep run total_gspmd.hlo --report -", 2, "name a file"},
      {"lockstep conform --list --junit r.xml", 2, "excludes"},
      {"lockstep fuzz --out ring.hlo", 2, "ring.hlo: "},
      {"lockstep run - --output total_gspmd.hlo <total_gspmd.hlo", 2, "would overwrite"},
  });
}

TEST_F(Writing, AFailureKeepsTheOldFileAndTheFindings) {
  Expect({
      {"mkdir out; echo old >out/o.npz; (ulimit -f 1; lockstep run ring.hlo --output out/o.npz);"
       "echo status $? $(ls -A out) $(cat out/o.npz)",
       0, "File too large", "status 2 o.npz old\n"},
      {"lockstep run ring.hlo --output /dev/full", 2, "No space left"},
      {"lockstep run transpose.hlo --expect transposed.npz --output /dev/full", 1, "execute.3",
       "not written: /dev/full: No space left"},
      {"lockstep run ring.hlo >/dev/full", 2, "standard output"},
  });
}

// Each of these files is longer than the 1 KiB that its write gets through.
TEST_F(Writing, AReportThatFailsPartWayKeepsTheOldFileAndTheFindings) {
  Bash(R"sh(cat >lib <<'END'
cramped() {
  rm -rf out; mkdir out; echo old >out/f
  (ulimit -f 1; lockstep "$@" out/f) 2>&1 | cat
  echo status "${PIPESTATUS[0]}" $(ls -A out) $(cat out/f)
}
suite='conform --component permute --cases 0 --shrink-seconds 0 --backend'
END)sh");
  const char* cause = "out/f: File too large";
  Expect({
      {". lib; cramped run ring.hlo --report", 0, cause, "status 2 f old\n"},
      {". lib; cramped run deadlock.hlo --report", 0, cause, "status 1 f old\n", "execute.9"},
      {". lib; cramped run ring.hlo --trace", 0, cause, "status 2 f old\n"},
      {". lib; cramped run deadlock.hlo --trace", 0, cause, "status 1 f old\n", "execute.9"},
      {". lib; cramped $suite reference --junit", 0, cause, "status 2 f old\n"},
      {". lib; cramped $suite mutant:repeated-target-accepted --junit", 0, cause,
       "status 1 f old\n", "permute.2: "},
  });
}

TEST_F(Writing, ACaseThatCannotBeSavedIsShownAndLeavesNoFile) {
  Expect({{R"((ulimit -f 0; lockstep fuzz --backend mutant:repeated-target-accepted --only traces \
             --cases 100000 --jobs 1 --out cases) 2>&1 | cat
           echo status "${PIPESTATUS[0]}" files: $(ls -A cases).)",
           0, "the case was not saved", R"({"lockstep":"trace")", "status 1 files: .\n"}});
}

TEST_F(Writing, JunitIsXmlWhateverTheUsersFilesHold) {
  Expect({{R"sh(printf 'lockstep known-failures 1\nflaky suite *  # </skipped>&"]]>\033é' >known
           lockstep conform --backend mutant:non-target-not-zeroed --cases 0 --junit r.xml \
             --case '*zeros-in-reused-memory' --known-failures known >/dev/null &&
           python3 -X utf8 -c 'from xml.etree.ElementTree import parse
print(parse("r.xml").find(".//skipped").get("message"))')sh",
           0, R"(</skipped>&"]]>\x1bé)"}});
}

TEST_F(Writing, JunitFailsAGeneratedRunThatRepeatsAFindingOfTheSuite) {
  Expect({{R"(lockstep conform --backend mutant:repeated-target-accepted --rule permute.2 \
             --cases 100000 --junit r.xml >/dev/null; grep -A1 'name="generated"' r.xml)",
           0, "<failure"}});
}

TEST_F(Writing, AnErrorLeavesNoResultsOfAnEarlierRun) {
  Expect({{"echo old >r.xml; lockstep conform --backend '<none>' --junit r.xml; cat r.xml", 0,
           R"(tests="1" failures="0" errors="1")", "&#60;none&#62;"}});
}

// The limit on a file's size is a way to have a signal arrive in the middle of a write.
TEST(WritingDeathTest, AKilledWriterLeavesTheOldFile) {
  const ScratchFolder folder;
  const std::string path = folder.Write("file", "old");
  const auto write_past_limit = [&] {
    const rlimit none = {0, 0};
    const rlimit little = {100, 100};
    setrlimit(RLIMIT_CORE, &none);
    setrlimit(RLIMIT_FSIZE, &little);
    std::signal(SIGXFSZ, SIG_DFL);
    WriteFile(path, std::string(200, 'x')).IgnoreError();
  };
  EXPECT_EXIT(write_past_limit(), testing::KilledBySignal(SIGXFSZ), "");
  EXPECT_EQ(ReadTextFile(path).value(), "old");
}

}  // namespace
}  // namespace lockstep
