#ifndef CROUPIER_FORMATS_TABLE_HIVE_H_
#define CROUPIER_FORMATS_TABLE_HIVE_H_

#include "formats/table/table.h"

namespace croupier::ingest {

// Spark and pandas move a column into the names of folders, as in
// "year=2024/part-0.parquet". The returned opener restores such a column to
// each table that lacks it. The settings must outlive the opener.
TableOpener WithFolderColumns(const Settings& settings, TableOpener open);

// Adds those columns to the table of one file. The columns in `texts` are text
// even where this file's value is a number.
absl::Status AddFolderColumns(const File& file,
                              const std::set<std::string>& texts, Table& table);

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_TABLE_HIVE_H_
