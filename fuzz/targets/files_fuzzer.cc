// Any bytes as each kind of file that Lockstep reads, but for HLO text: a clear error, or something
// that survives being written and read again. Every reader gets every input, as each gives up at
// once on another's format. So real files serve as seeds.
#include <sys/mman.h>
#include <unistd.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "lockstep/cli/dump_folder.h"
#include "lockstep/cli/npy.h"
#include "lockstep/cli/npz.h"
#include "lockstep/cli/plan_file.h"
#include "lockstep/cli/source_line.h"
#include "lockstep/cli/tensor_files.h"
#include "lockstep/cli/terminal.h"
#include "lockstep/fuzz/adapters/protocol.h"
#include "lockstep/fuzz/campaign/case_files.h"
#include "lockstep/fuzz/campaign/shard.h"
#include "lockstep/fuzz/conform/known_failures.h"
#include "lockstep/fuzz/declaration/capabilities.h"
#include "lockstep/spec/check.h"
#include "lockstep/spec/hlo/parser.h"
#include "lockstep/spec/plan_parser.h"

namespace lockstep {
namespace {

template <typename Value>
bool IsAccepted(const absl::StatusOr<Value>& read) {
  const absl::Status& status = read.status();
  LOCKSTEP_CHECK(status.ok() || absl::IsInvalidArgument(status) ||
                 absl::IsResourceExhausted(status) || absl::IsUnimplemented(status));
  LOCKSTEP_CHECK(status.ok() || !status.message().empty());
  return status.ok();
}

// For the readers that take a path. It holds until the next call.
std::string AsFile(const std::string& bytes) {
  static const int descriptor = memfd_create("input", 0);
  LOCKSTEP_CHECK(ftruncate(descriptor, 0) == 0);
  LOCKSTEP_CHECK(pwrite(descriptor, bytes.data(), bytes.size(), 0) == std::ssize(bytes));
  return absl::StrCat("/proc/self/fd/", descriptor);
}

// It has names and shapes that the seeds have too.
const hlo::Module& SmallModule() {
  static const hlo::Module module =
      hlo::Parse("e { param = f32[2,3] parameter(0)  wrapped_reduce = tuple(param) }").value();
  return module;
}

void TryNpy(const std::string& file) {
  const absl::StatusOr<Literal> array = cli::DecodeNpy({file.begin(), file.end()});
  LOCKSTEP_CHECK(cli::NpyType(file, file.size()).ok() == array.ok());
  if (!IsAccepted(array)) return;
  const std::string archive = cli::EncodeNpz({{"x", *array}}, "f").value();
  LOCKSTEP_CHECK(cli::DecodeNpz(archive, "f", INT32_MAX).value().at("x") == *array);
}

void TryNpz(const std::string& file) {
  if (!file.starts_with("PK")) return;
  const absl::StatusOr<cli::NamedArrays> arrays = cli::DecodeNpz(file, "f", 1 << 20);
  if (!IsAccepted(arrays)) return;
  int64_t omitted = 0;
  IsAccepted(cli::ReadInputs(AsFile(file), SmallModule()));
  IsAccepted(cli::ReadSomeInputs(AsFile(file), {&SmallModule()}, omitted));
}

void TryPlan(const std::string& text) {
  const absl::StatusOr<Plan> plan = ParsePlan(text);
  if (!IsAccepted(plan)) return;
  const std::string printed = Print(*plan);
  LOCKSTEP_CHECK(Print(ParsePlan(printed).value()) == printed);
  LOCKSTEP_CHECK(cli::ReadPlan(AsFile(text), SmallModule()).ok());
}

// A trace, a race, a history or a program.
void TryCase(const std::string& text) {
  // Inputs are drawn for a plain module, up to a gibibyte of them.
  if (text.find("// lockstep:") == std::string::npos && hlo::Parse(text).ok()) return;
  const auto read = fuzz::ReadCase(text, "f");
  if (!IsAccepted(read)) return;
  const std::string written = (*read)->Text();
  LOCKSTEP_CHECK(fuzz::ReadCase(written, "f").value()->Text() == written);
}

void TryCapabilities(const std::string& text) {
  absl::StatusOr<fuzz::Capabilities> read = fuzz::ParseCapabilities(text);
  if (!IsAccepted(read)) return;
  const std::string written = ToJsonText(*read);
  LOCKSTEP_CHECK(ToJsonText(fuzz::ParseCapabilities(written).value()) == written);
}

// What a backend in another process answers.
void TryReplies(const std::string& line) {
  if (!line.starts_with('{')) return;
  namespace protocol = fuzz::protocol;
  for (const absl::Status& status : {protocol::ReadDeclareReply(line, 1).status(),
                                     protocol::ReadRunReply(line, 1, SmallModule()).status(),
                                     protocol::ReadCallReply(line, 1).status()}) {
    LOCKSTEP_CHECK(status.ok() || absl::IsDataLoss(status));
  }
}

void TryKnownFailures(const std::string& text) {
  // A `saved` line would have it open whatever file the input names.
  if (!absl::StrContains(text, "known-") || absl::StrContains(text, "saved")) return;
  const absl::StatusOr<fuzz::KnownFailures> known = fuzz::ReadKnownFailures(AsFile(text));
  if (IsAccepted(known)) known->OfSuiteCase("permute.4/open-chain");
}

// A shard, the names of a folder's files, an instruction's metadata, and UTF-8 on its way out.
void TryShortTexts(const std::string& text) {
  if (text.size() > 256) return;
  if (const std::optional<fuzz::Shard> shard = fuzz::ParseShard(text)) {
    LOCKSTEP_CHECK(shard->index >= 0 && shard->index < shard->count);
  }
  const std::set<std::string> files = absl::StrSplit(text, ' ');
  if (const auto folder = cli::SortDumpFolder("f", files); IsAccepted(folder)) {
    LOCKSTEP_CHECK(files.contains(folder->modules.at(0)));
  }
  cli::SourceLine({.debug_tables = hlo::DebugTables{.stack_frames = {{}}}},
                  {.other_attributes = {{"metadata", text}}});
  const std::string printable = cli::Printable(text);
  LOCKSTEP_CHECK(!absl::StrContains(printable, '\x1b') && cli::Printable(printable) == printable);
}

void TryEveryReader(const std::string& bytes) {
  for (const auto attempt : {TryNpy, TryNpz, TryPlan, TryCase, TryCapabilities, TryReplies,
                             TryKnownFailures, TryShortTexts}) {
    attempt(bytes);
  }
}

}  // namespace
}  // namespace lockstep

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  lockstep::TryEveryReader({data, data + size});
  return 0;
}
