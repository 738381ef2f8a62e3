#include "sources/source.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "base/limits.h"
#include "base/status.h"
#include "base/text.h"

namespace croupier {

absl::StatusOr<Fingerprint> Source::IdentityAt(int64_t length) const {
  return length == this->length() ? identity() : Fingerprint();
}

absl::StatusOr<std::vector<Fingerprint>> Source::IdentitiesAt(
    int64_t length) const {
  CROUPIER_ASSIGN_OR_RETURN(const Fingerprint own, IdentityAt(length));
  std::vector<Fingerprint> all = {own};
  if (length == this->length())
    all.insert(all.end(), facts_.former.begin(), facts_.former.end());
  return all;
}

int64_t Source::default_window() const {
  absl::call_once(window_computed_,
                  [this] { default_window_ = ComputeDefaultWindow(); });
  return default_window_;
}

void Source::Summarize(v1::SourceInfo& info) const {
  info.set_name(name());
  info.set_kind(kind());
  info.set_samples(samples());
  info.set_bytes(Bytes(ColumnSet(schema())));
  info.set_identity(identity().Hex());
}

void Source::Describe(v1::SourceInfo& info) const {
  Summarize(info);
  if (default_window() != kDefaultWindow)
    info.set_default_window(default_window());
  *info.mutable_schema() = schema();
  *info.mutable_partition_rule() = rule();
  info.mutable_label_names()->Add(label_names().begin(), label_names().end());
}

int64_t Source::Bytes(const ColumnSet& columns) const {
  // The keys of a range take no room, and their size could overflow.
  if (schema().range()) return 0;
  int64_t bytes = samples() * columns.fixed_bytes();
  for (const ColumnSpec& spec : columns.specs()) {
    if (spec.variable)
      bytes += facts_.field_bytes[spec.id - ColumnSpec::kFirstField];
  }
  return bytes;
}

int64_t Source::MeanSampleBytes(const ColumnSet& columns) const {
  return std::max(columns.fixed_bytes(),
                  Bytes(columns) / std::max<int64_t>(samples(), 1));
}

absl::Status Source::CheckExists() const {
  if (!*facts_.deleted) return absl::OkStatus();
  return Error(absl::StatusCode::kNotFound, DisplayName(), " has been deleted");
}

std::string Source::KindName() const {
  const bool adjective =
      kind() == v1::SourceInfo::PACKED || kind() == v1::SourceInfo::BUCKETED;
  return absl::AsciiStrToLower(v1::SourceInfo::Kind_Name(kind())) +
         (adjective ? " source" : "");
}

std::string Source::DisplayName() const {
  return absl::StrCat(KindName(), " ", Quote(name()));
}

}  // namespace croupier
