#include "client/stream/batch_stream.h"

#include <utility>
#include <vector>

namespace croupier {

absl::StatusOr<BatchStream::Read> BatchStream::Completed(
    std::shared_ptr<const Block> block, int64_t step,
    const v1::StreamResponse& frame) {
  if (!block->schema->buckets()) return {{std::move(block), step}};
  auto of_buckets = std::make_shared<Block>(*block);
  std::vector<int64_t>& offsets = of_buckets->bucket_offsets = {0};
  for (const int64_t size : frame.bucket_sizes()) {
    if (size < 1 || size > block->batch_size) break;
    offsets.push_back(offsets.back() + size);
  }
  if (offsets.back() != block->batch_size || block->batches != 1)
    return absl::DataLossError("the server's buckets do not fit its batch");
  of_buckets->global_real_samples = frame.global_real_samples();
  return {{std::move(of_buckets), step}};
}

}  // namespace croupier
