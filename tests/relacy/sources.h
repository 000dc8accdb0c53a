// What the sources say: the atomic accesses of optimized/, the partners and excuses beside them,
// and the calls that the public headers promise not to wait in.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "relacy/checker/simulation.h"

namespace lockstep::relacy {

struct Site {
  std::string place;           // FILE:LINE
  std::optional<Order> order;  // None for a fence.
  // Those named by the sentence "Pairs with ..." beside it or shortly before, up to any colon.
  std::set<std::string> partners;
};

struct Sources {
  std::map<std::string, Site> sites;
  // A comment "Relacy cannot see SUBJECT: reason" stands shortly before the site that its subject
  // names. That is "SITE", or "the acquire of SITE", "the release of SITE" or "the fence SITE".
  // This gives the place of each subject.
  std::map<std::string, std::string> excuses;
  std::vector<std::string> problems;
};

Sources ReadSites(const std::filesystem::path& root);
// The same for texts, by their files' names.
Sources ParseSites(const std::map<std::string, std::string>& texts);

// Each method that a public header calls lock-free or wait-free, and that no scenario calls.
std::vector<std::string> UncheckedProgressClaims(const std::filesystem::path& root);

// The name of each struct that derives from Scenario.
std::vector<std::string> DeclaredScenarios(const std::filesystem::path& root);

std::string ReadText(const std::filesystem::path& file);

}  // namespace lockstep::relacy
