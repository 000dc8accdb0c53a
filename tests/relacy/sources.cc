#include "relacy/sources.h"

#include <regex.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <sstream>

#include "absl/strings/str_cat.h"
#include "lockstep/spec/check.h"

namespace lockstep::relacy {
namespace {

namespace fs = std::filesystem;

constexpr int kCommentLines = 8;  // How far above its site a comment on it may begin.

struct Match {
  int line;
  std::array<std::string, 4> groups;
};

// POSIX's, as <regex> alone would take as long to compile as the whole checker.
std::vector<Match> FindAll(const std::string& text, const char* pattern) {
  regex_t compiled;
  LOCKSTEP_CHECK(regcomp(&compiled, pattern, REG_EXTENDED) == 0);
  std::vector<Match> matches;
  std::array<regmatch_t, 4> spans;
  for (const char* rest = text.c_str();
       regexec(&compiled, rest, spans.size(), spans.data(), 0) == 0; rest += spans[0].rm_eo) {
    Match match = {1 + static_cast<int>(std::count(text.c_str(), rest + spans[0].rm_so, '\n'))};
    for (size_t i = 0; i < spans.size(); ++i) {
      if (spans[i].rm_so >= 0) match.groups[i].assign(rest + spans[i].rm_so, rest + spans[i].rm_eo);
    }
    matches.push_back(match);
  }
  regfree(&compiled);
  return matches;
}

std::vector<fs::path> FilesUnder(const fs::path& folder) {
  std::vector<fs::path> files;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
    if (entry.is_regular_file()) files.push_back(entry.path());
  }
  std::ranges::sort(files);
  return files;
}

std::string ScenarioText(const fs::path& root) {
  std::string text;
  for (const fs::path& file : FilesUnder(root / "tests/relacy/scenarios")) text += ReadText(file);
  return text;
}

// `ordered` has the file's acquires, releases and fences, by line.
void ReadPartners(const std::string& file, const std::string& text,
                  const std::map<int, std::string>& ordered, Sources& sources) {
  for (const auto& [line, groups] : FindAll(text, R"(Pairs with ([^.:]|\.[a-z])*)")) {
    const auto site = ordered.lower_bound(line);
    if (site == ordered.end() || site->first > line + kCommentLines) {
      sources.problems.push_back(absl::StrCat(file, ":", line, ": there is nothing here to pair"));
      continue;
    }
    for (const Match& match : FindAll(groups[0], R"(itself|[a-z_]*(\.[a-z_]+)+)")) {
      const std::string& name = match.groups[0];
      sources.sites.at(site->second).partners.insert(name == "itself" ? site->second : name);
    }
  }
}

bool CanSynchronize(const Site& a, const Site& b) {
  if (!a.order || !b.order) return a.order == b.order;
  return b.order != Order::kRelaxed && (a.order != b.order || a.order == Order::kAcquireRelease);
}

void CheckPartners(Sources& sources) {
  for (const auto& [name, site] : sources.sites) {
    const std::string subject = absl::StrCat(site.place, ": ", name);
    if (site.order != Order::kRelaxed && site.partners.empty()) {
      sources.problems.push_back(subject + " names no partner: add \"Pairs with SITE.\"");
    }
    for (const std::string& partner : site.partners) {
      const auto other = sources.sites.find(partner);
      const char* fault = other == sources.sites.end()             ? "does not exist"
                          : !CanSynchronize(site, other->second)   ? "has no order to match"
                          : !other->second.partners.contains(name) ? "does not name it in turn"
                                                                   : nullptr;
      if (fault == nullptr) continue;
      sources.problems.push_back(absl::StrCat(subject, " names ", partner, ", which ", fault));
    }
  }
}

void ReadFileSites(const std::string& file, const std::string& text, Sources& sources) {
  const std::map<std::string, std::optional<Order>> orders = {
      {"Relaxed", Order::kRelaxed}, {"Acquire", Order::kAcquire},
      {"Release", Order::kRelease}, {"AcquireRelease", Order::kAcquireRelease},
      {"Fence", std::nullopt},      {"LightFence", std::nullopt},
      {"HeavyFence", std::nullopt}};
  std::map<std::string, int> lines;
  std::map<int, std::string> ordered;
  for (
      const auto& [line, groups] : FindAll(
          text,
          R"re(\b(Relaxed|Acquire|Release|AcquireRelease|Fence|LightFence|HeavyFence)[{(]\s*"([^"]*)")re")) {
    const Site site = {absl::StrCat(file, ":", line), orders.at(groups[1])};
    lines[groups[2]] = line;
    if (site.order != Order::kRelaxed) ordered[line] = groups[2];
    if (!sources.sites.emplace(groups[2], site).second) {
      sources.problems.push_back(absl::StrCat(site.place, ": another site is named ", groups[2]));
    }
  }
  ReadPartners(file, text, ordered, sources);
  for (const auto& [line, groups] : FindAll(text, "Relacy cannot see ([^:\n]*)(: *[^ ])?")) {
    const std::string place = absl::StrCat(file, ":", line);
    const auto site = lines.find(groups[1].substr(groups[1].rfind(' ') + 1));
    if (site == lines.end() || site->second < line || site->second > line + kCommentLines) {
      sources.problems.push_back(place +
                                 ": this excuse does not stand before a site that it names");
    } else if (groups[2].empty()) {
      sources.problems.push_back(place + ": this excuse gives no reason");
    } else {
      sources.excuses[groups[1]] = place;
    }
  }
}

}  // namespace

std::string ReadText(const fs::path& file) {
  return (std::ostringstream() << std::ifstream(file).rdbuf()).str();
}

Sources ParseSites(const std::map<std::string, std::string>& texts) {
  Sources sources;
  for (const auto& [file, text] : texts) ReadFileSites(file, text, sources);
  CheckPartners(sources);
  return sources;
}

Sources ReadSites(const fs::path& root) {
  std::map<std::string, std::string> texts;
  for (const fs::path& file : FilesUnder(root / "optimized")) {
    texts[file.lexically_relative(root).string()] = ReadText(file);
  }
  return ParseSites(texts);
}

std::vector<std::string> UncheckedProgressClaims(const fs::path& root) {
  const std::string scenarios = ScenarioText(root);
  std::vector<std::string> unchecked;
  for (const fs::path& header : FilesUnder(root / "optimized")) {
    const fs::path folder = header.parent_path().lexically_relative(root);
    if (folder != "optimized" && folder != "optimized/cuda/calls") continue;
    // A claim ends a comment, and holds for the declarations up to the next comment or gap.
    for (const Match& claim :
         FindAll(ReadText(header), "([Ll]ock|[Ww]ait)-free\\.\n(( +[^ /\n][^\n]*\n)+)")) {
      for (const Match& method :
           FindAll("\n" + claim.groups[2], "\n  [^ ][^(\n]* ([A-Z][A-Za-z]*)\\(")) {
        const std::string& name = method.groups[1];
        if (FindAll(scenarios, absl::StrCat("[.>]", name, "\\(").c_str()).empty()) {
          unchecked.push_back(absl::StrCat(name, " in ", header.filename().string()));
        }
      }
    }
  }
  return unchecked;
}

std::vector<std::string> DeclaredScenarios(const fs::path& root) {
  std::vector<std::string> names;
  for (const Match& match : FindAll(ScenarioText(root), "struct ([[:alnum:]_]+) : Scenario")) {
    names.push_back(match.groups[1]);
  }
  return names;
}

}  // namespace lockstep::relacy
