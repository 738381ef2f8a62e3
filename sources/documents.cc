#include "sources/documents.h"

#include "base/status.h"
#include "base/text.h"
#include "samples/schema.h"

namespace croupier {

int64_t TokenBytes(const v1::Field& field) {
  return RowBytes(field) / (IsVariable(field) ? 1 : field.shape(0));
}

absl::StatusOr<ColumnSet> NamedColumns(const Source& source,
                                       std::span<const std::string> fields) {
  std::vector<int> indices;
  for (const std::string& name : fields) {
    CROUPIER_ASSIGN_OR_RETURN(
        indices.emplace_back(),
        Annotate(FindField(source.schema(), name), source.DisplayName()));
  }
  return ColumnSet(source.schema(), false, false, false, indices);
}

absl::Status AppendLengths(const Partition& partition, const ColumnSet& columns,
                           int64_t rows, std::vector<uint32_t>& lengths) {
  const auto& fields = columns.schema().fields();
  const size_t first = lengths.size();
  lengths.resize(first + rows);
  for (int i = 0; i < fields.size(); ++i) {
    const ColumnSpec& spec = columns.specs()[i + 1];
    const Chunk& chunk = partition.chunks[i + 1];
    const auto width = static_cast<uint32_t>(TokenBytes(fields[i]));
    for (int64_t row = 0; row < rows; ++row) {
      const auto bytes = static_cast<uint32_t>(chunk.Offset(spec, row + 1) -
                                               chunk.Offset(spec, row));
      const uint32_t length =
          spec.nullable && chunk.nulls[row] != 0 ? 0 : bytes / width;
      if (i > 0 && length != lengths[first + row]) {
        return Conflict(
            "key ", partition.chunks[0].Key(row), " has ", lengths[first + row],
            " tokens in ", Quote(fields[0].name()), " and ", length, " in ",
            Quote(fields[i].name()), ", so the fields cannot be cut alike");
      }
      lengths[first + row] = length;
    }
  }
  return absl::OkStatus();
}

}  // namespace croupier
