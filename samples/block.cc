#include "samples/block.h"

#include <algorithm>
#include <utility>

#include "absl/numeric/int128.h"
#include "base/bytes.h"
#include "base/limits.h"
#include "base/status.h"
#include "samples/schema.h"

namespace croupier {
namespace {

size_t Aligned(size_t bytes) {
  return (bytes + BufferPool::kAlignment - 1) & ~(BufferPool::kAlignment - 1);
}

template <typename... Parts>
absl::Status Malformed(const Parts&... parts) {
  return Error(absl::StatusCode::kDataLoss,
               "the server sent a malformed frame: ", parts...);
}

// Sets `column` to `bytes`, and returns whether they are just `count` entries.
template <typename T>
bool Point(std::span<const T>& column, std::string_view bytes, int64_t count) {
  column = {reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T)};
  return bytes.size() == count * sizeof(T);
}

// Returns the sum of the lengths. It reads each only once, since they may lie
// in memory that another process can write.
int64_t SumLengths(const Block& block, const uint32_t* lengths,
                   Block::Field& field) {
  field.offsets.reserve(block.batches * (block.batch_size + 1));
  int64_t start = 0;
  for (int64_t batch = 0; batch < block.batches; ++batch) {
    field.starts.push_back(start);
    field.offsets.push_back(0);
    for (int64_t i = 0; i < block.batch_size; ++i) {
      field.offsets.push_back(field.offsets.back() + *lengths++);
    }
    start += field.offsets.back();
  }
  return start;
}

// Adds a field to the block, and returns whether its buffers fit its type.
bool AddField(const v1::Field& type, const SampleBuffers::Field& buffers,
              Block& block) {
  const int64_t count = block.batches * block.batch_size;
  std::span<const uint32_t> lengths;
  if (!Point(lengths, buffers.lengths, IsVariable(type) ? count : 0) ||
      std::ssize(buffers.nulls) != (type.nullable() ? count : 0))
    return false;
  Block::Field& field = block.fields.emplace_back();
  field.values = buffers.values.data();
  field.nulls = buffers.nulls.data();
  const int64_t rows =
      IsVariable(type) ? SumLengths(block, lengths.data(), field) : count;
  return absl::int128(rows) * RowBytes(type) == std::ssize(buffers.values);
}

}  // namespace

absl::StatusOr<std::shared_ptr<Block>> Block::View(
    std::shared_ptr<const v1::Schema> schema, const SampleBuffers& buffers,
    int64_t batches, std::shared_ptr<const void> memory) {
  const int64_t count = buffers.count;
  if (count < 0 || count > kMaxBatchSize || batches < 1 ||
      batches > std::max<int64_t>(count, 1) || count % batches != 0)
    return Malformed(count, " samples are not ", batches, " batches");
  auto block = std::make_shared<Block>();
  block->batches = batches;
  block->batch_size = count / batches;
  auto due = [count](bool present) { return present ? count : 0; };
  if (!Point(block->keys, buffers.keys, count) ||
      !Point(block->labels, buffers.labels, due(HasLabels(*schema))) ||
      !Point(block->timestamps, buffers.timestamps,
             due(schema->timestamps())) ||
      !Point(block->weights, buffers.weights, due(schema->weights())) ||
      !Point(block->sources, buffers.sources, due(schema->sources())) ||
      std::ssize(buffers.fields) != schema->fields_size())
    return Malformed("its columns do not fit ", count, " samples");
  for (int i = 0; i < schema->fields_size(); ++i) {
    if (!AddField(schema->fields(i), buffers.fields[i], *block))
      return Malformed("field ", i, " does not fit ", count, " samples");
  }
  block->memory = std::move(memory);
  block->schema = std::move(schema);
  return block;
}

absl::StatusOr<std::shared_ptr<const Block>> Block::Make(
    std::shared_ptr<const v1::Schema> schema, v1::Samples samples,
    int64_t batches, BufferPool& pool) {
  size_t bytes = 0;
  for (const v1::Column& column : samples.fields()) {
    bytes += Aligned(column.values().size());
  }
  // The other columns stay where they are, in the message.
  const auto memory =
      std::make_shared<std::pair<v1::Samples, std::shared_ptr<char>>>(
          std::move(samples), pool.Take(bytes));
  v1::Samples& kept = memory->first;
  SampleBuffers buffers = {kept.count(),
                           AsBytes(kept.keys()),
                           AsBytes(kept.labels()),
                           AsBytes(kept.timestamps()),
                           AsBytes(kept.weights()),
                           AsBytes(kept.sources())};
  char* next = memory->second.get();
  for (v1::Column& column : *kept.mutable_fields()) {
    buffers.fields.push_back({{next, column.values().size()},
                              AsBytes(column.lengths()),
                              column.nulls()});
    char* out = next;
    for (std::string_view chunk : column.values().Chunks()) {
      out = std::ranges::copy(chunk, out).out;
    }
    next += Aligned(column.values().size());
    column.clear_values();
  }
  return View(std::move(schema), buffers, batches, memory);
}

}  // namespace croupier
