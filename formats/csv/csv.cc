#include "formats/csv/csv.h"

#include <arrow/record_batch.h>

#include <algorithm>
#include <memory>
#include <utility>

#include "base/status.h"
#include "base/text.h"
#include "formats/csv/csv_arrays.h"
#include "formats/csv/csv_scan.h"
#include "formats/csv/csv_table.h"

namespace croupier::ingest {
namespace {

absl::Status Read(const Settings& settings, const CsvScan& scan, size_t index,
                  const std::set<std::string>& wanted,
                  const RowVisitor& visit) {
  CROUPIER_ASSIGN_OR_RETURN(InputFile file,
                            InputFile::Open(settings.files[index]));
  std::string rest;
  CROUPIER_ASSIGN_OR_RETURN(const CsvHeader header,
                            ReadCsvHeader(file, settings.csv, rest));
  const std::vector<size_t>& places = scan.places[index];
  if (!std::ranges::equal(header.names, places, {}, {}, [&](size_t place) {
        return scan.columns[place].name;
      }))
    return Invalid("it has changed while it was read");
  bool more = true;
  const absl::Status status = ReadCsvRows(
      file, header, std::move(rest), [&](const CsvRows& rows) -> absl::Status {
        arrow::FieldVector fields;
        arrow::ArrayVector arrays;
        for (size_t i = 0; i < places.size(); ++i) {
          const CsvColumn& column = scan.columns[places[i]];
          if (!column.field || !wanted.contains(column.field->name())) continue;
          fields.push_back(column.field);
          CROUPIER_ASSIGN_OR_RETURN(
              arrays.emplace_back(),
              ArrayOfCells(column, rows.columns[i], rows.numbers));
        }
        CROUPIER_ASSIGN_OR_RETURN(
            more,
            visit({arrow::RecordBatch::Make(arrow::schema(fields),
                                            std::ssize(rows.numbers), arrays),
                   [&](int64_t row) {
                     return absl::StrCat("row ", rows.numbers[row]);
                   },
                   file.position()}));
        return more ? absl::OkStatus() : absl::CancelledError();
      });
  return more ? status : absl::OkStatus();
}

}  // namespace

absl::StatusOr<TableOpener> OpenCsv(const Settings& settings) {
  const auto scan = std::make_shared<CsvScan>();
  CROUPIER_ASSIGN_OR_RETURN(*scan, ScanCsv(settings));
  if (!settings.existing &&
      std::ranges::all_of(scan->columns, &ColumnProfile::unseen,
                          &CsvColumn::profile))
    return Invalid(
        Quote(settings.files[0].name),
        " has no rows below its header, so the columns' types are unknown");
  CROUPIER_RETURN_IF_ERROR(TypeColumns(settings, scan->columns));
  return [&settings, scan](size_t index) {
    arrow::FieldVector fields;
    std::set<std::string> with_nulls;
    for (const size_t place : scan->places[index]) {
      const CsvColumn& column = scan->columns[place];
      if (!column.field) continue;
      fields.push_back(column.field);
      if (column.profile.has_missing()) with_nulls.insert(column.field->name());
    }
    return Table{arrow::schema(fields),
                 [&settings, scan, index](const std::set<std::string>& wanted,
                                          const RowVisitor& visit) {
                   return Read(settings, *scan, index, wanted, visit);
                 },
                 [with_nulls](const Column& column) {
                   return !column.never_null && with_nulls.contains(column.top);
                 }};
  };
}

}  // namespace croupier::ingest
