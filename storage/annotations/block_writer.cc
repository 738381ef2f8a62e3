#include "storage/annotations/block_writer.h"

#include <utility>

#include "base/limits.h"
#include "base/status.h"
#include "base/text.h"
#include "samples/partitioning.h"
#include "storage/annotations/overlay.h"
#include "storage/rocks/keys.h"

namespace croupier {
namespace {

// Partitions share a block up to this size. The identity covers the blocks, so
// this is a stored format.
constexpr size_t kSharedBlockBytes = 64 * kKiB;

struct Buffers {
  std::string values;
  std::string ends;
  std::string nulls;
};

// Moves the first value of `row` to its column.
void DecodeValue(const ColumnSpec& spec, std::string_view& row, Buffers& to) {
  const auto take = [&row](size_t bytes) {
    const std::string_view first = row.substr(0, bytes);
    row.remove_prefix(bytes);
    return first;
  };
  if (spec.nullable) to.nulls += take(1);
  to.values +=
      take(spec.variable ? Load<uint32_t>(take(4).data()) : spec.row_bytes);
  if (spec.variable)
    AppendValue(static_cast<uint32_t>(to.values.size()), to.ends);
}

}  // namespace

void EncodeRow(const ColumnSet& columns, const Partition& partition,
               int64_t index, std::string& row) {
  for (size_t i = 1; i < partition.chunks.size(); ++i) {
    const ColumnSpec& spec = columns.specs()[i];
    const Chunk& chunk = partition.chunks[i];
    const std::string_view value = ValueAt(chunk, spec, index);
    if (spec.id >= ColumnSpec::kFirstField)
      row += spec.nullable ? chunk.nulls[index] : '\0';
    if (spec.variable) AppendValue(static_cast<uint32_t>(value.size()), row);
    row += value;
  }
}

BlockWriter::BlockWriter(const PartitionedSource& parent, uint64_t id,
                         storage::AnnotationRecord& record, AtomicWrite& write)
    : parent_(parent),
      id_(id),
      record_(record),
      write_(write),
      columns_(BlockColumns(record.schema())),
      label_names_(record.label_names().begin(), record.label_names().end()) {
  // A field counts as nullable only once it has had a null.
  for (v1::Field& field : *record_.mutable_schema()->mutable_fields()) {
    field.set_nullable(false);
    record_.add_field_bytes(0);
  }
}

absl::Status BlockWriter::Add(int64_t sample, std::string_view row) {
  if (sample >= partition_end_) {
    CROUPIER_RETURN_IF_ERROR(EndPartition());
    partition_ = parent_.PartitionOf(sample);
    partition_end_ = parent_.Start(partition_ + 1);
  }
  rows_ += row;
  samples_.push_back(sample);
  // A chunk's offsets have 32 bits.
  const int64_t limit =
      std::min(kMaxAnnotationBytes, UINT32_MAX - int64_t{kSharedBlockBytes} -
                                        parent_.VariableBytes(partition_));
  if (std::cmp_less_equal(rows_.size() - earlier_bytes_, limit))
    return absl::OkStatus();
  return OverLimit("the new values of partition ", partition_, " of ",
                   parent_.DisplayName(), " pass the limit of ",
                   FormatBytes(limit),
                   ": give the dataset a smaller --partition-samples");
}

absl::Status BlockWriter::EndPartition() {
  const auto full = [this] {
    return rows_.size() + sizeof(int64_t) * samples_.size() > kSharedBlockBytes;
  };
  if (full()) CROUPIER_RETURN_IF_ERROR(WriteBlock(earlier_rows_));
  if (full()) CROUPIER_RETURN_IF_ERROR(WriteBlock(samples_.size()));
  earlier_rows_ = samples_.size();
  earlier_bytes_ = rows_.size();
  return absl::OkStatus();
}

absl::Status BlockWriter::WriteBlock(size_t count) {
  if (count == 0) return absl::OkStatus();
  const std::vector<ColumnSpec>& specs = columns_.specs();
  std::vector<Buffers> buffers(specs.size());
  buffers[0].values = AsBytes(std::span(samples_).first(count));
  std::string_view rest = rows_;
  for (size_t row = 0; row < count; ++row) {
    for (size_t i = 1; i < specs.size(); ++i)
      DecodeValue(specs[i], rest, buffers[i]);
  }
  AnnotationBlock block = {samples_[0], samples_[count - 1],
                           static_cast<int64_t>(count)};
  rows_.erase(0, rows_.size() - rest.size());
  samples_.erase(samples_.begin(), samples_.begin() + block.samples);

  std::vector<Chunk> chunks;
  for (size_t i = 0; i < specs.size(); ++i) {
    auto& [values, ends, nulls] = buffers[i];
    if (const int field = specs[i].id - ColumnSpec::kFirstField; field >= 0) {
      (*record_.mutable_field_bytes())[field] += std::ssize(values);
      if (nulls.find('\1') != std::string::npos)
        record_.mutable_schema()->mutable_fields(field)->set_nullable(true);
    }
    if (specs[i].variable) block.variable_bytes += std::ssize(values);
    EncodeChunk(specs[i], block.samples, ends, nulls, values);
    CROUPIER_RETURN_IF_ERROR(
        write_.Put(keys::Chunk(id_, std::ssize(blocks_), specs[i].id), values));
    CROUPIER_ASSIGN_OR_RETURN(chunks.emplace_back(),
                              DecodeChunk(specs[i], block.samples, values));
  }
  block.hash = HashSamples(columns_, chunks, block.samples, label_names_);
  blocks_.push_back(block);
  record_.set_listed(record_.listed() + block.samples);
  return absl::OkStatus();
}

absl::StatusOr<std::vector<AnnotationBlock>> BlockWriter::Finish() {
  CROUPIER_RETURN_IF_ERROR(EndPartition());
  CROUPIER_RETURN_IF_ERROR(WriteBlock(samples_.size()));
  Fingerprint contents =
      EmptyIdentity(record_.schema(), {})
          .Then(EmptyIdentity(AnnotatedSchema(parent_.schema(), record_), {}));
  for (size_t i = 0; i < blocks_.size(); ++i) {
    contents = contents.Then(blocks_[i].hash);
    CROUPIER_RETURN_IF_ERROR(write_.Put(keys::Table(id_) + keys::Number(i),
                                        AsBytes(std::span(&blocks_[i], 1))));
  }
  record_.set_contents(contents.bytes());
  record_.set_identity(AnnotatedIdentity(parent_.identity(), record_).bytes());
  return std::move(blocks_);
}

}  // namespace croupier
