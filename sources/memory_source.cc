#include "sources/memory_source.h"

#include <algorithm>
#include <atomic>
#include <string_view>

#include "base/status.h"
#include "base/testing.h"
#include "samples/partition_builder.h"
#include "samples/partitioning.h"
#include "samples/testing.h"

namespace croupier {

std::shared_ptr<MemorySource> MemorySource::Make(const v1::Schema& schema,
                                                 std::span<const int64_t> keys,
                                                 int64_t partition_samples) {
  // These ids stay clear of those that a Store gives in the same test.
  static std::atomic<uint64_t> next_id = uint64_t{1} << 32;
  Facts facts = {.id = next_id++,
                 .name = "memory",
                 .schema = schema,
                 .rule = Must(ResolveRule({})),
                 .samples = std::ssize(keys),
                 .field_bytes = std::vector<int64_t>(schema.fields_size())};
  const ColumnSet columns(schema);
  PartitionBuilder builder(columns);
  std::vector<PartitionEnd> ends;
  Chunks chunks;
  for (PartitionEnd end; end.samples < facts.samples; ends.push_back(end)) {
    const v1::Samples samples = SamplesFor(
        schema,
        keys.subspan(end.samples,
                     std::min(partition_samples, facts.samples - end.samples)));
    for (int i = 0; i < samples.fields_size(); ++i)
      facts.field_bytes[i] += std::ssize(samples.fields(i).values());
    Must(builder.Add(samples));
    end.samples += builder.samples();
    end.variable_bytes += builder.variable_bytes();
    auto keep = [&stored = chunks.emplace_back()](int column,
                                                  std::string_view chunk) {
      stored[column] = chunk;
      return absl::OkStatus();
    };
    facts.identity = facts.identity.Then(Must(builder.Finish({}, keep)));
  }
  return std::shared_ptr<MemorySource>(
      new MemorySource(std::move(facts), partition_samples, TableOf(ends), keys,
                       std::move(chunks)));
}

absl::StatusOr<std::shared_ptr<const Partition>> MemorySource::Read(
    const ColumnSet& columns, int64_t partition) const {
  CROUPIER_RETURN_IF_ERROR(before_read());
  auto read = std::make_shared<Partition>();
  for (const ColumnSpec& spec : columns.specs()) {
    const std::string& stored = chunks_[partition].at(spec.id);
    CROUPIER_ASSIGN_OR_RETURN(read->chunks.emplace_back(),
                              DecodeChunk(spec, Size(partition), stored));
  }
  read->memory.push_back(shared_from_this());
  read->bytes = MostBytes(columns, partition);
  return read;
}

absl::Status MemorySource::TryLookUp(std::span<int64_t> keys) const {
  for (int64_t& key : keys) {
    const auto found = std::ranges::find(keys_, key);
    key = found == keys_.end() ? kNoSample : found - keys_.begin();
  }
  return absl::OkStatus();
}

}  // namespace croupier
