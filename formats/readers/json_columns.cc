#include "formats/readers/json_columns.h"

#include <deque>

#include "absl/container/flat_hash_map.h"
#include "formats/arrow_status.h"
#include "formats/column_names.h"
#include "formats/readers/json_rows.h"
#include "formats/readers/json_type.h"
#include "formats/table/row_builder.h"

namespace croupier::ingest {
namespace {

class Columns {
 public:
  Columns(const arrow::Schema& schema, const std::set<std::string>& wanted)
      : schema_(schema), wanted_(wanted) {}

  absl::Status Append(simdjson::dom::object row, RowBuilder& rows) {
    return Append(row, root_, rows);
  }

 private:
  struct Key {
    std::string name;
    // An object with keys has no column, since those keys are the columns.
    int column = -1;
    bool wanted = false;
    JsonType type;
    // The keys inside this key's object, under each spelling that has been
    // seen.
    absl::flat_hash_map<std::string, Key*> inner;
  };

  Key& Find(Key& outer, std::string_view spelling) {
    Key*& key = outer.inner[spelling];
    if (key != nullptr) return *key;
    key = &keys_.emplace_back();
    key->name = absl::StrCat(outer.name, &outer == &root_ ? "" : ".",
                             ColumnName(spelling));
    key->column = schema_.GetFieldIndex(key->name);
    if (key->column < 0) return *key;
    const auto& type = schema_.field(key->column)->type();
    key->type = JsonType::Of(type);
    key->wanted = wanted_.contains(key->name) && type->id() != arrow::Type::NA;
    return *key;
  }

  absl::Status Append(simdjson::dom::object values, Key& outer,
                      RowBuilder& rows) {
    for (const auto [spelling, value] : values) {
      Key& key = Find(outer, spelling);
      if (key.wanted) {
        CROUPIER_RETURN_IF_ERROR(
            FromArrow(key.type.Append(value, rows.column(key.column))));
      } else if (key.column < 0 && value.is_object()) {
        CROUPIER_RETURN_IF_ERROR(
            Append(value.get_object().value_unsafe(), key, rows));
      } else if (key.column < 0 && !value.is_null()) {
        return Invalid("it has changed while it was read");
      }
    }
    return absl::OkStatus();
  }

  const arrow::Schema& schema_;
  const std::set<std::string>& wanted_;
  Key root_;
  std::deque<Key> keys_;
};

}  // namespace

absl::Status ReadJsonColumns(InputFile& file,
                             const std::shared_ptr<arrow::Schema>& schema,
                             const std::set<std::string>& wanted,
                             const RowVisitor& visit) {
  CROUPIER_ASSIGN_OR_RETURN(RowBuilder rows, RowBuilder::Make(schema, visit));
  Columns columns(*schema, wanted);
  CROUPIER_RETURN_IF_ERROR(
      ForEachObject(file,
                    [&](simdjson::dom::object row, const std::string& place,
                        int64_t bytes) -> absl::StatusOr<bool> {
                      CROUPIER_RETURN_IF_ERROR(columns.Append(row, rows));
                      return rows.EndRow(place, bytes, file.position());
                    }));
  return rows.Flush().status();
}

}  // namespace croupier::ingest
