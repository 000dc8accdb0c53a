#include "lockstep/fuzz/campaign/schedule.h"

#include <algorithm>
#include <array>
#include <utility>

#include "lockstep/fuzz/choices.h"
#include "lockstep/fuzz/declaration/needs.h"
#include "lockstep/fuzz/programs/cases.h"
#include "lockstep/fuzz/traces/cases.h"

namespace lockstep::fuzz {
namespace {

// Slots in a round. The three kinds get about the same time each. A slot whose space is exhausted
// goes to generated cases of its kind.
constexpr std::array<std::pair<Origin, int>, 5> kMix = {{{Origin::kTrace, 8},
                                                         {Origin::kRace, 2},
                                                         {Origin::kProgram, 5},
                                                         {Origin::kEnumeratedTrace, 3},
                                                         {Origin::kEnumeratedProgram, 2}}};

// A prime beyond the size of any space, so that its multiples visit all of one, far apart.
constexpr uint64_t kStride = 2'654'435'761;

// A generator cannot foresee all that a program needs. The last draw stands, and is not run.
constexpr int kMostDraws = 200;

Origin GeneratedKind(Origin origin) {
  if (origin == Origin::kEnumeratedTrace) return Origin::kTrace;
  return origin == Origin::kEnumeratedProgram ? Origin::kProgram : origin;
}

// SplitMix64's finalizer.
uint64_t Scramble(uint64_t bits) {
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

// Neighbouring seeds share no cases.
uint64_t Derive(uint64_t seed, int64_t number) {
  return Scramble(Scramble(seed) + 0x9e3779b97f4a7c15 * (static_cast<uint64_t>(number) + 1));
}

bool CanGenerate(Origin kind, const Capabilities& within) {
  if (kind == Origin::kProgram) return CanGeneratePrograms(within);
  return CanGenerateTraces(within) &&
         (kind == Origin::kTrace || within.Has(BackendFeature::kThreads));
}

std::unique_ptr<Case> Generate(Origin kind, Choices& choices, const Capabilities* within) {
  if (kind == Origin::kTrace) return GenerateTraceCase(choices, within);
  return kind == Origin::kRace ? GenerateRaceCase(choices, within)
                               : GenerateProgramCase(choices, within);
}

}  // namespace

Schedule::Schedule(uint64_t seed, std::optional<Origin> only, std::optional<Capabilities> within)
    : seed_(seed), within_(std::move(within)) {
  for (const auto& [origin, slots] : kMix) {
    if (only && *only != GeneratedKind(origin)) continue;
    if (within_ && !CanGenerate(GeneratedKind(origin), *within_)) continue;
    for (int rank = 0; rank < slots; ++rank) round_.push_back({origin, rank, slots});
  }
}

int Schedule::SpaceSize(Origin origin) const {
  if (std::ranges::count(round_, origin, &Slot::origin) == 0) return 0;
  if (origin == Origin::kEnumeratedTrace) return EnumeratedTraceCount();
  return origin == Origin::kEnumeratedProgram ? EnumeratedProgramCount() : 0;
}

Schedule::Entry Schedule::At(int64_t number) const {
  const int64_t round = number / round_.size();
  // Each round is turned by its own amount, or some shards would only ever get one kind.
  const Slot& slot = round_[(number + Derive(~seed_, round) % round_.size()) % round_.size()];
  const uint64_t turn = round * slot.peers + slot.rank;
  if (const uint64_t size = SpaceSize(slot.origin); turn < size) {
    const int member = (turn * kStride + Scramble(seed_) % size) % size;
    std::unique_ptr<Case> content = slot.origin == Origin::kEnumeratedTrace
                                        ? EnumeratedTraceCase(member)
                                        : EnumeratedProgramCase(member);
    if (IsWithinReach(*content)) return {slot.origin, std::move(content)};
  }
  SeededChoices choices(Derive(seed_, number));
  const Origin kind = GeneratedKind(slot.origin);
  for (int draws = 1;; ++draws) {
    std::unique_ptr<Case> content = Generate(kind, choices, within_ ? &*within_ : nullptr);
    if (draws == kMostDraws || IsWithinReach(*content)) return {kind, std::move(content)};
  }
}

bool Schedule::IsWithinReach(const Case& tried) const {
  return !within_ || Lacking(tried.Needs(), *within_).empty();
}

}  // namespace lockstep::fuzz
