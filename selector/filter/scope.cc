#include "selector/filter/scope.h"

#include <algorithm>
#include <array>

#include "absl/strings/ascii.h"
#include "base/text.h"
#include "samples/schema.h"
#include "selector/filter/nearest.h"

namespace croupier::filter {
namespace {

// These are in the order of their ColumnSpec ids.
constexpr std::array<std::string_view, ColumnSpec::kFirstField> kOwnNames = {
    "key", "label", "timestamp", "weight"};
// This and one of those names reach the column even if a field has the name.
constexpr std::string_view kOwnPrefix = "sample.";

}  // namespace

Scope::Scope(const v1::Schema& schema, std::span<const std::string> label_names)
    : schema_(schema), label_names_(label_names) {
  const ColumnSet all(schema);
  for (const ColumnSpec& spec : all.specs()) {
    columns_.push_back(
        {spec,
         spec.id >= ColumnSpec::kFirstField
             ? schema.fields(spec.id - ColumnSpec::kFirstField)
             : TensorField(kOwnNames[spec.id], spec.id == ColumnSpec::kWeights
                                                   ? v1::DTYPE_FLOAT32
                                                   : v1::DTYPE_INT64)});
  }
  // The fields come last, and so hide the other columns of their names.
  for (const Column& column : columns_) {
    exact_[column.field.name()] = &column;
    if (column.spec.id < ColumnSpec::kFirstField)
      exact_[absl::StrCat(kOwnPrefix, column.field.name())] = &column;
  }
  for (const auto& [name, column] : exact_) {
    const auto [entry, first] =
        folded_.try_emplace(absl::AsciiStrToLower(name), column);
    if (!first) entry->second = nullptr;
  }
}

absl::StatusOr<const Scope::Column*> Scope::Find(const Token& name) const {
  if (const auto found = exact_.find(name.value); found != exact_.end())
    return found->second;
  const auto found = folded_.find(absl::AsciiStrToLower(name.value));
  if (found == folded_.end()) return Unknown(name);
  if (found->second != nullptr) return found->second;
  return InvalidAt(name, "several columns are named ", Quote(name.value),
                   " but for their case: write the name in its own case");
}

absl::Status Scope::Unknown(const Token& name) const {
  std::vector<std::string> names;
  names.reserve(columns_.size());
  for (const Column& column : columns_) names.push_back(column.field.name());
  const std::string lower = absl::AsciiStrToLower(name.value);
  std::string advice;
  if (std::ranges::count(kOwnNames, lower) > 0) {
    advice = absl::StrCat("; the source has no ", lower, "s");
  } else if (lower == "none") {
    advice = "; to test for a missing value, write IS NULL";
  } else if (lower == "nan" || lower == "inf") {
    advice = absl::StrCat("; the number is written '", lower, "'");
  }
  return InvalidAt(name, "no column is named ", Quote(name.value),
                   ", and the nearest is ", Spell(Nearest(name.value, names)),
                   advice);
}

absl::StatusOr<int64_t> Scope::FindLabel(const Token& text) {
  for (int64_t i = std::ssize(labels_); i < std::ssize(label_names_); ++i)
    labels_.try_emplace(label_names_[i], i);
  if (const auto found = labels_.find(text.value); found != labels_.end())
    return found->second;
  return InvalidAt(
      text, "no label is named ", Quote(text.value),
      label_names_.empty()
          ? ""
          : ", and the nearest is " + Quote(Nearest(text.value, label_names_)));
}

std::shared_ptr<const std::vector<std::string>> Scope::ShareLabelNames() {
  if (!shared_names_)
    shared_names_ = std::make_shared<const std::vector<std::string>>(
        label_names_.begin(), label_names_.end());
  return shared_names_;
}

ColumnSet Scope::Needed() const {
  std::vector<int> fields;
  for (const int id : needed_) {
    if (id >= ColumnSpec::kFirstField)
      fields.push_back(id - ColumnSpec::kFirstField);
  }
  return {schema_, needed_.contains(ColumnSpec::kLabels),
          needed_.contains(ColumnSpec::kTimestamps),
          needed_.contains(ColumnSpec::kWeights), fields};
}

}  // namespace croupier::filter
