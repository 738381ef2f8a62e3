#include "samples/block.h"

#include <algorithm>
#include <utility>

#include "base/status.h"
#include "samples/pieces.h"
#include "samples/schema.h"

namespace croupier {
namespace {

size_t Aligned(size_t bytes) {
  return (bytes + BufferPool::kAlignment - 1) & ~(BufferPool::kAlignment - 1);
}

absl::Status Check(const v1::Schema& schema, const v1::Samples& samples,
                   int64_t batches) {
  CROUPIER_RETURN_IF_ERROR(CheckShape(schema, samples));
  if (samples.keys_size() != samples.count())
    return Invalid("keys are missing");
  for (int i = 0; i < schema.fields_size(); ++i) {
    if (schema.fields(i).nullable() &&
        std::ssize(samples.fields(i).nulls()) != samples.count()) {
      return Invalid("null flags are missing");
    }
  }
  if (batches < 1 || batches > std::max<int64_t>(samples.count(), 1) ||
      samples.count() % batches != 0) {
    return Invalid(samples.count(), " samples are not ", batches, " batches");
  }
  return absl::OkStatus();
}

void SumLengths(const Block& block, const uint32_t* lengths,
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
}

}  // namespace

absl::StatusOr<std::shared_ptr<const Block>> Block::Make(
    std::shared_ptr<const v1::Schema> schema, v1::Samples samples,
    int64_t batches, BufferPool& pool) {
  if (absl::Status status = Check(*schema, samples, batches); !status.ok()) {
    return Error(absl::StatusCode::kDataLoss,
                 "the server sent a malformed frame: ", status.message());
  }
  auto block = std::make_shared<Block>();
  block->batches = batches;
  block->batch_size = samples.count() / batches;
  size_t bytes = 0;
  for (const v1::Column& column : samples.fields()) {
    bytes += Aligned(column.values().size());
  }
  // The other columns stay where they are, in the message.
  const auto memory =
      std::make_shared<std::pair<v1::Samples, std::shared_ptr<char>>>(
          std::move(samples), pool.Take(bytes));
  v1::Samples& kept = memory->first;
  char* next = memory->second.get();
  for (int i = 0; i < kept.fields_size(); ++i) {
    v1::Column& column = *kept.mutable_fields(i);
    Field& field = block->fields.emplace_back();
    field.values = next;
    field.nulls = column.nulls().data();
    char* out = next;
    for (std::string_view chunk : column.values().Chunks()) {
      out = std::ranges::copy(chunk, out).out;
    }
    next += Aligned(column.values().size());
    column.clear_values();
    if (IsVariable(schema->fields(i))) {
      SumLengths(*block, column.lengths().data(), field);
    }
  }
  block->keys = kept.keys();
  block->labels = kept.labels();
  block->timestamps = kept.timestamps();
  block->weights = kept.weights();
  block->sources = kept.sources();
  block->memory = memory;
  block->schema = std::move(schema);
  return block;
}

}  // namespace croupier
