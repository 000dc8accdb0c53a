// The built program on a pseudo-terminal: colour, progress, and names that must stay text.
#include "lockstep/cli/terminal.h"

#include <fcntl.h>
#include <pty.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <filesystem>
#include <string>

#include "absl/strings/str_cat.h"
#include "cli/program_fixture.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "lockstep/spec/check.h"

namespace lockstep::cli {
namespace {

using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;

constexpr const char* kWipe = "\r\033[K";

// `lockstep ARGUMENTS`, typed into a shell in `folder`.
class Session {
 public:
  Session(const ScratchFolder& folder, const std::string& arguments,
          const std::string& variables = "") {
    const std::string command =
        absl::StrCat("cd ", Quoted(folder.Path("")), " && exec env -u NO_COLOR TERM=xterm ",
                     variables, " ", Quoted(LOCKSTEP_PROGRAM), " ", arguments);
    process_ = forkpty(&terminal_, nullptr, nullptr, nullptr);
    LOCKSTEP_CHECK(process_ >= 0);
    if (process_ > 0) return;
    execl("/bin/sh", "sh", "-c", command.c_str(), nullptr);
    _exit(127);
  }
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session() {
    kill(-process_, SIGKILL);
    waitpid(process_, nullptr, 0);
    close(terminal_);
  }

  // False if the program ends first.
  bool Shows(const std::string& text) {
    while (screen_.find(text) == std::string::npos) {
      if (!ReadMore()) return false;
    }
    return true;
  }

  void Type(const std::string& keys) const {
    LOCKSTEP_CHECK(write(terminal_, keys.data(), keys.size()) == std::ssize(keys));
  }

  // All that the terminal was sent, once the program has ended.
  std::string Screen() {
    while (ReadMore()) {
    }
    return screen_;
  }

 private:
  bool ReadMore() {
    std::array<char, 4096> bytes = {};
    const ssize_t count = read(terminal_, bytes.data(), bytes.size());
    if (count > 0) screen_.append(bytes.data(), count);
    return count > 0;
  }

  pid_t process_ = -1;
  int terminal_ = -1;
  std::string screen_;
};

class OnATerminal : public Program {
 protected:
  OnATerminal() {
    std::filesystem::create_directory_symlink(Example(""), folder_.Path("examples"));
  }

