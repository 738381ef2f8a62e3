#ifndef CROUPIER_SOURCES_MEMORY_SOURCE_H_
#define CROUPIER_SOURCES_MEMORY_SOURCE_H_

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "sources/partitioned_source.h"

namespace croupier {

// A dataset in memory, for tests. Its samples are those that SamplesFor gives
// for its keys.
class MemorySource final : public PartitionedSource {
 public:
  // Every partition but the last has `partition_samples` samples.
  static std::shared_ptr<MemorySource> Make(const v1::Schema& schema,
                                            std::span<const int64_t> keys,
                                            int64_t partition_samples);

  v1::SourceInfo::Kind kind() const override { return v1::SourceInfo::DATASET; }
  absl::StatusOr<std::shared_ptr<const Partition>> Read(
      const ColumnSet& columns, int64_t partition) const override;
  absl::Status TryLookUp(std::span<int64_t> keys) const override;

  // Each Read calls this first, and fails if it does. Set it before any read.
  std::function<absl::Status()> before_read = absl::OkStatus;

 private:
  // Each partition's stored chunks, by the id of their column.
  using Chunks = std::vector<std::map<int, std::string>>;

  MemorySource(Facts facts, int64_t partition_samples, PartitionTable table,
               std::span<const int64_t> keys, Chunks chunks)
      : PartitionedSource(std::move(facts), partition_samples,
                          std::move(table)),
        keys_(keys.begin(), keys.end()),
        chunks_(std::move(chunks)) {}

  const std::vector<int64_t> keys_;
  const Chunks chunks_;
};

}  // namespace croupier

#endif  // CROUPIER_SOURCES_MEMORY_SOURCE_H_
