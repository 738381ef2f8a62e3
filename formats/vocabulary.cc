#include "formats/vocabulary.h"

#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"
#include "base/status.h"
#include "base/text.h"
#include "formats/cells.h"

namespace croupier::ingest {
namespace {

// Returns a string that is equal for labels that were probably meant to be the
// same.
std::string Likeness(std::string_view label) {
  return absl::AsciiStrToLower(absl::StripSuffix(label, "."));
}

bool IsNumber(std::string_view label) {
  return ParseNumber(label, '.').has_value();
}

}  // namespace

Vocabulary::Vocabulary(const Settings& settings, bool careful)
    : careful_(careful), exact_(settings.in_memory) {
  if (exact_) return;
  for (const auto* names : {&settings.existing_labels, &settings.label_names}) {
    for (const std::string& name : *names) {
      spellings_.try_emplace(Likeness(name), name);
      Know(name);
    }
  }
}

absl::StatusOr<int64_t> Vocabulary::Number(std::string_view label) {
  if (auto found = numbers_.find(label); found != numbers_.end())
    return found->second;
  if (exact_) return Add(label);
  label = Trim(label);
  if (!careful_ || label.empty() || known_.contains(label)) return Add(label);
  constexpr std::string_view kAdvice =
      "; if this is a class of its own, name the column in --text-column too";
  if (IsMissing(label) || Likeness(label) == "nan")
    return Invalid("the label is missing", kAdvice);
  if (!known_word_.empty() && !knows_number_ && IsNumber(label))
    return Invalid("it is a number, and the classes have names such as ",
                   Quote(known_word_), ": write the names", kAdvice);
  const std::string& first =
      spellings_.try_emplace(Likeness(label), label).first->second;
  if (first == label) return Add(label);
  return Invalid("it looks like another spelling of the label ", Quote(first),
                 kAdvice);
}

absl::StatusOr<int64_t> Vocabulary::Declare(std::string_view label) {
  Know(label);
  return Add(label);
}

void Vocabulary::Know(std::string_view label) {
  known_.emplace(label);
  knows_number_ |= IsNumber(label);
  if (known_word_.empty()) known_word_ = label;
}

absl::StatusOr<int64_t> Vocabulary::Add(std::string_view label) {
  CROUPIER_RETURN_IF_ERROR(CheckName("label", label));
  const auto [entry, added] = numbers_.try_emplace(label, numbers_.size());
  if (added) new_.emplace_back(label);
  return entry->second;
}

}  // namespace croupier::ingest
