#include "lockstep/cli/dump_folder.h"

#include <filesystem>
#include <system_error>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"

namespace lockstep::cli {
namespace {

// What comes before these differs: "cpu_", "sm_9.0_gpu_", or only a dot on a TPU.
constexpr const char* kFinalStage = "after_optimizations";
constexpr const char* kModuleEnding = "after_optimizations.txt";
constexpr const char* kAssignmentEnding = "after_optimizations-buffer-assignment.txt";

std::string WithEnding(const std::string& path, const char* from, const char* to) {
  return absl::StrCat(absl::StripSuffix(path, from), to);
}

// Why the file stands for something that is not checked, if it does.
std::optional<std::string> Omission(const std::string& file, const std::set<std::string>& files) {
  const size_t stage = file.rfind(kFinalStage);
  if (stage == std::string::npos || file.find('/', stage) != std::string::npos) return std::nullopt;
  const std::string stem = file.substr(0, stage);
  const bool has_module = files.contains(stem + kModuleEnding);
  for (const char* ending : {kModuleEnding, kAssignmentEnding}) {
    const std::string plain = stem + ending;
    for (const char* packing : {".gz", ".zst", ".xz", ".bz2"}) {
      if (file == plain + packing && !files.contains(plain)) return "it is compressed; unpack it";
    }
  }
  if (has_module) return std::nullopt;
  if (file.ends_with(kAssignmentEnding)) return "its module is missing";
  if (file.find(".hlo.pb", stage) == std::string::npos && !file.ends_with(".pbtxt")) {
    return std::nullopt;
  }
  return "it is a proto; dump with --xla_dump_hlo_as_text";
}

}  // namespace

bool IsFolder(const std::string& path) {
  std::error_code ignored;
  return path != "-" && std::filesystem::is_directory(path, ignored);
}

absl::StatusOr<DumpFolder> ReadDumpFolder(const std::string& path) {
  std::set<std::string> files;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(path, error), end; !error && entry != end;
       entry.increment(error)) {
    // macOS leaves such a twin beside each file that it copies.
    if (entry->path().filename().string().starts_with("._")) continue;
    files.insert(entry->path().string());
  }
  if (error) return absl::InvalidArgumentError(absl::StrCat(path, ": ", error.message()));
  return SortDumpFolder(path, files);
}

absl::StatusOr<DumpFolder> SortDumpFolder(const std::string& path,
                                          const std::set<std::string>& files) {
  DumpFolder folder;
  bool has_early_stage = false;
  for (const std::string& file : files) {
    has_early_stage |= file.ends_with("before_optimizations.txt");
    if (file.ends_with(kModuleEnding)) folder.modules.push_back(file);
    if (const std::optional<std::string> cause = Omission(file, files)) {
      folder.omissions.push_back(absl::StrCat(file, " was not checked, as ", *cause));
    }
  }
  if (!folder.modules.empty()) return folder;
  std::string advice =
      "give the folder of --xla_dump_to (with --xla_dump_hlo_as_text), or a module's own file";
  if (has_early_stage) {
    advice = "it has only earlier stages, as when compiling fails; name such a file to check it";
  }
  if (!folder.omissions.empty()) advice = folder.omissions.back();
  return absl::InvalidArgumentError(
      absl::StrCat(path, ": nothing to check: no file directly in this folder is named *",
                   kModuleEnding, "; ", advice));
}

std::optional<std::string> AssignmentOf(const std::string& module_path) {
  if (!module_path.ends_with(kModuleEnding)) return std::nullopt;
  std::string path = WithEnding(module_path, kModuleEnding, kAssignmentEnding);
  // A link that leads nowhere is to be reported, not taken for an absent file.
  std::error_code ignored;
  if (!exists(std::filesystem::symlink_status(path, ignored))) return std::nullopt;
  return path;
}

}  // namespace lockstep::cli
