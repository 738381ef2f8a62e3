#include "formats/link/cuts.h"

#include <algorithm>

#include "base/bytes.h"
#include "base/limits.h"
#include "base/status.h"
#include "samples/schema.h"

namespace croupier::ingest {
namespace {

constexpr int64_t kMostUnitBytes = 128 * kMiB;
constexpr int64_t kMostUnitRows = int64_t{1} << 22;

}  // namespace

absl::Status CheckPartitionsOfFile(int64_t partitions) {
  if (partitions <= kMaxLinkedPartitionsOfFile) return absl::OkStatus();
  return OverLimit("it would have more than the limit of ",
                   kMaxLinkedPartitionsOfFile,
                   " partitions for a file: raise --partition-samples");
}

int64_t RowsOf(const FileLayout& layout) {
  return layout.locations.empty() ? 0
                                  : layout.locations.back().first_row() +
                                        layout.locations.back().rows();
}

absl::StatusOr<FileLayout> CutStrides(const v1::PartitionRule& rule,
                                      const v1::Field& field, int64_t rows,
                                      int64_t first, int64_t gap) {
  const int64_t stride = RowBytes(field) + gap;
  const int64_t each = std::clamp<int64_t>(
      rule.max_bytes() / std::max<int64_t>(stride, 1), 1, rule.max_samples());
  CROUPIER_RETURN_IF_ERROR(CheckPartitionsOfFile(CeilDiv(rows, each)));
  FileLayout layout = {.raw = field};
  for (int64_t row = 0; row < rows; row += each) {
    linked::Location& location = layout.locations.emplace_back();
    location.set_first_row(row);
    location.set_rows(std::min(each, rows - row));
    location.set_variable_bytes(location.rows() * stride);
    linked::Cells& cells = *location.add_cells();
    cells.set_first(first + row * stride);
    cells.set_gap(gap);
  }
  return layout;
}

absl::Status AddUnit(const v1::PartitionRule& rule, linked::Location unit,
                     FileLayout& layout) {
  const int64_t rows = unit.rows();
  if (rows <= 0) return absl::OkStatus();
  const bool in_parts = unit.arrow().in_parts();
  const bool counted = in_parts || rule.max_bytes() == kMaxPartitionBytes;
  const int64_t parts =
      std::max({CeilDiv(unit.variable_bytes(),
                        in_parts ? std::min(rule.max_bytes(), kMostUnitBytes)
                                 : kMostUnitBytes),
                CeilDiv(rows, kMostUnitRows),
                counted ? CeilDiv(rows, rule.max_samples()) : 1});
  const int64_t each = CeilDiv(rows, parts);
  CROUPIER_RETURN_IF_ERROR(CheckPartitionsOfFile(std::ssize(layout.locations) +
                                                 CeilDiv(rows, each)));
  const int64_t skipped = unit.skipped();
  unit.set_variable_bytes(unit.variable_bytes() / CeilDiv(rows, each));
  for (int64_t row = 0; row < rows; row += each) {
    unit.set_first_row(RowsOf(layout));
    unit.set_skipped(skipped + row);
    unit.set_rows(std::min(each, rows - row));
    layout.locations.push_back(unit);
  }
  return absl::OkStatus();
}

}  // namespace croupier::ingest
