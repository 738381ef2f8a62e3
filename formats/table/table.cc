#include "formats/table/table.h"

#include <arrow/api.h>

namespace croupier::ingest {

std::shared_ptr<arrow::RecordBatch> BatchOfNoColumns(int64_t rows) {
  return arrow::RecordBatch::Make(arrow::schema(arrow::FieldVector()), rows,
                                  arrow::ArrayVector());
}

Table TableOfBatch(const std::shared_ptr<arrow::RecordBatch>& batch,
                   int64_t before) {
  return {batch->schema(),
          [=](const std::set<std::string>&, const RowVisitor& visit) {
            return visit({batch, NumberedRows(before)}).status();
          }};
}

}  // namespace croupier::ingest