  std::string Screen(const std::string& arguments, const std::string& variables = "") const {
    return Session(folder_, arguments, variables).Screen();
  }
};

TEST(Printable, SpellsOutControlCharactersAndNothingElse) {
  EXPECT_EQ(Printable(std::string("a\033[2J\r\a\0\x7f", 9)),
            R"(a\u001b[2J\u000d\u0007\u0000\u007f)");
  EXPECT_EQ(Printable("\xc2\x9b \x9b \xe2\x9b"), "\\u009b \\u009b \xe2\\u009b");
  EXPECT_EQ(Printable("\xc0\x9b"), "\xc0\\u009b");  // An escape in too many bytes.
  const std::string ordinary = "tab\t, line\n, ©, Û, 日本語, 🙂, Latin-1 \xe9";
  EXPECT_EQ(Printable(ordinary), ordinary);
}

TEST_F(OnATerminal, FindingsNotesAndErrorsAreInColour) {
  const std::string finding = Screen("run examples/deadlock.hlo");
  EXPECT_THAT(finding, HasSubstr("\033[1mexamples/deadlock.hlo:13:\033[0m "
                                 "\033[1;31mexecute.9:\033[0m deadlocks always"));
  EXPECT_THAT(finding, HasSubstr("\033[36mnote:\033[0m inputs"));
  EXPECT_THAT(Screen("run missing.hlo"), HasSubstr("\033[1;31mlockstep:\033[0m missing.hlo"));
  EXPECT_THAT(Screen("conform --rule permute.2 --cases 0"), HasSubstr(" \033[32mpass\033[0m "));
}

TEST_F(OnATerminal, ColourCanBeRefusedAndStaysOutOfFilesAndJson) {
  const std::string run = "run examples/deadlock.hlo";
  const auto is_plain = testing::AllOf(HasSubstr("execute.9"), Not(HasSubstr("\033[0m")));
  EXPECT_THAT(Screen(run, "NO_COLOR=1"), is_plain);
  EXPECT_THAT(Screen(run, "NO_COLOR="), Not(is_plain));
  EXPECT_THAT(Screen(run, "TERM=dumb"), is_plain);
  EXPECT_THAT(Screen(run + " --json"), is_plain);
  Screen(run + " >out");
  EXPECT_THAT(ReadFile(folder_.Path("out")), is_plain);
}

TEST_F(OnATerminal, NamesCannotCommandIt) {
  const std::string name = "\033]0;title\a\xc2\x9b.hlo";
  const auto is_spelled_out = HasSubstr(R"(\u001b]0;title\u0007\u009b.hlo)");
  EXPECT_THAT(Screen("run " + Quoted(name)), is_spelled_out);
  folder_.Write(name, ReadFile(Example("deadlock.hlo")));
  EXPECT_THAT(Screen("check " + Quoted(name)), is_spelled_out);
  EXPECT_THAT(Screen("check --json " + Quoted(name)), is_spelled_out);
  EXPECT_EQ(JsonOutput(1, {"run", name})["file"], name);
}

TEST_F(OnATerminal, LongWorkSaysWhereItIs) {
  folder_.Write("endless.hlo", R"(HloModule endless
    always { x = s32[] parameter(0)  ROOT yes = pred[] constant(true) }
    again { x = s32[] parameter(0)  ROOT y = s32[] negate(x) }
    ENTRY main { x = s32[] parameter(0)  ROOT w = s32[] while(x), condition=always, body=again })");
  EXPECT_TRUE(Session(folder_, "run endless.hlo --max-steps 1000000000000")
                  .Shows(" s: running on reference"));
  EXPECT_TRUE(Session(folder_, "replay examples/ring.hlo --tries 1000000000")
                  .Shows(" s: replaying examples/ring.hlo"));
  ASSERT_EQ(mkfifo(folder_.Path("slow.hlo").c_str(), 0600), 0);
  EXPECT_TRUE(Session(folder_, "buffers slow.hlo").Shows(" s: analysing slow.hlo"));
}

TEST_F(OnATerminal, CheckCountsItsModulesAndWipesTheLine) {
  const std::string slow = "slow\033.hlo";
  ASSERT_EQ(mkfifo(folder_.Path(slow).c_str(), 0600), 0);
  Session session(folder_, "check examples/ring.hlo " + Quoted(slow) + " >out");
  ASSERT_TRUE(session.Shows(R"(checking 2 of 2, slow\u001b.hlo)"));
  folder_.Write(slow, ReadFile(Example("ring.hlo")));
  EXPECT_THAT(session.Screen(), EndsWith(kWipe));
  EXPECT_THAT(ReadFile(folder_.Path("out")), HasSubstr("2 without findings"));
}

TEST_F(OnATerminal, FuzzCountsItsCasesUntilItIsInterrupted) {
  Session session(folder_, "fuzz --seconds 1000 --jobs 1");
  ASSERT_TRUE(session.Shows(" a second"));
  session.Type("\003");
  EXPECT_THAT(session.Screen(), HasSubstr(absl::StrCat(kWipe, "optimized: no finding")));
}

TEST_F(OnATerminal, ConformAndShrinkingSayWhatTheyWaitFor) {
  const std::string slow = " --deadline 1 --backend " + Quoted("lib:" FAULTY_LIBRARY);
  EXPECT_TRUE(Session(folder_, "conform" + slow, "FAULT=hang").Shows(" s: "));
  EXPECT_TRUE(Session(folder_, "fuzz --jobs 1 --cases 1000" + slow, "FAULT=hang")
                  .Shows(" s: shrinking a case that breaks"));
}

TEST_F(OnATerminal, ThereIsNoProgressOnADumbOneOrInAFile) {
  const std::string fuzz = "fuzz --backend reference --only traces --seconds 0.8 --jobs 1";
  EXPECT_THAT(Screen(fuzz, "TERM=dumb"), Not(HasSubstr("\033")));
  EXPECT_THAT(Screen(fuzz + " 2>err"), Not(HasSubstr(kWipe)));
  EXPECT_EQ(ReadFile(folder_.Path("err")), "");
}

}  // namespace
}  // namespace lockstep::cli
