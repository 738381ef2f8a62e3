#ifndef CROUPIER_SAMPLES_BLOCK_H_
#define CROUPIER_SAMPLES_BLOCK_H_

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "proto/samples.pb.h"
#include "samples/buffer_pool.h"

namespace croupier {

// The columns of a Samples message, as views of plain memory. Each is aligned
// for its type.
struct SampleBuffers {
  struct Field {
    std::string_view values;
    std::string_view lengths;
    std::string_view nulls;
  };

  int64_t count = 0;
  std::string_view keys;
  std::string_view labels;
  std::string_view timestamps;
  std::string_view weights;
  std::string_view sources;
  std::vector<Field> fields;
};

// Memory that one block after another lies in, and that is therefore worth
// registering with a device.
struct ReusedMemory {
  std::string_view bytes;
  // Keeps the memory mapped, but does not keep it from being reused.
  std::shared_ptr<const void> mapping;
};

// Batches of equal size that arrived together, laid out for typed views. A
// block holds only plain views and their owner, so a transport may point it at
// any memory.
struct Block {
  struct Field {
    // The values are aligned to BufferPool::kAlignment.
    const char* values = nullptr;
    // A nullable field has a byte here for each sample.
    const char* nulls = nullptr;
    // These two are for a variable field. `starts` has the row of `values` at
    // which each batch starts. `offsets` has batch_size + 1 offsets for each
    // batch, which count from its start.
    std::vector<int64_t> starts;
    std::vector<int64_t> offsets;
  };

  // Makes a block that points at `buffers`, which `memory` keeps alive. Fails
  // with DATA_LOSS unless the samples fit the schema and divide into `batches`.
  static absl::StatusOr<std::shared_ptr<Block>> View(
      std::shared_ptr<const v1::Schema> schema, const SampleBuffers& buffers,
      int64_t batches, std::shared_ptr<const void> memory);

  // Like View, but first copies the fields' values out of gRPC's buffers.
  static absl::StatusOr<std::shared_ptr<const Block>> Make(
      std::shared_ptr<const v1::Schema> schema, v1::Samples samples,
      int64_t batches, BufferPool& pool);

  std::shared_ptr<const v1::Schema> schema;
  int64_t batches = 0;
  int64_t batch_size = 0;
  // Each of these has all the batches' entries, or is empty if the schema lacks
  // it.
  std::span<const int64_t> keys;
  std::span<const int64_t> labels;
  std::span<const int64_t> timestamps;
  std::span<const float> weights;
  std::span<const int32_t> sources;
  std::vector<Field> fields;
  // Keeps alive all that the block points at.
  std::shared_ptr<const void> memory;
  // This is set if the values lie in a slot of shared memory.
  ReusedMemory slot;
  // If the schema has buckets, a block of a stream is one batch. These two are
  // its SampleSet::bucket_offsets() and its Batch::global_real_samples().
  std::vector<int64_t> bucket_offsets;
  int64_t global_real_samples = 0;
};

}  // namespace croupier

#endif  // CROUPIER_SAMPLES_BLOCK_H_
