// Permutes: permute.1 to permute.8.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "lockstep/reference/model/basics.h"

namespace lockstep::reference {

// What a permute's handle names.
struct Permuter {
  struct Routes {
    int ranks = 0;
    std::map<int, int> target_of;
    std::map<int, int> source_of;

    bool operator==(const Routes&) const = default;
  };

  Shared<Routes> routes;
  std::optional<Failure> abort;
  bool released = false;  // It lasts until its waiting ranks have noticed.

  bool operator==(const Permuter&) const = default;
};

// One rank's call, from its admission to its end.
struct WaitingRank {
  ArrayType type;
  ValueName input;       // Not the buffer, so it is no obstacle under buffer.6.
  bool sending = false;  // The halves that have not ended.
  bool receiving = false;
  Shared<Literal> received;
  std::vector<Failure> failures;  // All that it could have learned of first (permute.5).

  bool operator==(const WaitingRank&) const = default;
};

void Admit(Turn& turn, const call::NewPermutation& call);
void Admit(Turn& turn, const call::NewPairs& call);
void Admit(Turn& turn, const call::Permute& call);
void Admit(Turn& turn, const call::AbortPermute& call);
void Admit(Turn& turn, const call::ReleasePermute& call);

void Continue(Turn& turn, const call::Permute& call);

}  // namespace lockstep::reference
