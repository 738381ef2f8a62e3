#include "storage/datasets/label_names.h"

#include "base/limits.h"
#include "base/status.h"
#include "base/text.h"

namespace croupier {
namespace {

// Returns the most bytes that a name takes in a message.
int64_t Cost(std::string_view name) { return std::ssize(name) + 3; }

}  // namespace

LabelTranslator::LabelTranslator(std::vector<std::string>& stored)
    : stored_(stored) {
  for (const std::string& name : stored) {
    numbers_.emplace(name, numbers_.size());
    bytes_ += Cost(name);
  }
}

absl::Status LabelTranslator::Declare(std::string_view name) {
  CROUPIER_RETURN_IF_ERROR(CheckName("label name", name));
  auto [entry, added] = numbers_.emplace(name, stored_.size());
  if (added) {
    stored_.emplace_back(name);
    bytes_ += Cost(name);
  }
  if (bytes_ > kMaxLabelNameBytes) {
    return OverLimit("the ", stored_.size(), " label names pass the limit of ",
                     FormatBytes(kMaxLabelNameBytes), "; use integer labels");
  }
  declared_.push_back(entry->second);
  return absl::OkStatus();
}

absl::Status LabelTranslator::Translate(absl::Span<int64_t> labels) const {
  for (int64_t& label : labels) {
    if (label < 0 || label >= std::ssize(declared_)) {
      return Invalid("label ", label, " has no name: the append has sent ",
                     declared_.size(), " names");
    }
    label = declared_[label];
  }
  return absl::OkStatus();
}

}  // namespace croupier
