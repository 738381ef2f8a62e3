#ifndef CROUPIER_FORMATS_READERS_JSON_COLUMNS_H_
#define CROUPIER_FORMATS_READERS_JSON_COLUMNS_H_

#include "absl/status/status.h"
#include "formats/files/input_file.h"
#include "formats/table/table.h"

namespace croupier::ingest {

// Visits the objects of a JSON file as rows of `schema`, which a scan of the
// file has given. Its columns are named by the keys, with a dot after each
// enclosing key. Those that are not `wanted` are null.
absl::Status ReadJsonColumns(InputFile& file,
                             const std::shared_ptr<arrow::Schema>& schema,
                             const std::set<std::string>& wanted,
                             const RowVisitor& visit);

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_READERS_JSON_COLUMNS_H_
