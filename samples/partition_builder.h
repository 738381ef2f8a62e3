#ifndef CROUPIER_SAMPLES_PARTITION_BUILDER_H_
#define CROUPIER_SAMPLES_PARTITION_BUILDER_H_

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "base/fingerprint.h"
#include "proto/samples.pb.h"
#include "samples/column_set.h"
#include "samples/partition.h"

namespace croupier {

// Collects the samples of one partition after another.
class PartitionBuilder {
 public:
  // `columns` must have all of a dataset's columns, and must outlive the
  // builder.
  explicit PartitionBuilder(const ColumnSet& columns);

  int64_t samples() const { return samples_; }
  int64_t variable_bytes() const { return variable_bytes_; }
  int64_t bytes() const {
    return samples_ * columns_.fixed_bytes() + variable_bytes_;
  }

  // Starts from a stored partition's first `samples` samples.
  void Restore(const Partition& partition, int64_t samples);

  // The samples must have keys and pass CheckShape. Fails with
  // INVALID_ARGUMENT, naming the key, if a field cannot hold a sample's value.
  // The builder must not be used after a failure.
  absl::Status Add(const v1::Samples& samples);

  // Calls `put` with each column's stored form, empties the builder, and
  // returns the partition's HashSamples.
  absl::StatusOr<Fingerprint> Finish(
      std::span<const std::string> label_names,
      absl::FunctionRef<absl::Status(int column, std::string_view)> put);

  // Returns the samples as a partition in memory.
  Partition Release() &&;

 private:
  struct Buffers {
    std::string values;
    std::string ends;
    std::string nulls;
  };

  absl::Status AddField(const v1::Field& field, const v1::Column& column,
                        absl::Span<const int64_t> keys, Buffers& buffers);

  const ColumnSet& columns_;
  std::vector<Buffers> buffers_;
  int64_t samples_ = 0;
  int64_t variable_bytes_ = 0;
};

}  // namespace croupier

#endif  // CROUPIER_SAMPLES_PARTITION_BUILDER_H_
