#include "order/change.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "absl/numeric/int128.h"
#include "base/limits.h"
#include "base/status.h"
#include "proto/cursor.pb.h"

namespace croupier {
namespace {

using Records = google::protobuf::RepeatedPtrField<v1::ChangeRecord::Source>;

void Write(const std::vector<Change::Source>& sources, Records& records) {
  for (const Change::Source& source : sources) {
    v1::ChangeRecord::Source& record = *records.Add();
    record.set_identity(source.identity.bytes());
    record.set_weight(source.weight);
    record.set_share(source.share);
    record.set_seed(source.seed);
    record.set_window(source.window);
    record.set_pass(source.pass);
    record.set_draws(source.draws);
    record.set_first_turn(source.cut.first_turn);
    record.set_end_turn(source.cut.end_turn);
    record.set_window_index(source.cut.index);
  }
}

// Returns whether every number is in its range.
bool Read(const Records& records, std::vector<Change::Source>& sources) {
  absl::uint128 shares = 0;
  for (const v1::ChangeRecord::Source& record : records) {
    const std::optional identity = Fingerprint::FromBytes(record.identity());
    if (!identity || !std::isfinite(record.weight()) || record.weight() < 0 ||
        record.window() < 1 || record.pass() < 0 || record.draws() < 0 ||
        record.window_index() < 0 ||
        record.first_turn() < record.window_index() ||
        record.end_turn() < record.first_turn())
      return false;
    shares += record.share();
    sources.push_back(
        {*identity,
         record.weight(),
         record.share(),
         record.seed(),
         record.window(),
         record.pass(),
         record.draws(),
         {record.first_turn(), record.end_turn(), record.window_index()}});
  }
  return shares <= uint64_t{1} << 62;
}

}  // namespace

Change::Change(Terms terms) {
  v1::ChangeRecord record;
  record.set_epoch(terms.epoch);
  record.set_position(terms.position);
  Write(terms.sources, *record.mutable_sources());
  Write(terms.dormant, *record.mutable_dormant());
  std::string bytes = record.SerializeAsString();
  const Fingerprint id = Fingerprint::Of(bytes);
  shared_ = std::make_shared<const Shared>(
      Shared{std::move(terms), std::move(bytes), id});
}

absl::StatusOr<Change> Change::Parse(std::string_view bytes) {
  v1::ChangeRecord record;
  Terms terms;
  if (!record.ParseFromString(bytes) || record.sources().empty() ||
      record.sources_size() + record.dormant_size() > kMaxChangedSources ||
      record.epoch() < 0 || record.epoch() > kMaxEpoch ||
      record.position() < 0 || !Read(record.sources(), terms.sources) ||
      !Read(record.dormant(), terms.dormant))
    return Invalid("its change of weights is malformed");
  terms.epoch = record.epoch();
  terms.position = record.position();
  return Change(std::move(terms));
}

std::string_view Change::bytes() const {
  return shared_ ? std::string_view(shared_->bytes) : "";
}

bool Change::reweights() const {
  return shared_ &&
         std::ranges::any_of(shared_->terms.sources,
                             [](const Source& one) { return one.share > 0; });
}

}  // namespace croupier
