#include "samples/partition_builder.h"

#include <algorithm>
#include <cmath>

#include "base/status.h"
#include "base/text.h"
#include "samples/schema.h"

namespace croupier {
namespace {

// Returns the reason why `field` cannot hold `value`, or null if it can.
const char* Fault(const v1::Field& field, std::string_view value, char null) {
  if (null != 0 && null != 1) return "its null flag is neither 0 nor 1";
  if (null == 1 && IsVariable(field) && !value.empty()) {
    return "it is null, yet not empty";
  }
  if (field.kind() == v1::Field::TEXT && !IsUtf8(value)) {
    return "it is not UTF-8";
  }
  if (field.dtype() == v1::DTYPE_BOOL &&
      std::ranges::any_of(value, [](uint8_t byte) { return byte > 1; })) {
    return "a bool is neither 0 nor 1";
  }
  return nullptr;
}

}  // namespace

PartitionBuilder::PartitionBuilder(const ColumnSet& columns)
    : columns_(columns), buffers_(columns.specs().size()) {}

void PartitionBuilder::Restore(const Partition& partition, int64_t samples) {
  samples_ = samples;
  for (int64_t row = 0; row < samples; ++row) {
    AppendValue(partition.chunks[0].Key(row), buffers_[0].values);
  }
  for (size_t i = 1; i < buffers_.size(); ++i) {
    const ColumnSpec& spec = columns_.specs()[i];
    const Chunk& chunk = partition.chunks[i];
    buffers_[i].values.assign(chunk.values, chunk.Offset(spec, samples));
    if (spec.nullable) buffers_[i].nulls.assign(chunk.nulls, samples);
    if (spec.variable) {
      buffers_[i].ends.assign(chunk.ends, 4 * samples);
      variable_bytes_ += chunk.Offset(spec, samples);
    }
  }
}

absl::Status PartitionBuilder::Add(const v1::Samples& samples) {
  if (samples.count() == 0) return absl::OkStatus();
  for (int i = 0; i < samples.weights_size(); ++i) {
    if (!std::isfinite(samples.weights(i)) || samples.weights(i) < 0) {
      return Invalid("key ", samples.keys(i), " has the weight ",
                     samples.weights(i),
                     ": weights must be finite and not negative");
    }
  }
  auto buffers = buffers_.begin();
  for (std::string_view numbers :
       {AsBytes(samples.keys()), AsBytes(samples.labels()),
        AsBytes(samples.timestamps()), AsBytes(samples.weights())}) {
    if (!numbers.empty()) (buffers++)->values.append(numbers);
  }
  for (int i = 0; i < samples.fields_size(); ++i) {
    CROUPIER_RETURN_IF_ERROR(AddField(columns_.schema().fields(i),
                                      samples.fields(i), samples.keys(),
                                      *buffers++));
  }
  samples_ += samples.count();
  return absl::OkStatus();
}

absl::Status PartitionBuilder::AddField(const v1::Field& field,
                                        const v1::Column& column,
                                        absl::Span<const int64_t> keys,
                                        Buffers& buffers) {
  size_t offset = buffers.values.size();
  absl::AppendCordToString(column.values(), &buffers.values);
  const bool variable = IsVariable(field);
  if (variable) variable_bytes_ += std::ssize(column.values());
  if (!variable && !field.nullable() && field.dtype() != v1::DTYPE_BOOL) {
    return absl::OkStatus();
  }
  const size_t row_bytes = RowBytes(field);
  for (size_t i = 0; i < keys.size(); ++i) {
    const size_t size = row_bytes * (variable ? column.lengths().data()[i] : 1);
    const char null = column.nulls().empty() ? '\0' : column.nulls()[i];
    char* value = &buffers.values[offset];
    // Zero the bytes under a null, since they must not change the dataset's
    // identity.
    if (null == 1) std::fill_n(value, size, 0);
    if (const char* fault = Fault(field, {value, size}, null)) {
      return Invalid("field ", Quote(field.name()), " of key ", keys[i], ": ",
                     fault);
    }
    offset += size;
    if (variable) AppendValue(static_cast<uint32_t>(offset), buffers.ends);
    if (field.nullable()) buffers.nulls += null;
  }
  return absl::OkStatus();
}

Partition PartitionBuilder::Release() && {
  Partition partition;
  for (Buffers& built : buffers_) {
    built.values.shrink_to_fit();
    const auto kept = std::make_shared<const Buffers>(std::move(built));
    const auto& [values, ends, nulls] = *kept;
    partition.chunks.push_back(
        {.values = values.data(), .ends = ends.data(), .nulls = nulls.data()});
    partition.bytes +=
        std::ssize(values) + std::ssize(ends) + std::ssize(nulls);
    partition.memory.push_back(kept);
  }
  return partition;
}

absl::StatusOr<Fingerprint> PartitionBuilder::Finish(
    std::span<const std::string> label_names,
    absl::FunctionRef<absl::Status(int column, std::string_view)> put) {
  std::vector<Chunk> chunks;
  for (size_t i = 0; i < buffers_.size(); ++i) {
    const ColumnSpec& spec = columns_.specs()[i];
    auto& [values, ends, nulls] = buffers_[i];
    EncodeChunk(spec, samples_, ends, nulls, values);
    CROUPIER_RETURN_IF_ERROR(put(spec.id, values));
    CROUPIER_ASSIGN_OR_RETURN(chunks.emplace_back(),
                              DecodeChunk(spec, samples_, values));
  }
  const Fingerprint hash = HashSamples(columns_, chunks, samples_, label_names);
  for (auto& [values, ends, nulls] : buffers_) {
    values.clear();
    ends.clear();
    nulls.clear();
  }
  samples_ = 0;
  variable_bytes_ = 0;
  return hash;
}

}  // namespace croupier
