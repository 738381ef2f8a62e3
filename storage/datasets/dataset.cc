#include "storage/datasets/dataset.h"

#include <algorithm>
#include <ranges>

#include "base/bytes.h"
#include "base/status.h"
#include "base/text.h"
#include "samples/partitioning.h"
#include "storage/rocks/keys.h"

namespace croupier {

int64_t Dataset::length() const {
  const int64_t subset = selection ? selection->record.epoch_samples() : 0;
  return subset > 0 ? subset : samples;
}

Fingerprint Dataset::identity() const {
  if (!selection && !mixture) return Before(partitions()).identity;
  return Fingerprint::FromBytes(selection ? selection->record.identity()
                                          : mixture->record.identity())
      .value_or(Fingerprint());
}

int64_t Dataset::partitions() const {
  return schema.range() ? CeilDiv(samples, uniform_size) : table.size();
}

int64_t Dataset::Start(int64_t partition) const {
  if (uniform_size > 0) return std::min(partition * uniform_size, samples);
  return partition == 0 ? 0 : table[partition - 1].samples;
}

int64_t Dataset::PartitionOf(int64_t sample) const {
  if (uniform_size > 0) return sample / uniform_size;
  return *std::ranges::partition_point(
      std::views::iota(int64_t{0}, table.size()),
      [&](int64_t partition) { return table[partition].samples <= sample; });
}

PartitionEnd Dataset::Before(int64_t partition) const {
  if (schema.range()) {
    return {Start(partition), 0, RangeIdentity(rule, Start(partition))};
  }
  if (partition == 0) return {0, 0, EmptyIdentity(schema, rule)};
  return table[partition - 1];
}

int64_t Dataset::Bytes(const ColumnSet& columns) const {
  if (schema.range()) return 0;
  int64_t bytes = samples * columns.fixed_bytes();
  for (const ColumnSpec& spec : columns.specs()) {
    if (spec.variable) bytes += field_bytes[spec.id - ColumnSpec::kFirstField];
  }
  return bytes;
}

int64_t Dataset::MostBytes(const ColumnSet& columns, int64_t partition) const {
  const int64_t fixed = Size(partition) * columns.fixed_bytes();
  if (!columns.variable()) return fixed;
  return fixed + table[partition].variable_bytes -
         (partition > 0 ? table[partition - 1].variable_bytes : 0);
}

absl::Status Dataset::CheckExists() const {
  if (!*deleted) return absl::OkStatus();
  return Error(absl::StatusCode::kNotFound, Label(), " has been deleted");
}

absl::Status Dataset::CheckNotMixture() const {
  if (!mixture) return absl::OkStatus();
  return Conflict(Quote(name),
                  " is a mixture: name one of its sources, such as ",
                  Quote(mixture->sources[0]->name));
}

bool Dataset::Uses(uint64_t source) const {
  if (!mixture) return selection && base().id == source;
  return std::ranges::any_of(mixture->sources, [source](const auto& part) {
    return part->id == source || part->Uses(source);
  });
}

std::string Dataset::RecordKey() const {
  return (selection ? keys::Selections()
          : mixture ? keys::Mixtures()
                    : keys::Catalog()) +
         keys::Number(id);
}

std::string Dataset::Label() const {
  return (selection ? "selection "
          : mixture ? "mixture "
                    : "dataset ") +
         Quote(name);
}

}  // namespace croupier
