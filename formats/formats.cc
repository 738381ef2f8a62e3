#include "formats/formats.h"

#include <algorithm>
#include <utility>

#include "base/status.h"
#include "formats/csv/csv.h"
#include "formats/files/input_file.h"
#include "formats/raw/idx.h"
#include "formats/raw/modyn.h"
#include "formats/raw/records.h"
#include "formats/raw/tokens.h"
#include "formats/readers/images.h"
#include "formats/readers/ipc.h"
#include "formats/readers/json_lines.h"
#include "formats/readers/media.h"
#include "formats/readers/megatron.h"
#include "formats/readers/npy.h"
#include "formats/readers/parquet.h"
#include "formats/readers/text.h"
#include "formats/readers/webdataset.h"
#include "formats/signatures.h"
#include "formats/table/hive.h"
#include "formats/table/tables.h"

namespace croupier::ingest {
namespace {

absl::StatusOr<Input> OpenThrough(const Settings& settings, TableOpener open) {
  if (settings.media) {
    open = WithMedia(settings, std::move(open));
  } else if (settings.format != Format::kCsv &&
             settings.format != Format::kText) {
    open = WithFolderColumns(settings, std::move(open));
  }
  return OpenTables(settings, TablesOfFiles(settings, std::move(open)));
}

template <absl::StatusOr<TableOpener> (*kOpen)(const Settings&)>
absl::StatusOr<Input> Planned(const Settings& settings) {
  CROUPIER_ASSIGN_OR_RETURN(TableOpener open, kOpen(settings));
  return OpenThrough(settings, std::move(open));
}

struct Reader {
  Format format;
  const char* name;
  absl::StatusOr<Input> (*open)(const Settings&);
  bool has_columns;
  // Whether the format has no mark of its own, so that another's file might be
  // taken for it.
  bool unmarked;
};

constexpr Reader kReaders[] = {
    {Format::kArrow, "arrow", Planned<OpenIpc>, true, false},
    {Format::kCsv, "csv", Planned<OpenCsv>, true, true},
    {Format::kCsv, "tsv", Planned<OpenCsv>, true, true},
    {Format::kIdx, "idx", OpenIdx, false, false},
    {Format::kImages, "images", OpenImages, true, false},
    {Format::kJsonLines, "json", Planned<OpenJsonLines>, true, true},
    {Format::kJsonLines, "jsonl", Planned<OpenJsonLines>, true, true},
    {Format::kMegatron, "megatron", Planned<OpenMegatron>, true, false},
    {Format::kModynBinary, "modyn-binary", OpenModynBinary, false, true},
    {Format::kModynCsv, "modyn-csv", OpenModynCsv, false, true},
    {Format::kModynFiles, "modyn-files", OpenModynFiles, false, false},
    {Format::kNumpy, "npy", Planned<OpenNpy>, true, false},
    {Format::kParquet, "parquet", Planned<OpenParquet>, true, false},
    {Format::kRecords, "records", OpenRecords, false, true},
    {Format::kText, "text", Planned<OpenText>, true, true},
    {Format::kTokens, "tokens", OpenTokens, false, true},
    {Format::kWebDataset, "webdataset", Planned<OpenWebDataset>, true, false},
};

absl::Status CheckSignatures(const Settings& settings, Format format) {
  return ForEachFile(
      settings, "checking",
      [&](size_t index, const Report& report) -> absl::Status {
        report(0);
        CROUPIER_ASSIGN_OR_RETURN(const std::optional<Signature> found,
                                  SignatureOf(settings.files[index]));
        if (!found || found->format == format ||
            (found->format == Format::kNumpy && format == Format::kTokens))
          return absl::OkStatus();
        return Refusal(*found);
      });
}

absl::Status CheckFlags(const Settings& settings, const Reader& reader) {
  const Format format = reader.format;
  const char* stray = nullptr;
  if (!reader.has_columns && settings.columns != ColumnSettings()) {
    stray = "the flags for columns apply to tables only";
  } else if (format == Format::kCsv &&
             !settings.columns.tensor_columns.empty()) {
    stray = "--tensor-column applies to columns of lists only";
  } else if (format != Format::kCsv && format != Format::kModynCsv &&
             settings.csv != CsvSettings()) {
    stray = "the flags for CSV apply to CSV and TSV files only";
  } else if (format != Format::kRecords && format != Format::kModynBinary &&
             settings.records != RecordSettings()) {
    stray = "the flags for records apply to binary records only";
  } else if (format != Format::kTokens && format != Format::kMegatron &&
             settings.tokens != TokenSettings()) {
    stray = "the flags for tokens apply to files of tokens only";
  } else if (format != Format::kText && settings.text_unit) {
    stray = "--text-unit applies to plain text only";
  } else if (!IsModyn(format) && settings.modyn != ModynSettings()) {
    stray = "the flags for Modyn's layouts apply to those only";
  } else if (format != Format::kModynCsv && settings.modyn.label_index) {
    stray = "--label-index applies to modyn-csv only";
  } else if (format != Format::kIdx && format != Format::kNumpy &&
             !settings.labels_files.empty()) {
    stray = "--labels-file applies to IDX and NumPy files only";
  }
  if (stray != nullptr)
    return Invalid(stray, ", and the format is ", reader.name);
  if (settings.labels_files.empty() ||
      settings.labels_files.size() == settings.files.size())
    return absl::OkStatus();
  return Invalid("give --labels-file once for each of the ",
                 settings.files.size(), " files");
}

}  // namespace

std::vector<std::pair<std::string, Format>> FormatNames() {
  std::vector<std::pair<std::string, Format>> names;
  for (const Reader& reader : kReaders)
    names.emplace_back(reader.name, reader.format);
  return names;
}

absl::StatusOr<Input> OpenInput(const Settings& settings) {
  const Reader& reader =
      *std::ranges::find(kReaders, *settings.format, &Reader::format);
  CROUPIER_RETURN_IF_ERROR(CheckFlags(settings, reader));
  if (reader.unmarked && !settings.ignore_signature)
    CROUPIER_RETURN_IF_ERROR(CheckSignatures(settings, reader.format));
  return reader.open(settings);
}

}  // namespace croupier::ingest
