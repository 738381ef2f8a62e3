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
  // `columns` has all of a dataset's columns, and outlives this.
  explicit PartitionBuilder(const ColumnSet& columns);

  int64_t samples() const { return samples_; }
  int64_t variable_bytes() const { return variable_bytes_; }
  int64_t bytes() const {
    return samples_ * columns_.fixed_bytes() + variable_bytes_;
  }

  // Starts from a stored partition's first `samples` samples.
  void Restore(const Partition& partition, int64_t samples);

  // The samples have keys and pass CheckShape. INVALID_ARGUMENT names a key
  // whose value its field cannot hold, after which this is of no further use.
  absl::Status Add(const v1::Samples& samples);

  // Hands `put` each column's stored form, returns HashSamples, and is empty
  // again.
  absl::StatusOr<Fingerprint> Finish(
      std::span<const std::string> label_names,
      absl::FunctionRef<absl::Status(int column, std::string_view)> put);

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
