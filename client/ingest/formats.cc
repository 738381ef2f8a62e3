#include "client/ingest/formats.h"

#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"
#include "base/status.h"
#include "base/text.h"
#include "client/ingest/csv.h"
#include "client/ingest/idx.h"
#include "client/ingest/input_file.h"
#include "client/ingest/records.h"

namespace croupier::ingest {
namespace {

absl::StatusOr<Format> FindFormat(const Settings& settings) {
  if (settings.format) return *settings.format;
  if (settings.records != RecordSettings()) return Format::kRecords;
  const std::string name = absl::AsciiStrToLower(settings.files[0]);
  for (const char* ending : {".csv", ".tsv", ".tab", ".txt"}) {
    if (absl::StripSuffix(name, ".gz").ends_with(ending)) return Format::kCsv;
  }
  if (!settings.labels_files.empty()) return Format::kIdx;
  CROUPIER_ASSIGN_OR_RETURN(InputFile file, InputFile::Open(settings.files[0]));
  std::string magic;
  CROUPIER_RETURN_IF_ERROR(file.Read(4, magic).status());
  if (IsIdxMagic(magic)) return Format::kIdx;
  return Invalid(
      "its format is unknown: give --format csv or idx, or "
      "--record-size for binary records");
}

}  // namespace

absl::StatusOr<Input> OpenInput(const Settings& settings) {
  if (settings.files.empty())
    return Invalid("give files to ingest, or --range");
  CROUPIER_ASSIGN_OR_RETURN(
      const Format format,
      Annotate(FindFormat(settings), Quote(settings.files[0])));
  if (format != Format::kCsv && settings.csv != CsvSettings()) {
    return Invalid("the flags for columns apply to CSV and TSV files only");
  }
  if (format != Format::kRecords && settings.records != RecordSettings()) {
    return Invalid("the flags for records apply to binary records only");
  }
  if (format != Format::kIdx && !settings.labels_files.empty()) {
    return Invalid("--labels-file applies to IDX files only");
  }
  if (format == Format::kCsv) return OpenCsv(settings);
  return format == Format::kIdx ? OpenIdx(settings) : OpenRecords(settings);
}

}  // namespace croupier::ingest
