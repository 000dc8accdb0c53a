#include "lockstep/fuzz/conform/sequence.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "lockstep/fuzz/campaign/case_files.h"
#include "lockstep/fuzz/conform/shared_client.h"
#include "lockstep/fuzz/declaration/needs.h"
#include "lockstep/fuzz/traces/json_line.h"
#include "lockstep/fuzz/traces/json_lines.h"

namespace lockstep::fuzz {
namespace {

constexpr const char* kSequenceFormat = "sequence";
constexpr int kSequenceVersion = 1;

class SequenceCase final : public Case {
 public:
  explicit SequenceCase(Sequence sequence) : sequence_(std::move(sequence)) {}

  Trial Try(const Subject& subject) const override {
    SharedClient client(sequence_.client_seed.value_or(0));
    Trial result;
    for (const Sequence::Member& member : members()) {
      Trial trial = sequence_.client_seed ? client.Try(*member.content, subject)
                                          : member.content->Try(subject);
      if (trial.verdict == Trial::Verdict::kAgrees) continue;
      trial.summary = absl::StrCat("case ", &member - members().data() + 1, " of ",
                                   members().size(), ", ", member.name, ": ", trial.summary);
      result = std::move(trial);
      if (result.verdict == Trial::Verdict::kDisagrees) break;
    }
    return result;
  }

  Capabilities Needs() const override {
    Capabilities needs;
    for (const Sequence::Member& member : members()) AddNeeds(member.content->Needs(), needs);
    return needs;
  }

  int Size() const override {
    int size = 0;
    for (const Sequence::Member& member : members()) size += member.content->Size();
    return size;
  }

  // The last member alone, then without runs of the others, then with simpler members.
  void OfferSimpler(absl::FunctionRef<bool(std::unique_ptr<Case>)> take) const override {
    const int64_t earlier = std::ssize(members()) - 1;
    absl::StatusOr<std::unique_ptr<Case>> alone = ReadCase(members().back().content->Text(), "");
    if (alone.ok() && take(*std::move(alone))) return;
    for (int64_t length = (earlier + 1) / 2; length > 0;
         length = length > 1 ? (length + 1) / 2 : 0) {
      for (int64_t first = 0; first < earlier; first += length) {
        Sequence shorter = sequence_;
        shorter.members.erase(shorter.members.begin() + first,
                              shorter.members.begin() + std::min(first + length, earlier));
        if (take(NewCase(std::move(shorter)))) return;
      }
    }
    bool is_taken = false;
    for (int64_t i = earlier; i >= 0 && !is_taken; --i) {
      members()[i].content->OfferSimpler([&](std::unique_ptr<Case> simpler) {
        Sequence changed = sequence_;
        changed.members[i].content = std::move(simpler);
        is_taken = take(NewCase(std::move(changed)));
        return is_taken;
      });
    }
  }

  bool InfersRules() const override { return members().back().content->InfersRules(); }
  bool IsProgram() const override { return members().back().content->IsProgram(); }

  std::string Text() const override {
    Json header = {{"lockstep", kSequenceFormat}, {"version", kSequenceVersion}};
    if (sequence_.client_seed) header["client_seed"] = *sequence_.client_seed;
    std::string text = ToJsonLine(header);
    for (const Sequence::Member& member : members()) {
      text += ToJsonLine({{"name", member.name}, {"case", member.content->Text()}});
    }
    return text;
  }

  const char* Extension() const override { return kJsonLinesExtension; }

 private:
  const std::vector<Sequence::Member>& members() const { return sequence_.members; }

  Sequence sequence_;
};

void ReadSequenceHeader(ObjectReader& object, Sequence& sequence) {
  object.Required("lockstep");
  ReadVersion(object, kSequenceVersion);
  if (const Json* seed = object.Optional("client_seed")) {
    sequence.client_seed = object.Integer<uint64_t>(*seed);
  }
}

void ReadMember(ObjectReader& object, Sequence& sequence) {
  std::string name = object.Text(object.Required("name"));
  const std::string text = object.Text(object.Required("case"));
  if (!object.error().empty()) return;
  if (IsSequence(text)) return object.Fail("a sequence cannot hold another");
  absl::StatusOr<std::unique_ptr<Case>> content = ReadCase(text, "its case");
  if (!content.ok()) return object.Fail(std::string(content.status().message()));
  sequence.members.push_back({std::move(name), *std::move(content)});
}

}  // namespace

std::unique_ptr<Case> NewCase(Sequence sequence) {
  return std::make_unique<SequenceCase>(std::move(sequence));
}

bool IsSequence(std::string_view text) {
  const absl::StatusOr<Json> header = ParseJsonObject(JsonRecords(text).Next());
  return header.ok() && header->value("lockstep", Json()) == kSequenceFormat;
}

absl::StatusOr<std::unique_ptr<Case>> ReadSequenceCase(std::string_view text,
                                                       std::string_view file_name) {
  Sequence sequence;
  bool has_header = false;
  LOCKSTEP_RETURN_IF_ERROR(ReadJsonLines(text, file_name, [&](ObjectReader& object, int64_t) {
    std::exchange(has_header, true) ? ReadMember(object, sequence)
                                    : ReadSequenceHeader(object, sequence);
  }));
  if (!sequence.members.empty()) return NewCase(std::move(sequence));
  return absl::InvalidArgumentError(
      absl::StrCat(std::string(file_name), ":1: the sequence has no case"));
}

}  // namespace lockstep::fuzz
