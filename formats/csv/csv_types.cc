#include "formats/csv/csv_types.h"

#include <arrow/type.h>
#include <arrow/util/key_value_metadata.h>

#include <set>

#include "absl/container/flat_hash_map.h"
#include "base/status.h"
#include "base/text.h"
#include "formats/column_names.h"
#include "formats/table/types.h"

namespace croupier::ingest {
namespace {

using TypePtr = std::shared_ptr<arrow::DataType>;

// A cell has no type of its own, so what the column is for has a say: "007" is
// a code in a new field, and a number as a key or in a field of numbers.
class Typist {
 public:
  Typist(const Settings& settings, const std::vector<CsvColumn>& columns)
      : settings_(settings), flags_(settings.columns) {
    std::set<char> marks;
    for (const CsvColumn& column : columns) {
      if (auto mark = column.profile.ProvenMark()) marks.insert(*mark);
    }
    if (marks.size() == 1) common_mark_ = *marks.begin();
    if (!settings.existing) return;
    for (const v1::Field& field : settings.existing->fields())
      existing_[ColumnName(field.name())] = &field;
  }

  absl::StatusOr<TypePtr> TypeOf(const std::string& name,
                                 CsvColumn& column) const {
    auto is = [&name](const std::string& flag) {
      return ColumnName(flag) == name;
    };
    const bool key = is(flags_.key_column);
    const bool label = is(flags_.label_column);
    const bool weight = is(flags_.weight_column);
    const auto found = existing_.find(name);
    const v1::Field* kept = found != existing_.end() ? found->second : nullptr;
    const bool unread = is(flags_.timestamp_column) || flags_.keys_only ||
                        IsListed(flags_.drop_columns, name) ||
                        (kept != nullptr && !HasElements(*kept));
    if (kept != nullptr && kept->nullable() &&
        kept->kind() == v1::Field::TEXT && column.profile.has_empty())
      settings_.note(absl::StrCat(
          "column ", Quote(name),
          " has empty cells, which become empty texts and not nulls; Parquet "
          "and JSON Lines can hold nulls"));
    if (IsListed(flags_.text_columns, name) || (label && LabelsAreNames()) ||
        (unread && !key && !label && !weight))
      return arrow::large_utf8();
    CROUPIER_ASSIGN_OR_RETURN(column.decimal_mark,
                              column.profile.Mark(common_mark_));
    column.has_role = key || label;
    if (key) return arrow::int64();
    if (weight && !label) return arrow::float64();
    CROUPIER_ASSIGN_OR_RETURN(const CellType cells,
                              column.profile.Type(column.decimal_mark));
    if (cells == CellType::kText) return arrow::large_utf8();
    if (cells == CellType::kBool) return arrow::boolean();
    return label ? arrow::int64() : NumberType(column, cells, kept);
  }

 private:
  bool LabelsAreNames() const {
    return settings_.existing && settings_.label_names.empty() &&
           settings_.existing->labels() == v1::Schema::NAMED_LABELS;
  }

  TypePtr NumberType(const CsvColumn& column, CellType cells,
                     const v1::Field* kept) const {
    const bool whole = column.profile.whole(column.decimal_mark);
    if (kept != nullptr && cells == CellType::kMissing) return arrow::null();
    if (kept != nullptr && kept->dtype() == v1::DTYPE_UINT64)
      return arrow::uint64();
    // A float64 would round the large values of an int64.
    if (kept != nullptr && !IsFloat(kept->dtype()) &&
        (whole || kept->dtype() == v1::DTYPE_INT64))
      return arrow::int64();
    if (kept == nullptr && cells == CellType::kInteger) return arrow::int64();
    if (kept == nullptr && cells == CellType::kCode &&
        (flags_.vector.empty() || column.name.empty()))
      return arrow::large_utf8();
    if (const std::string& changed =
            column.profile.changed(column.decimal_mark);
        !changed.empty())
      settings_.note(
          changed +
          ", which is not what a float64 gives back; --text-column keeps it");
    return arrow::float64();
  }

  const Settings& settings_;
  const ColumnSettings& flags_;
  std::optional<char> common_mark_;
  absl::flat_hash_map<std::string, const v1::Field*> existing_;
};

}  // namespace

absl::Status TypeColumns(const Settings& settings,
                         std::vector<CsvColumn>& columns) {
  const Typist typist(settings, columns);
  for (size_t i = 0; i < columns.size(); ++i) {
    CsvColumn& column = columns[i];
    const bool unnamed = column.name.empty();
    // A delimiter at the end of each row makes an unnamed, empty column.
    if (unnamed && column.profile.all_empty()) continue;
    const std::string name =
        unnamed ? absl::StrCat("column_", i + 1) : column.name;
    CROUPIER_ASSIGN_OR_RETURN(const TypePtr type, typist.TypeOf(name, column));
    // An unnamed column is most often pandas' index, and an empty cell of text
    // is an empty text.
    column.field =
        arrow::field(name, type,
                     arrow::key_value_metadata(
                         {kIndexKey, kNeverNullKey},
                         {unnamed ? "yes" : "", IsText(*type) ? "yes" : ""}));
  }
  return absl::OkStatus();
}

}  // namespace croupier::ingest
