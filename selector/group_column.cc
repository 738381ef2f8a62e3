#include "selector/group_column.h"

#include <algorithm>

#include "absl/strings/strip.h"
#include "base/bytes.h"
#include "base/fingerprint.h"
#include "base/status.h"
#include "base/text.h"
#include "samples/schema.h"

namespace croupier {
namespace {

int64_t CodeOf(std::string_view bytes) {
  return Load<int64_t>(Fingerprint::Of(bytes).bytes().data(), 0);
}

bool MakesGroups(const v1::Field& field) {
  if (field.kind() == v1::Field::TEXT || field.kind() == v1::Field::BYTES)
    return field.encoding() == v1::Field::PLAIN;
  return IsScalar(field) && field.dtype() >= v1::DTYPE_BOOL &&
         field.dtype() <= v1::DTYPE_UINT64;
}

template <typename T>
void Widen(const Chunk& chunk, std::span<const uint32_t> rows,
           std::vector<int64_t>& codes) {
  std::ranges::transform(rows, codes.begin(), [&](uint32_t row) {
    T value = 0;
    chunk.CopyRow(row, sizeof(T), reinterpret_cast<char*>(&value));
    return static_cast<int64_t>(value);
  });
}

}  // namespace

absl::StatusOr<GroupColumn> GroupColumn::Find(const PartitionedSource& source,
                                              std::string_view name,
                                              std::string_view verb) {
  const v1::Schema& schema = source.schema();
  GroupColumn column;
  column.name_ = name;
  const absl::StatusOr<int> index = FindField(schema, name);
  // As in a filter, a field hides the sample's own column of the same name.
  const std::string_view own =
      index.ok() ? "" : absl::StripPrefix(name, "sample.");
  if (own == "key") return column;
  if (own == "label" && HasLabels(schema)) {
    column.spec_.id = ColumnSpec::kLabels;
    if (schema.labels() != v1::Schema::NAMED_LABELS) return column;
    for (const std::string& label : source.label_names())
      column.named_.push_back(CodeOf(label));
    return column;
  }
  if (own == "timestamp" && schema.timestamps()) {
    column.spec_.id = ColumnSpec::kTimestamps;
    return column;
  }
  auto refuse = [&](std::string_view type) {
    return Invalid("cannot ", verb, " by ", Quote(name), ", which is ", type,
                   ": name a field of single integers, bools, text or bytes");
  };
  if (own == "weight" && schema.weights()) return refuse("float32");
  if (own == "label" || own == "timestamp")
    return Conflict(source.DisplayName(), " has no ", own, "s");
  CROUPIER_RETURN_IF_ERROR(Annotate(index.status(), source.DisplayName()));
  const v1::Field& field = schema.fields(*index);
  if (!MakesGroups(field)) return refuse(DescribeType(field));
  column.spec_ =
      ColumnSet(schema, false, false, false, {&*index, 1}).specs().back();
  column.dtype_ = field.dtype();
  return column;
}

std::vector<int64_t> GroupColumn::Codes(const Chunk& chunk,
                                        std::span<const uint32_t> rows) const {
  std::vector<int64_t> codes(rows.size());
  if (spec_.id == ColumnSpec::kKeys) {
    std::ranges::transform(rows, codes.begin(),
                           [&](uint32_t row) { return chunk.Key(row); });
    return codes;
  }
  if (spec_.variable) {
    std::ranges::transform(rows, codes.begin(), [&](uint32_t row) {
      return CodeOf({chunk.values + chunk.Offset(spec_, row),
                     chunk.values + chunk.Offset(spec_, row + 1)});
    });
    return codes;
  }
  switch (dtype_) {
    case v1::DTYPE_INT8:
      Widen<int8_t>(chunk, rows, codes);
      break;
    case v1::DTYPE_BOOL:
    case v1::DTYPE_UINT8:
      Widen<uint8_t>(chunk, rows, codes);
      break;
    case v1::DTYPE_INT16:
      Widen<int16_t>(chunk, rows, codes);
      break;
    case v1::DTYPE_UINT16:
      Widen<uint16_t>(chunk, rows, codes);
      break;
    case v1::DTYPE_INT32:
      Widen<int32_t>(chunk, rows, codes);
      break;
    case v1::DTYPE_UINT32:
      Widen<uint32_t>(chunk, rows, codes);
      break;
    default:
      Widen<int64_t>(chunk, rows, codes);
  }
  if (named_.empty()) return codes;
  for (int64_t& code : codes) {
    if (code >= 0 && code < std::ssize(named_)) code = named_[code];
  }
  return codes;
}

}  // namespace croupier
