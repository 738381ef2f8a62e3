#include "formats/table/row_builder.h"

#include <arrow/array/builder_binary.h>

#include <utility>

#include "formats/arrow_status.h"

namespace croupier::ingest {

absl::StatusOr<RowBuilder> RowBuilder::Make(
    const std::shared_ptr<arrow::Schema>& schema, const RowVisitor& visit) {
  RowBuilder builder;
  builder.visit_ = &visit;
  CROUPIER_ASSIGN_OR_RETURN(builder.columns_,
                            Unwrap(arrow::RecordBatchBuilder::Make(
                                schema, Pool(), /*initial_capacity=*/1)));
  return builder;
}

absl::Status RowBuilder::AddString(int index, std::string_view value) {
  return FromArrow(
      static_cast<arrow::LargeBinaryBuilder&>(column(index)).Append(value));
}

absl::StatusOr<bool> RowBuilder::EndRow(std::string place, int64_t bytes,
                                        int64_t done) {
  places_.push_back(std::move(place));
  for (int i = 0; i < columns_->num_fields(); ++i) {
    if (column(i).length() < std::ssize(places_))
      CROUPIER_RETURN_IF_ERROR(FromArrow(column(i).AppendNull()));
  }
  bytes_ += bytes + 8 * columns_->num_fields();
  done_ = done;
  if (bytes_ < kMiB && std::ssize(places_) < kBatchRows) return true;
  return Flush();
}

absl::StatusOr<bool> RowBuilder::Flush() {
  if (places_.empty()) return true;
  CROUPIER_ASSIGN_OR_RETURN(const auto batch, Unwrap(columns_->Flush()));
  const std::vector<std::string> places = std::exchange(places_, {});
  bytes_ = 0;
  return (*visit_)({batch, [&](int64_t row) { return places[row]; }, done_});
}

}  // namespace croupier::ingest
