#ifndef CROUPIER_FORMATS_LINK_CHUNK_MAKER_H_
#define CROUPIER_FORMATS_LINK_CHUNK_MAKER_H_

#include <memory>
#include <optional>

#include "absl/status/statusor.h"
#include "proto/locations.pb.h"
#include "samples/partition_builder.h"

namespace croupier::ingest {

// Turns the converted fields of one linked partition into chunks.
class ChunkMaker {
 public:
  // `columns` has nothing but keys and fields. If `owner` is set, values may
  // stay in the memory that they come in, which `owner` must then outlive. The
  // first two arguments must outlive the maker.
  ChunkMaker(const ColumnSet& columns, const linked::Location& location,
             int64_t most_bytes, std::shared_ptr<const void> owner)
      : columns_(columns),
        location_(location),
        most_bytes_(most_bytes),
        owner_(std::move(owner)),
        builder_(columns) {}

  // Takes the next rows, which have no keys.
  absl::Status Add(v1::Samples samples);

  // Takes all of the rows as chunks, whose memory `owner` must outlive.
  void AddWhole(Partition chunks);

  // Returns a chunk for each field. Fails unless all the rows have come.
  absl::StatusOr<Partition> Finish() &&;

 private:
  bool CanAdopt(const v1::Samples& samples) const;
  Partition Adopt(v1::Samples samples) const;

  const ColumnSet& columns_;
  const linked::Location& location_;
  const int64_t most_bytes_;
  const std::shared_ptr<const void> owner_;
  int64_t rows_ = 0;
  PartitionBuilder builder_;
  std::optional<Partition> adopted_;
};

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_LINK_CHUNK_MAKER_H_
