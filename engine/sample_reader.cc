#include "engine/sample_reader.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "base/limits.h"
#include "base/status.h"

namespace croupier {
namespace {

// Scattered samples each need a partition of their own. A frame takes few, so
// that it does not push the streams' windows out of the cache all at once. It
// may take more if they are small.
constexpr size_t kMostPartitions = 32;
constexpr int64_t kMostBytes = 32 * kMiB;

}  // namespace

SampleReader::SampleReader(PartitionCache& cache, SourceView view,
                           int64_t count,
                           std::function<int64_t(int64_t)> sample_at)
    : view_(std::move(view)),
      framer_(cache, *view_.source, view_.columns),
      count_(count),
      sample_at_(std::move(sample_at)) {}

absl::StatusOr<Filled> SampleReader::Next(Sink& sink) {
  const PartitionedSource& source = *view_.source;
  CROUPIER_RETURN_IF_ERROR(source.CheckExists());
  const int64_t end = std::min(count_, read_ + framer_.Capacity(sink));
  Located located;
  absl::flat_hash_map<int64_t, uint32_t> slots;
  int64_t bytes = 0;
  for (int64_t i = read_; i < end; ++i) {
    const int64_t sample = sample_at_(i);
    const int64_t partition = source.PartitionOf(sample);
    const auto [slot, added] = slots.emplace(partition, slots.size());
    if (added) {
      PartitionCache::Need need = PartitionCache::NeedOf(view_, partition);
      bytes += need.cost;
      if (slots.size() > kMostPartitions && bytes > kMostBytes) break;
      located.needs.push_back(std::move(need));
    }
    located.places.push_back(
        {slot->second,
         static_cast<uint32_t>(sample - source.Start(partition))});
  }
  located.origins.resize(located.needs.size());
  CROUPIER_ASSIGN_OR_RETURN(Filled filled,
                            framer_.Fill(std::move(located), 1, sink));
  read_ += filled.finished;
  return filled;
}

}  // namespace croupier
