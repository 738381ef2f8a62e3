#ifndef CROUPIER_SAMPLES_BLOCK_H_
#define CROUPIER_SAMPLES_BLOCK_H_

#include <cstdint>
#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "proto/samples.pb.h"
#include "samples/buffer_pool.h"

namespace croupier {

// Batches of equal size that arrived together, laid out for typed views.
struct Block {
  struct Field {
    // Aligned to BufferPool::kAlignment.
    const char* values = nullptr;
    // For a variable field: for each batch, where it starts in `values`, in
    // rows, and its size + 1 offsets from there.
    std::vector<int64_t> starts;
    std::vector<int64_t> offsets;
  };

  // Copies the fields' values out of gRPC's buffers: the client's only copy.
  // DATA_LOSS unless the samples fit the schema and divide into `batches`.
  static absl::StatusOr<std::shared_ptr<const Block>> Make(
      std::shared_ptr<const v1::Schema> schema, v1::Samples samples,
      int64_t batches, BufferPool& pool);

  std::shared_ptr<const v1::Schema> schema;
  int64_t batches = 0;
  int64_t batch_size = 0;
  // Without the fields' values.
  v1::Samples samples;
  std::vector<Field> fields;
  std::shared_ptr<char> memory;
};

}  // namespace croupier

#endif  // CROUPIER_SAMPLES_BLOCK_H_
