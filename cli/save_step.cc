// `croupier replay --save`.

#include <filesystem>
#include <iostream>
#include <optional>
#include <utility>

#include "absl/strings/str_format.h"
#include "base/status.h"
#include "cli/commands.h"
#include "cli/step_table.h"
#include "cli/values.h"
#include "formats/save/new_folder.h"
#include "formats/save/safe_text.h"
#include "formats/save/value_files.h"
#include "samples/schema.h"

namespace croupier::cli {
namespace {

constexpr char kTableName[] = "samples.csv";

// Returns a column for each field, and then one for each field's previews.
std::vector<std::string> ColumnsOf(const v1::Schema& schema) {
  std::vector<std::string> columns;
  for (const v1::Field& field : schema.fields())
    columns.push_back(field.name());
  for (const v1::Field& field : schema.fields()) {
    if (ingest::MayHavePreviews(field))
      columns.push_back(field.name() + "_preview");
  }
  return columns;
}

// Writes the values of batches as files, and lists them in a table.
class StepWriter {
 public:
  StepWriter(ingest::NewFolder& folder, const v1::Schema& schema)
      : folder_(folder), table_(schema, ColumnsOf(schema)) {
    std::vector<std::string> names = ColumnsOf(schema);
    names.resize(schema.fields_size());
    stems_ = ingest::FileStems(names);
  }

  absl::Status Add(int64_t rank, const Batch& batch) {
    for (int64_t index = 0; index < batch.size(); ++index)
      CROUPIER_RETURN_IF_ERROR(AddSample(rank, batch, index));
    return absl::OkStatus();
  }

  const StepTable& table() const { return table_; }

 private:
  absl::Status AddSample(int64_t rank, const Batch& batch, int64_t index) {
    std::vector<std::string> cells;
    std::vector<std::string> previews;
    for (int i = 0; i < std::ssize(stems_); ++i) {
      const FieldView view = batch.field(i);
      const v1::Field& field = view.field();
      std::string& cell = cells.emplace_back();
      const bool previewed = ingest::MayHavePreviews(field);
      if (previewed) previews.emplace_back();
      if (view.is_null(index)) continue;
      if (IsScalar(field)) {
        const Json value = Value(view, index);
        cell = value.is_string() ? value.get<std::string>() : value.dump();
        continue;
      }
      const std::string stem =
          absl::StrFormat("rank%d-%04d-%s", rank, index, stems_[i]);
      CROUPIER_ASSIGN_OR_RETURN(
          cell, Write(stem, ingest::FileOf(field, view.bytes(index))));
      if (!previewed) continue;
      CROUPIER_ASSIGN_OR_RETURN(
          previews.back(),
          WriteAll(stem, ingest::PreviewsOf(field, view.bytes(index))));
    }
    cells.insert(cells.end(), previews.begin(), previews.end());
    table_.Add(rank, batch, index, cells);
    return absl::OkStatus();
  }

  // Returns the file's name.
  absl::StatusOr<std::string> Write(std::string_view stem,
                                    const ingest::ValueFile& file) {
    std::string name = absl::StrCat(stem, file.ending);
    CROUPIER_RETURN_IF_ERROR(folder_.Write(name, file.contents));
    return name;
  }

  // Returns the files' names, with spaces between them. Their numbers follow a
  // '+', which is in no field's stem.
  absl::StatusOr<std::string> WriteAll(
      std::string_view stem, const std::vector<ingest::ValueFile>& files) {
    std::string names;
    for (size_t i = 0; i < files.size(); ++i) {
      CROUPIER_ASSIGN_OR_RETURN(const std::string name,
                                Write(absl::StrCat(stem, "+", i), files[i]));
      absl::StrAppend(&names, i > 0 ? " " : "", name);
    }
    return names;
  }

  ingest::NewFolder& folder_;
  StepTable table_;
  // Each field's part of its files' names.
  std::vector<std::string> stems_;
};

}  // namespace

absl::Status SaveStep(const Client& client, const ReplayOptions& options,
                      FieldFlags fields, const std::string& folder) {
  if (fields.names.empty()) fields.all = true;
  CROUPIER_ASSIGN_OR_RETURN(const auto files, ingest::NewFolder::Begin(folder));
  std::optional<StepWriter> writer;
  CROUPIER_ASSIGN_OR_RETURN(
      const v1::FoundStep found,
      ReplayBatches(client, options, fields,
                    [&](int64_t rank, const Batch& batch) {
                      if (!writer) writer.emplace(*files, batch.schema());
                      return writer->Add(rank, batch);
                    }));
  if (!writer) return absl::DataLossError("the server found a step of no rank");
  CROUPIER_ASSIGN_OR_RETURN(const v1::SourceInfo source,
                            client.Describe(found.stream().source()));
  CROUPIER_RETURN_IF_ERROR(
      files->Write(kTableName, writer->table().Csv(source)));
  CROUPIER_RETURN_IF_ERROR(files->Commit());
  const int64_t samples = writer->table().rows();
  std::cout << "saved " << samples << (samples == 1 ? " sample" : " samples")
            << " of step " << options.global_step << ", listed in "
            << (std::filesystem::path(folder) / kTableName).native() << '\n';
  return absl::OkStatus();
}

}  // namespace croupier::cli
