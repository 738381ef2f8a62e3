// Puts batches together from the shares that the members of a pool send.

#ifndef CROUPIER_SAMPLES_SHARES_H_
#define CROUPIER_SAMPLES_SHARES_H_

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/cord.h"
#include "proto/samples.pb.h"
#include "samples/block.h"

namespace croupier {

// One member's samples of some consecutive batches of equal size.
class BatchShare {
 public:
  // `indices` says where each sample is in the whole batches, laid end to end.
  // Fails with DATA_LOSS unless the samples fit them and the schema.
  static absl::StatusOr<std::unique_ptr<BatchShare>> Make(
      const v1::Schema& schema, v1::Samples samples,
      std::vector<uint32_t> indices, int64_t batches, int64_t batch_samples);

  // Takes as many leading batches as all the shares have left, and copies each
  // value once. Fails with DATA_LOSS unless the shares have each sample of
  // those batches exactly once. Each share must have a batch left.
  static absl::StatusOr<std::shared_ptr<Block>> Merge(
      std::shared_ptr<const v1::Schema> schema,
      std::span<BatchShare* const> shares, BufferPool& pool);

  int64_t batches_left() const { return batches_ - taken_; }

 private:
  class Merger;

  // The values of one field that have not been taken.
  struct Values {
    void Take(size_t bytes, char* out);

    absl::Cord::ChunkIterator next;
    std::string_view chunk;
  };

  BatchShare() = default;

  v1::Samples samples_;
  std::vector<uint32_t> indices_;
  std::vector<Values> values_;
  int64_t batches_ = 0;
  int64_t batch_samples_ = 0;
  // These count the batches that have been taken, and the share's samples in
  // those.
  int64_t taken_ = 0;
  int64_t next_ = 0;
};

}  // namespace croupier

#endif  // CROUPIER_SAMPLES_SHARES_H_
