#include "formats/formats.h"

#include <algorithm>

#include "base/status.h"
#include "formats/csv/csv.h"
#include "formats/raw/idx.h"
#include "formats/raw/modyn.h"
#include "formats/raw/records.h"
#include "formats/raw/tokens.h"
#include "formats/readers/images.h"
#include "formats/readers/ipc.h"
#include "formats/readers/json_lines.h"
#include "formats/readers/npy.h"
#include "formats/readers/parquet.h"
#include "formats/readers/webdataset.h"

namespace croupier::ingest {
namespace {

struct Reader {
  Format format;
  const char* name;
  absl::StatusOr<Input> (*open)(const Settings&);
  bool has_columns;
};

constexpr Reader kReaders[] = {
    {Format::kArrow, "arrow", OpenIpc, true},
    {Format::kCsv, "csv", OpenCsv, true},
    {Format::kCsv, "tsv", OpenCsv, true},
    {Format::kIdx, "idx", OpenIdx, false},
    {Format::kImages, "images", OpenImages, true},
    {Format::kJsonLines, "jsonl", OpenJsonLines, true},
    {Format::kModynBinary, "modyn-binary", OpenModynBinary, false},
    {Format::kModynCsv, "modyn-csv", OpenModynCsv, false},
    {Format::kModynFiles, "modyn-files", OpenModynFiles, false},
    {Format::kNumpy, "npy", OpenNpy, true},
    {Format::kParquet, "parquet", OpenParquet, true},
    {Format::kRecords, "records", OpenRecords, false},
    {Format::kTokens, "tokens", OpenTokens, false},
    {Format::kWebDataset, "webdataset", OpenWebDataset, true},
};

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
  } else if (format != Format::kTokens && settings.tokens != TokenSettings()) {
    stray = "the flags for tokens apply to flat files of tokens only";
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
  return reader.open(settings);
}

}  // namespace croupier::ingest
