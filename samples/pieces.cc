#include "samples/pieces.h"

#include <algorithm>
#include <utility>

#include "base/bytes.h"
#include "base/limits.h"
#include "base/status.h"
#include "base/text.h"
#include "samples/schema.h"

namespace croupier {
namespace {

absl::Status CheckSize(std::string_view what, int64_t size, int64_t expected) {
  if (size == expected) return absl::OkStatus();
  return Invalid("the samples do not fit the schema: they have ", size, " ",
                 what, " where ", expected, " are due");
}

absl::Status SampleTooLarge(int64_t bytes) {
  return OverLimit("a sample of ", bytes, " bytes is larger than the limit of ",
                   FormatBytes(kMaxSampleBytes));
}

// Checks a column's sizes. If the field is variable, also adds the size of each
// sample's value to `sizes`.
absl::Status CheckColumn(const v1::Field& field, const v1::Column& column,
                         int64_t count, std::vector<int64_t>& sizes) {
  if (!column.nulls().empty()) {
    CROUPIER_RETURN_IF_ERROR(CheckSize("null flags", std::ssize(column.nulls()),
                                       field.nullable() ? count : 0));
  }
  CROUPIER_RETURN_IF_ERROR(CheckSize("lengths", column.lengths_size(),
                                     IsVariable(field) ? count : 0));
  const int64_t row_bytes = RowBytes(field);
  int64_t rows = IsVariable(field) ? 0 : count;
  for (int i = 0; i < column.lengths_size(); ++i) {
    rows += column.lengths(i);
    sizes[i] += column.lengths(i) * row_bytes;
    if (sizes[i] > kMaxSampleBytes) return SampleTooLarge(sizes[i]);
  }
  return CheckSize("bytes of values", std::ssize(column.values()),
                   rows * row_bytes);
}

// Copies [begin, end) of a column. A column that is left out of `from` stays
// empty in `to`.
template <typename List>
void CopyRange(const List& from, int64_t begin, int64_t end, List* to) {
  if (!from.empty()) to->Add(from.data() + begin, from.data() + end);
}

}  // namespace

absl::Status CheckShape(const v1::Schema& schema, const v1::Samples& samples) {
  const int64_t count = samples.count();
  const int64_t fixed_bytes = FixedSampleBytes(schema);
  CROUPIER_RETURN_IF_ERROR(
      CheckRange("number of samples in one message", count, 0,
                 schema.range() ? kMaxSamples : kMaxBatchSize));
  auto due = [count](bool present) { return present ? count : 0; };
  for (const absl::Status& status :
       {CheckSize("keys", samples.keys_size(), due(!samples.keys().empty())),
        CheckSize("labels", samples.labels_size(), due(HasLabels(schema))),
        CheckSize("timestamps", samples.timestamps_size(),
                  due(schema.timestamps())),
        CheckSize("weights", samples.weights_size(), due(schema.weights())),
        CheckSize("sources", samples.sources_size(), due(schema.sources())),
        CheckSize("fields", samples.fields_size(), schema.fields_size())}) {
    CROUPIER_RETURN_IF_ERROR(status);
  }
  std::vector<int64_t> sizes;
  for (int i = 0; i < schema.fields_size(); ++i) {
    const v1::Column& column = samples.fields(i);
    if (column.lengths_size() == count) sizes.resize(count, fixed_bytes);
    absl::Status status = CheckColumn(schema.fields(i), column, count, sizes);
    if (!status.ok()) {
      return Annotate(status, "field " + Quote(schema.fields(i).name()));
    }
  }
  return absl::OkStatus();
}

int64_t PayloadBytes(const v1::Samples& samples) {
  size_t bytes =
      AsBytes(samples.keys()).size() + AsBytes(samples.labels()).size() +
      AsBytes(samples.timestamps()).size() + AsBytes(samples.weights()).size() +
      AsBytes(samples.sources()).size();
  for (const v1::Column& column : samples.fields()) {
    bytes += column.values().size() + AsBytes(column.lengths()).size() +
             column.nulls().size();
  }
  return static_cast<int64_t>(bytes);
}

SampleCutter::SampleCutter(const v1::Schema& schema, const v1::Samples& samples)
    : schema_(schema),
      samples_(samples),
      fixed_bytes_(FixedSampleBytes(schema)),
      offsets_(schema.fields_size()) {
  for (int i = 0; i < schema.fields_size(); ++i) {
    row_bytes_.push_back(RowBytes(schema.fields(i)));
    if (IsVariable(schema.fields(i))) variable_fields_.push_back(i);
  }
}

v1::Samples SampleCutter::Take(int64_t max_samples, int64_t max_bytes) {
  const int64_t begin = next_;
  int64_t end = begin + std::clamp<int64_t>(
                            std::min(max_samples, max_bytes / fixed_bytes_), 0,
                            samples_.count() - begin);
  int64_t bytes = 0;
  for (int64_t i = begin; i < end && !variable_fields_.empty(); ++i) {
    bytes += fixed_bytes_;
    for (int field : variable_fields_) {
      bytes += samples_.fields(field).lengths().data()[i] * row_bytes_[field];
    }
    if (bytes > max_bytes) end = i;
  }
  next_ = end;

  v1::Samples run;
  run.set_count(end - begin);
  CopyRange(samples_.keys(), begin, end, run.mutable_keys());
  CopyRange(samples_.labels(), begin, end, run.mutable_labels());
  CopyRange(samples_.timestamps(), begin, end, run.mutable_timestamps());
  CopyRange(samples_.weights(), begin, end, run.mutable_weights());
  CopyRange(samples_.sources(), begin, end, run.mutable_sources());
  for (int i = 0; i < schema_.fields_size(); ++i) {
    const v1::Column& from = samples_.fields(i);
    v1::Column& to = *run.add_fields();
    CopyRange(from.lengths(), begin, end, to.mutable_lengths());
    if (!from.nulls().empty())
      to.set_nulls(from.nulls().substr(begin, end - begin));
    int64_t rows = IsVariable(schema_.fields(i)) ? 0 : end - begin;
    for (uint32_t length : to.lengths()) rows += length;
    to.set_values(from.values().Subcord(offsets_[i], rows * row_bytes_[i]));
    offsets_[i] += rows * row_bytes_[i];
  }
  return run;
}

v1::Samples CutPiece(const v1::Samples& sample, int64_t max_bytes,
                     int64_t& offset) {
  v1::Samples piece;
  if (offset == 0) piece = sample;
  int64_t start = 0;
  for (int i = 0; i < sample.fields_size(); ++i) {
    if (offset > 0) piece.add_fields();
    const absl::Cord& values = sample.fields(i).values();
    const int64_t size = std::ssize(values);
    const int64_t from = std::clamp<int64_t>(offset - start, 0, size);
    const int64_t to = std::clamp<int64_t>(offset + max_bytes - start, 0, size);
    piece.mutable_fields(i)->set_values(values.Subcord(from, to - from));
    start += size;
  }
  offset += max_bytes;
  piece.set_more(offset < start);
  return piece;
}

absl::Status ForEachMessage(const v1::Schema& schema,
                            const v1::Samples& samples,
                            absl::FunctionRef<absl::Status(v1::Samples)> send) {
  if (schema.range()) return send(samples);
  for (SampleCutter cutter(schema, samples); !cutter.done();) {
    v1::Samples run = cutter.Take(kMaxSamples, kMaxPieceBytes);
    if (run.count() > 0) {
      CROUPIER_RETURN_IF_ERROR(send(std::move(run)));
      continue;
    }
    const v1::Samples sample = cutter.Take(1, kMaxSampleBytes);
    int64_t offset = 0;
    for (bool more = true; more;) {
      v1::Samples piece = CutPiece(sample, kMaxPieceBytes, offset);
      more = piece.more();
      CROUPIER_RETURN_IF_ERROR(send(std::move(piece)));
    }
  }
  return absl::OkStatus();
}

void Join(v1::Samples piece, v1::Samples& whole) {
  if (!whole.more() && whole.count() == 0) {
    whole = std::move(piece);
    return;
  }
  whole.set_count(whole.count() + piece.count());
  whole.set_more(piece.more());
  whole.mutable_keys()->MergeFrom(piece.keys());
  whole.mutable_labels()->MergeFrom(piece.labels());
  whole.mutable_timestamps()->MergeFrom(piece.timestamps());
  whole.mutable_weights()->MergeFrom(piece.weights());
  whole.mutable_sources()->MergeFrom(piece.sources());
  for (int i = 0; i < piece.fields_size(); ++i) {
    if (i == whole.fields_size()) whole.add_fields();
    v1::Column& column = *whole.mutable_fields(i);
    absl::Cord values = column.values();
    values.Append(piece.fields(i).values());
    column.set_values(values);
    column.mutable_lengths()->MergeFrom(piece.fields(i).lengths());
    column.mutable_nulls()->append(piece.fields(i).nulls());
  }
}

}  // namespace croupier
