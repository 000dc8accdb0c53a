#include "lockstep/fuzz/declaration/capabilities.h"

#include <gtest/gtest.h>

#include "lockstep/fuzz/backends.h"

namespace lockstep::fuzz {
namespace {

TEST(Capabilities, SurviveTheirJsonForm) {
  EXPECT_EQ(ParseCapabilities(ToJsonText(Capabilities::All())).value(), Capabilities::All());
  EXPECT_EQ(ParseCapabilities("{}").value(), Capabilities());
}

TEST(Capabilities, KeepUnknownNamesApart) {
  const Capabilities declared =
      ParseCapabilities(R"({"calls":["send","fly"],"opcodes":["add","fft"],"features":["tries"],
                            "element_types":["token","c64"],"devices":3,"later":1})")
          .value();
  EXPECT_EQ(ToJsonText(declared), R"({"calls":["send"],"features":["tries"],"opcodes":["add"],)"
                                  R"("element_types":["token"],"devices":3})");
  EXPECT_EQ(declared.unknown_names, (std::set<std::string>{"call 'fly'", "element type 'c64'",
                                                           "member 'later'", "opcode 'fft'"}));
}

TEST(Capabilities, RefuseWhatIsMalformed) {
  for (const char* text : {"", "[]", "{", R"({"calls":"send"})", R"({"opcodes":[1]})",
                           R"({"devices":0})", R"({"devices":-1})", R"({"devices":1.5})"}) {
    EXPECT_TRUE(absl::IsInvalidArgument(ParseCapabilities(text).status())) << text;
  }
}

TEST(BackendNames, AnAdapterNeedsItsArgument) {
  for (const char* name : {"lib:", "exec:", "pjrt:", "xla:cpu", "lib"}) {
    EXPECT_TRUE(absl::IsInvalidArgument(FindBackend(name).status())) << name;
  }
}

}  // namespace
}  // namespace lockstep::fuzz
