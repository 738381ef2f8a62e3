#include "storage/selections/selection.h"

#include <algorithm>
#include <utility>

#include "absl/numeric/int128.h"
#include "base/fingerprint.h"
#include "base/status.h"

namespace croupier {
namespace {

Source::Facts FactsOf(uint64_t id, const storage::SelectionRecord& record,
                      const Source& dataset, int64_t samples) {
  Source::Facts facts = {
      .id = id,
      .name = record.name(),
      .schema = dataset.schema(),
      .rule = dataset.rule(),
      .samples = samples,
      .identity =
          Fingerprint::FromBytes(record.identity()).value_or(Fingerprint()),
      .request_id = record.request_id(),
      .arguments = record.arguments(),
      .pipeline = record.pipeline(),
      .linked = dataset.facts().linked};
  if (!record.prefix()) facts.schema.clear_range();
  if (record.own_weights()) facts.schema.set_weights(true);
  for (const int64_t bytes : dataset.facts().field_bytes) {
    facts.field_bytes.push_back(
        static_cast<int64_t>(absl::int128(bytes) * samples /
                             std::max<int64_t>(dataset.samples(), 1)));
  }
  return facts;
}

}  // namespace

Selection::Selection(uint64_t id, const storage::SelectionRecord& record,
                     const std::shared_ptr<const PartitionedSource>& dataset,
                     int64_t samples, int64_t uniform_size,
                     PartitionTable table)
    : PartitionedSource(FactsOf(id, record, *dataset, samples), uniform_size,
                        std::move(table)),
      record_(record),
      dataset_(dataset) {}

int64_t Selection::length() const {
  return record_.epoch_samples() > 0 ? record_.epoch_samples() : samples();
}

absl::StatusOr<SourceOrder> Selection::Order(OrderCache& orders,
                                             const Cursor& start,
                                             int64_t first_epoch) const {
  // Epochs that each take a subset share one pass until it is used up, unless
  // each is to be drawn afresh.
  const bool afresh = record_.epochs_overlap() && start.shuffle.enabled;
  const int64_t epochs_in_pass = afresh ? 1 : samples() / start.length;
  const int64_t own_epoch = start.epoch - first_epoch;
  return OrderFrom(orders, start, samples(),
                   first_epoch + own_epoch / epochs_in_pass,
                   own_epoch % epochs_in_pass * start.length);
}

void Selection::Summarize(v1::SourceInfo& info) const {
  PartitionedSource::Summarize(info);
  info.set_dataset(dataset_->name());
  info.set_epoch_samples(record_.epoch_samples());
}

absl::Status Selection::LookUpInDataset(std::span<int64_t> keys) const {
  CROUPIER_RETURN_IF_ERROR(dataset_->TryLookUp(keys));
  for (int64_t& sample : keys) {
    if (sample >= record_.parent_samples()) sample = kNoSample;
  }
  return absl::OkStatus();
}

}  // namespace croupier
