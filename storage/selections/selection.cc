#include "storage/selections/selection.h"

#include <algorithm>
#include <utility>

#include "absl/base/no_destructor.h"
#include "absl/numeric/int128.h"
#include "base/fingerprint.h"
#include "base/status.h"
#include "samples/schema.h"
#include "storage/former.h"

namespace croupier {
namespace {

Source::Facts FactsOf(uint64_t id, const storage::SelectionRecord& record,
                      const Source& parent, int64_t samples) {
  Source::Facts facts = {
      .id = id,
      .name = record.name(),
      .schema = parent.schema(),
      .rule = parent.rule(),
      .samples = samples,
      .identity =
          Fingerprint::FromBytes(record.identity()).value_or(Fingerprint()),
      .repeats = record.repeats() || parent.facts().repeats,
      .request_id = record.request_id(),
      .arguments = record.arguments(),
      .pipeline = record.pipeline(),
      .linked = parent.facts().linked};
  facts.former = FormerOf(record);
  if (!record.prefix()) facts.schema.clear_range();
  if (record.own_weights()) facts.schema.set_weights(true);
  for (const int64_t bytes : parent.facts().field_bytes) {
    facts.field_bytes.push_back(
        static_cast<int64_t>(absl::int128(bytes) * samples /
                             std::max<int64_t>(parent.samples(), 1)));
  }
  return facts;
}

}  // namespace

Selection::Selection(uint64_t id, const storage::SelectionRecord& record,
                     const std::shared_ptr<const PartitionedSource>& parent,
                     int64_t samples, int64_t uniform_size,
                     PartitionTable table)
    : PartitionedSource(FactsOf(id, record, *parent, samples), uniform_size,
                        std::move(table)),
      record_(record),
      parent_(parent) {}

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
  info.set_dataset(dataset().name());
  info.set_parent(parent_->name());
  info.set_epoch_samples(record_.epoch_samples());
}

absl::Status Selection::LookUpInParent(std::span<int64_t> keys) const {
  CROUPIER_RETURN_IF_ERROR(parent_->TryLookUp(keys));
  for (int64_t& sample : keys) {
    if (sample >= record_.parent_samples()) sample = kNoSample;
  }
  return absl::OkStatus();
}

absl::StatusOr<int64_t> Selection::CountRepeats(int64_t sample) const {
  if (!facts().repeats) return 1;
  const int64_t partition = PartitionOf(sample);
  CROUPIER_ASSIGN_OR_RETURN(const auto read, ReadKeys(*this, partition));
  const Chunk& keys = read->chunks[0];
  const int64_t first = sample - Start(partition);
  const int64_t size = Size(partition);
  int64_t end = first + 1;
  while (end < size && keys.Key(end) == keys.Key(first)) ++end;
  return end - first;
}

// In LikelyBytes, any one variable field stands for all of them.
int64_t Selection::LikelyBytesOfParent(int64_t partition) const {
  static const absl::NoDestructor<ColumnSet> kVariable([] {
    v1::Schema schema;
    *schema.add_fields() = BytesField("any");
    return schema;
  }());
  return parent_->LikelyBytes(*kVariable, partition) -
         parent_->Size(partition) * kVariable->fixed_bytes();
}

absl::StatusOr<std::shared_ptr<const Partition>> ReadKeys(
    const PartitionedSource& source, int64_t partition) {
  return source.Read(ColumnSet(source.schema(), false, false, false, {}),
                     partition);
}

}  // namespace croupier
