#include "formats/link/chunk_maker.h"

#include "base/status.h"
#include "samples/pieces.h"
#include "samples/schema.h"

namespace croupier::ingest {

// The builder is needed to join several parts, and to put zeros under a null.
bool ChunkMaker::CanAdopt(const v1::Samples& samples) const {
  if (!owner_ || samples.count() != location_.rows()) return false;
  for (int i = 0; i < samples.fields_size(); ++i) {
    const v1::Column& column = samples.fields(i);
    if (!column.values().TryFlat() ||
        (!IsVariable(columns_.schema().fields(i)) && !column.nulls().empty()))
      return false;
  }
  return true;
}

Partition ChunkMaker::Adopt(v1::Samples samples) const {
  // The owner is declared first, so that it is released last.
  struct Held {
    std::shared_ptr<const void> owner;
    v1::Samples samples;
  };
  const auto held = std::make_shared<Held>(owner_, std::move(samples));
  Partition partition = {.memory = {held}};
  for (int i = 0; i < held->samples.fields_size(); ++i) {
    const v1::Field& field = columns_.schema().fields(i);
    v1::Column& column = *held->samples.mutable_fields(i);
    if (field.nullable()) column.mutable_nulls()->resize(location_.rows());
    // Each length becomes the place where its value ends.
    const int64_t row_bytes = RowBytes(field);
    uint32_t end = 0;
    for (uint32_t& length : *column.mutable_lengths())
      length = end += length * row_bytes;
    partition.chunks.push_back(
        {.values = column.values().TryFlat().value_or("").data(),
         .ends = AsBytes(column.lengths()).data(),
         .nulls = column.nulls().data()});
    if (partition.chunks.back().values == nullptr)
      partition.chunks.back().values = "";
  }
  partition.bytes = PayloadBytes(held->samples);
  return partition;
}

absl::Status ChunkMaker::Add(v1::Samples samples) {
  CROUPIER_RETURN_IF_ERROR(CheckShape(columns_.schema(), samples));
  if (builder_.bytes() + PayloadBytes(samples) > most_bytes_)
    return OverLimit("it is too large");
  const int64_t first = std::exchange(rows_, rows_ + samples.count());
  if (CanAdopt(samples)) {
    adopted_ = Adopt(std::move(samples));
    return absl::OkStatus();
  }
  // The builder's errors name a key, for which the row's number stands.
  for (int64_t row = first; row < rows_; ++row)
    samples.add_keys(location_.first_row() + row);
  return builder_.Add(samples);
}

void ChunkMaker::AddWhole(Partition chunks) {
  // The owner is declared first, so that it is released last.
  struct Held {
    std::shared_ptr<const void> owner;
    std::vector<std::shared_ptr<const void>> memory;
  };
  chunks.memory = {std::make_shared<Held>(owner_, std::move(chunks.memory))};
  rows_ = location_.rows();
  adopted_ = std::move(chunks);
}

absl::StatusOr<Partition> ChunkMaker::Finish() && {
  if (rows_ != location_.rows())
    return Invalid("it has ", rows_, " rows where ", location_.rows(),
                   " were linked");
  if (adopted_) return *std::move(adopted_);
  Partition built = std::move(builder_).Release();
  built.chunks.erase(built.chunks.begin());
  built.memory.erase(built.memory.begin());
  built.bytes -= 8 * rows_;
  return built;
}

}  // namespace croupier::ingest
