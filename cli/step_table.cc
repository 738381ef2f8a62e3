#include "cli/step_table.h"

#include <algorithm>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "cli/table.h"
#include "formats/save/safe_text.h"
#include "samples/schema.h"

namespace croupier::cli {
namespace {

bool HasLabelNames(const v1::Schema& schema) {
  return schema.labels() == v1::Schema::NAMED_LABELS;
}

std::vector<std::string> OwnColumns(const v1::Schema& schema) {
  std::vector<std::string> names = {"rank", "index", "key", "padding"};
  if (schema.buckets()) names.emplace_back("bucket");
  if (schema.sources()) names.insert(names.end(), {"source", "source_name"});
  if (HasLabels(schema)) names.emplace_back("label");
  if (HasLabelNames(schema)) names.emplace_back("label_name");
  if (schema.timestamps()) names.emplace_back("timestamp");
  if (schema.weights()) names.emplace_back("weight");
  return names;
}

}  // namespace

StepTable::StepTable(const v1::Schema& schema,
                     const std::vector<std::string>& columns)
    : schema_(schema) {
  const std::vector<std::string> own = OwnColumns(schema);
  header_ = absl::StrJoin(own, ",");
  std::set<std::string> taken(own.begin(), own.end());
  for (std::string name : columns) {
    while (!taken.insert(ingest::CsvCell(name)).second) name.insert(0, "_");
    absl::StrAppend(&header_, ",", ingest::CsvCell(name));
  }
}

void StepTable::Add(int64_t rank, const Batch& batch, int64_t index,
                    const std::vector<std::string>& cells) {
  Row& row = rows_.emplace_back();
  const bool padding = index >= batch.size() - batch.padding();
  row.before = absl::StrCat(rank, ",", index, ",", batch.keys()[index], ",",
                            padding ? "true" : "false");
  if (schema_.buckets()) {
    const std::span<const int64_t> starts = batch.bucket_offsets();
    absl::StrAppend(
        &row.before, ",",
        std::ranges::upper_bound(starts, index) - starts.begin() - 1);
  }
  if (schema_.sources()) row.source = batch.sources()[index];
  if (HasLabels(schema_)) row.label = batch.labels()[index];
  if (schema_.timestamps())
    absl::StrAppend(&row.after, ",", batch.timestamps()[index]);
  if (schema_.weights())
    absl::StrAppend(&row.after, ",",
                    Json(Widen(batch.weights()[index])).dump());
  for (const std::string& cell : cells) absl::StrAppend(&row.after, ",", cell);
}

std::string StepTable::Csv(const v1::SourceInfo& source) const {
  std::string csv = header_ + "\n";
  for (const Row& row : rows_) {
    csv += row.before;
    if (schema_.sources()) {
      absl::StrAppend(&csv, ",", row.source, ",");
      if (row.source >= 0 && row.source < source.sources_size())
        csv += ingest::CsvCell(source.sources(row.source).name());
    }
    if (HasLabels(schema_)) absl::StrAppend(&csv, ",", row.label);
    if (HasLabelNames(schema_)) {
      csv += ",";
      if (row.label >= 0 && row.label < source.label_names_size())
        csv += ingest::CsvCell(source.label_names(static_cast<int>(row.label)));
    }
    absl::StrAppend(&csv, row.after, "\n");
  }
  return csv;
}

}  // namespace croupier::cli
