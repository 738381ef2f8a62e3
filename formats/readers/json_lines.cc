#include "formats/readers/json_lines.h"

#include <algorithm>
#include <deque>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "formats/arrow_status.h"
#include "formats/column_names.h"
#include "formats/readers/json_rows.h"
#include "formats/readers/json_type.h"
#include "formats/table/row_builder.h"
#include "samples/schema.h"

namespace croupier::ingest {
namespace {

using simdjson::dom::object;

// A key of the lines' objects, or of an object inside them.
struct Key {
  // The full name, which starts with the names of the enclosing keys.
  std::string name;
  bool dropped = false;
  bool as_text = false;
  // The keys inside this key's object, under each spelling that has been seen.
  absl::flat_hash_map<std::string, Key*> inner;
  bool is_object = false;
  JsonType type;
  // The number of rows in which the key is not null, and the last row that has
  // the key.
  int64_t values = 0;
  int64_t last_row = -1;
  // The key's column. An object has -1, since its own keys are the columns.
  int column = -1;
};

class Keys {
 public:
  explicit Keys(const ColumnSettings& flags) : flags_(flags) {}

  absl::Status Scan(object row, const std::string& place) {
    ++rows_;
    return Scan(row, root_, place, 1);
  }

  // Must be called after every line has been scanned.
  absl::Status MakeSchema(const Settings& settings) {
    if (keys_.empty())
      return Invalid(Quote(settings.files[0].name),
                     " has no keys, so the columns are unknown");
    if (rows_ == 1 && std::ranges::all_of(root_.inner, [](const auto& key) {
          return key.second->is_object;
        }))
      settings.note(
          "the input is one object, and so one sample; in pandas, write it "
          "with orient=\"records\", lines=True");
    arrow::FieldVector fields;
    for (Key& key : keys_) {
      if (key.is_object && !key.inner.empty()) continue;
      key.column = static_cast<int>(fields.size());
      fields.push_back(arrow::field(key.name, key.type.type()));
      if (!key.type.falls_back()) continue;
      v1::ExportedColumn hint;
      *hint.mutable_field() = EncodedField("", v1::Field::JSON);
      fields.back() = WithHint(fields.back(), hint);
    }
    schema_ = arrow::schema(fields);
    return absl::OkStatus();
  }

  const std::shared_ptr<arrow::Schema>& schema() const { return schema_; }

  std::optional<bool> HasNulls(const Column& column) const {
    const auto found = by_name_.find(column.top);
    return found == by_name_.end()
               ? std::nullopt
               : std::optional(found->second->values < rows_);
  }

  absl::Status Append(object row, RowBuilder& rows) const {
    return Append(row, root_, rows);
  }

 private:
  absl::StatusOr<Key*> Find(Key& outer, std::string_view spelling) {
    if (const auto found = outer.inner.find(spelling);
        found != outer.inner.end())
      return found->second;
    std::string name = absl::StrCat(outer.name, &outer == &root_ ? "" : ".",
                                    ColumnName(spelling));
    if (std::ssize(keys_) >= kMaxFields) {
      return OverLimit("there are more keys than the limit of ", kMaxFields,
                       " fields, such as ", Quote(name),
                       "; --text-column keeps an object whole");
    }
    Key*& key = by_name_[name];
    if (key == nullptr) {
      key = &keys_.emplace_back();
      key->dropped = IsListed(flags_.drop_columns, name);
      key->as_text = IsListed(flags_.text_columns, name);
      if (key->as_text) key->type.KeepAsText();
      key->name = std::move(name);
    }
    return outer.inner[spelling] = key;
  }

  absl::Status Scan(object values, Key& outer, const std::string& place,
                    int depth) {
    if (depth > kMaxDepth)
      return OverLimit(place, " has objects more than ", kMaxDepth, " deep");
    for (const auto [spelling, value] : values) {
      CROUPIER_ASSIGN_OR_RETURN(Key * key, Find(outer, spelling));
      if (key->dropped) continue;
      if (std::exchange(key->last_row, rows_) == rows_)
        return Invalid(place, " has the key ", Quote(key->name),
                       " twice, in some letter case");
      if (value.is_null()) continue;
      absl::Status status;
      if (value.is_object() && !key->as_text && key->type.unseen()) {
        key->is_object = true;
        CROUPIER_RETURN_IF_ERROR(
            Scan(value.get_object().value_unsafe(), *key, place, depth + 1));
      } else {
        status = key->is_object ? Invalid("earlier lines have objects")
                                : key->type.Add(value);
        ++key->values;
      }
      if (status.ok()) continue;
      return Invalid(
          place, ", column ", Quote(key->name), " has ",
          Quote(simdjson::minify(value).substr(0, 60)), ", but ",
          status.message(),
          ": correct it, or keep the column as text with --text-column");
    }
    return absl::OkStatus();
  }

  absl::Status Append(object values, const Key& outer, RowBuilder& rows) const {
    for (const auto [spelling, value] : values) {
      const auto found = outer.inner.find(spelling);
      if (found == outer.inner.end())
        return Invalid("it has changed while it was read");
      const Key& key = *found->second;
      if (key.dropped) continue;
      if (key.is_object && value.is_object()) {
        CROUPIER_RETURN_IF_ERROR(
            Append(value.get_object().value_unsafe(), key, rows));
      } else if (!key.is_object) {
        CROUPIER_RETURN_IF_ERROR(
            FromArrow(key.type.Append(value, rows.column(key.column))));
      }
    }
    return absl::OkStatus();
  }

  const ColumnSettings& flags_;
  Key root_;
  // The keys, in the order in which they first appear.
  std::deque<Key> keys_;
  absl::flat_hash_map<std::string, Key*> by_name_;
  int64_t rows_ = 0;
  std::shared_ptr<arrow::Schema> schema_;
};

absl::Status Read(const File& file, const Keys& keys, const RowVisitor& visit) {
  CROUPIER_ASSIGN_OR_RETURN(InputFile input, InputFile::Open(file));
  CROUPIER_ASSIGN_OR_RETURN(RowBuilder rows,
                            RowBuilder::Make(keys.schema(), visit));
  CROUPIER_RETURN_IF_ERROR(
      ForEachObject(input,
                    [&](object row, const std::string& place,
                        int64_t bytes) -> absl::StatusOr<bool> {
                      CROUPIER_RETURN_IF_ERROR(keys.Append(row, rows));
                      return rows.EndRow(place, bytes, input.position());
                    }));
  return rows.Flush().status();
}

}  // namespace

absl::StatusOr<TableOpener> OpenJsonLines(const Settings& settings) {
  auto keys = std::make_shared<Keys>(settings.columns);
  CROUPIER_RETURN_IF_ERROR(
      ForEachFile(settings, "scanning", [&](size_t, InputFile& file) {
        return ForEachObject(file,
                             [&](object row, const std::string& place,
                                 int64_t) -> absl::StatusOr<bool> {
                               CROUPIER_RETURN_IF_ERROR(keys->Scan(row, place));
                               return true;
                             });
      }));
  CROUPIER_RETURN_IF_ERROR(keys->MakeSchema(settings));
  return [&settings, keys](size_t index) {
    return Table{
        keys->schema(),
        [&settings, keys, index](const std::set<std::string>&,
                                 const RowVisitor& visit) {
          return Read(settings.files[index], *keys, visit);
        },
        [keys](const Column& column) { return keys->HasNulls(column); }};
  };
}

}  // namespace croupier::ingest
