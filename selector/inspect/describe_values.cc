#include "selector/inspect/describe_values.h"

#include <algorithm>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/numbers.h"
#include "base/limits.h"
#include "base/status.h"
#include "samples/schema.h"
#include "selector/filter/characters.h"
#include "selector/inspect/number_tally.h"
#include "selector/inspect/read_through.h"
#include "selector/inspect/text_tally.h"
#include "sources/requested_columns.h"

namespace croupier {
namespace {

// Sums up one column.
class ColumnTally {
 public:
  ColumnTally(const v1::Schema& schema, const ColumnSpec& spec) : spec_(spec) {
    v1::Field field = TensorField("label", v1::DTYPE_INT64);
    if (spec.id == ColumnSpec::kTimestamps) field.set_name("timestamp");
    if (spec.id == ColumnSpec::kWeights)
      field = TensorField("weight", v1::DTYPE_FLOAT32);
    if (spec.id >= ColumnSpec::kFirstField) {
      field = schema.fields(spec.id - ColumnSpec::kFirstField);
      *stats_.mutable_field() = field;
    }
    stats_.set_name(field.name());
    if (spec.variable) lengths_ = NumberTally::Make(v1::DTYPE_INT64, true);
    if (field.kind() == v1::Field::TEXT) {
      texts_.emplace();
    } else if (field.kind() != v1::Field::BYTES) {
      values_ = NumberTally::Make(field.dtype(), IsScalar(field));
    }
  }

  void Add(const Chunk& chunk, int64_t rows) {
    for (int64_t first = 0, end = 0; first < rows; first = end + 1) {
      end = spec_.nullable ? first : rows;
      while (end < rows && !IsNullAt(chunk, spec_, end)) ++end;
      if (end < rows) stats_.set_nulls(stats_.nulls() + 1);
      if (values_) AddValues(chunk, first, end);
      if (lengths_) AddVariable(chunk, first, end);
    }
  }

  // Label i is shown as `label_names[i]` if there is such a name.
  v1::ColumnStats Summarize(std::span<const std::string> label_names) const {
    v1::ColumnStats stats = stats_;
    if (lengths_) *stats.mutable_lengths() = lengths_->Summarize().distribution;
    if (texts_) texts_->Summarize(stats);
    if (!values_) return stats;
    NumberSummary summary = values_->Summarize();
    *stats.mutable_values() = std::move(summary.distribution);
    if (summary.distinct) stats.set_distinct(*summary.distinct);
    for (v1::ColumnStats::Common& common : summary.common) {
      size_t label = 0;
      if (spec_.id == ColumnSpec::kLabels &&
          absl::SimpleAtoi(common.value(), &label) &&
          label < label_names.size())
        common.set_value(label_names[label]);
      *stats.add_common() = std::move(common);
    }
    return stats;
  }

 private:
  // These two take the rows [first, end), none of which is null.
  void AddValues(const Chunk& chunk, int64_t first, int64_t end) {
    if (chunk.writer == nullptr) {
      values_->Add(ValuesOfRows(chunk, spec_, first, end));
      return;
    }
    std::string value(spec_.row_bytes, '\0');
    for (int64_t row = first; row < end; ++row) {
      chunk.writer->Write(row, value.data());
      values_->Add(value);
    }
  }

  void AddVariable(const Chunk& chunk, int64_t first, int64_t end) {
    std::vector<int64_t> lengths(end - first);
    for (int64_t row = first; row < end; ++row) {
      const std::string_view value = ValuesOfRows(chunk, spec_, row, row + 1);
      lengths[row - first] = texts_ ? filter::CountCharacters(value)
                                    : std::ssize(value) / spec_.row_bytes;
      if (texts_) texts_->Add(value);
    }
    lengths_->Add(AsBytes(lengths));
  }

  ColumnSpec spec_;
  v1::ColumnStats stats_;
  std::unique_ptr<NumberTally> values_;
  std::unique_ptr<NumberTally> lengths_;
  std::optional<TextTally> texts_;
};

// Removes from `left` as many columns as can be summed up together in about
// 256 MiB, and returns them.
ColumnSet TakeGroup(const v1::Schema& schema,
                    std::span<const ColumnSpec>& left) {
  std::vector<int> fields;
  std::vector<bool> roles(ColumnSpec::kFirstField);
  for (int64_t bytes = 0; !left.empty() && bytes < 256 * kMiB;
       left = left.subspan(1)) {
    bytes += left[0].variable ? 20 * kMiB : 4 * kMiB;
    if (left[0].id < ColumnSpec::kFirstField) {
      roles[left[0].id] = true;
    } else {
      fields.push_back(left[0].id - ColumnSpec::kFirstField);
    }
  }
  return {schema, roles[ColumnSpec::kLabels], roles[ColumnSpec::kTimestamps],
          roles[ColumnSpec::kWeights], fields};
}

// Leaves out the histograms, then the commonest values and then the quantiles,
// until the answer fits a message. What remains always does.
void FitMessage(v1::ValueStats& stats) {
  constexpr size_t kMostBytes = 4 * kMiB - kKiB;
  for (int cut = 0; cut < 3 && stats.ByteSizeLong() > kMostBytes; ++cut) {
    auto trim = [cut](v1::Distribution& distribution) {
      distribution.clear_edges();
      distribution.clear_histogram();
      if (cut == 2) distribution.clear_quantiles();
    };
    for (v1::ColumnStats& column : *stats.mutable_columns()) {
      if (column.has_values()) trim(*column.mutable_values());
      if (column.has_lengths()) trim(*column.mutable_lengths());
      if (cut == 1) column.clear_common();
    }
  }
}

}  // namespace

absl::StatusOr<v1::ValueStats> DescribeValues(
    const Catalog& catalog, const v1::DescribeValuesRequest& request,
    const std::function<bool()>& cancelled) {
  CROUPIER_ASSIGN_OR_RETURN(const auto source,
                            FindReadable(catalog, request.source()));
  CROUPIER_ASSIGN_OR_RETURN(const auto wanted,
                            RequestedColumns(*source, request));
  v1::ValueStats stats;
  stats.set_samples(source->samples());
  // The first column of each set has the keys.
  for (auto left = std::span(wanted->specs()).subspan(1); !left.empty();) {
    const ColumnSet group = TakeGroup(source->schema(), left);
    std::vector<ColumnTally> tallies;
    for (const ColumnSpec& spec : std::span(group.specs()).subspan(1))
      tallies.emplace_back(source->schema(), spec);
    CROUPIER_RETURN_IF_ERROR(ReadThrough(
        *source, group, cancelled, [&](const Partition& read, int64_t rows) {
          for (size_t i = 0; i < tallies.size(); ++i)
            tallies[i].Add(read.chunks[i + 1], rows);
          return absl::OkStatus();
        }));
    for (const ColumnTally& tally : tallies)
      *stats.add_columns() = tally.Summarize(source->label_names());
  }
  FitMessage(stats);
  return stats;
}

}  // namespace croupier
