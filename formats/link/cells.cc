#include "formats/link/cells.h"

#include <memory>
#include <vector>

#include "base/status.h"
#include "base/text.h"
#include "formats/files/ranges.h"
#include "samples/schema.h"

namespace croupier::ingest {
namespace {

int64_t SizeOf(const linked::Cells& cells, const v1::Field& field, int row) {
  return IsVariable(field) ? std::max<int64_t>(cells.sizes(row), 0)
                           : RowBytes(field);
}

// Lays out the chunk, and adds to `reads` what is to fill it.
absl::StatusOr<Chunk> Prepare(const linked::Cells& cells,
                              const v1::Field& field, int64_t rows,
                              Partition& partition,
                              std::vector<RangeRead>& reads) {
  const bool variable = IsVariable(field);
  int64_t size = variable ? 0 : rows * RowBytes(field);
  for (const int64_t one : cells.sizes()) size += std::max<int64_t>(one, 0);
  const int64_t bytes =
      size + (variable ? 4 * rows : 0) + (field.nullable() ? rows : 0);
  const std::shared_ptr<char[]> memory =
      std::make_unique_for_overwrite<char[]>(bytes);
  partition.memory.push_back(memory);
  partition.bytes += bytes;
  char* const values = memory.get();
  char* const nulls = values + size + (variable ? 4 * rows : 0);
  if (field.nullable()) std::memset(nulls, 0, rows);
  const Chunk chunk = {.values = values, .ends = values + size, .nulls = nulls};
  if (!variable && cells.gap() == 0) {
    reads.push_back({cells.first(), size, values});
    return chunk;
  }
  uint32_t end = 0;
  for (int row = 0; row < rows; ++row) {
    const int64_t one = SizeOf(cells, field, row);
    if (cells.files().empty()) {
      reads.push_back({cells.offsets().empty()
                           ? cells.first() + end + row * cells.gap()
                           : cells.offsets(row),
                       one, values + end});
    } else {
      const std::string& name = cells.files(row).name();
      CROUPIER_ASSIGN_OR_RETURN(const File own, KnownFile(name, one));
      CROUPIER_RETURN_IF_ERROR(
          Annotate(ReadRanges(own, {{0, one, values + end}}), QuotePath(name)));
    }
    end += one;
    if (!variable) continue;
    std::memcpy(values + size + int64_t{4} * row, &end, 4);
    if (field.nullable() && cells.sizes(row) < 0) nulls[row] = 1;
  }
  return chunk;
}

}  // namespace

absl::StatusOr<Partition> ReadCells(const File& file, const v1::Schema& schema,
                                    std::span<const linked::Cells* const> cells,
                                    int64_t rows) {
  Partition partition;
  std::vector<RangeRead> reads;
  for (const linked::Cells* one : cells) {
    CROUPIER_ASSIGN_OR_RETURN(
        const Chunk chunk,
        Prepare(*one, schema.fields(one->field()), rows, partition, reads));
    partition.chunks.push_back(chunk);
  }
  CROUPIER_RETURN_IF_ERROR(ReadRanges(file, std::move(reads)));
  for (size_t i = 0; i < cells.size(); ++i) {
    const v1::Field& field = schema.fields(cells[i]->field());
    const char* value = partition.chunks[i].values;
    for (int row = 0; row < rows && field.kind() == v1::Field::TEXT; ++row) {
      const std::string_view text(value, SizeOf(*cells[i], field, row));
      if (!IsUtf8(text))
        return Invalid("a value of the field ", Quote(field.name()),
                       " is not UTF-8: ", Quote(text.substr(0, 60)));
      value += text.size();
    }
  }
  return partition;
}

linked::Cells CellOf(const linked::Cells& cells, const v1::Field& field,
                     int row) {
  linked::Cells one;
  one.set_field(cells.field());
  if (IsVariable(field)) one.add_sizes(cells.sizes(row));
  if (!cells.files().empty()) {
    *one.add_files() = cells.files(row);
  } else if (!cells.offsets().empty()) {
    one.set_first(cells.offsets(row));
  } else {
    one.set_first(cells.first());
    for (int before = 0; before < row; ++before)
      one.set_first(one.first() + SizeOf(cells, field, before) + cells.gap());
  }
  return one;
}

}  // namespace croupier::ingest
