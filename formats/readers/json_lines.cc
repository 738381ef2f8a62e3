#include "formats/readers/json_lines.h"

#include <arrow/io/memory.h>
#include <arrow/ipc/api.h>

#include <algorithm>
#include <deque>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "formats/arrow_status.h"
#include "formats/cells.h"
#include "formats/column_names.h"
#include "formats/files/lines.h"
#include "formats/files/ranges.h"
#include "formats/link/cuts.h"
#include "formats/readers/json_columns.h"
#include "formats/readers/json_rows.h"
#include "formats/readers/json_type.h"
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

  const ColumnSettings& flags_;
  Key root_;
  // The keys, in the order in which they first appear.
  std::deque<Key> keys_;
  absl::flat_hash_map<std::string, Key*> by_name_;
  int64_t rows_ = 0;
  std::shared_ptr<arrow::Schema> schema_;
};

// Cuts a file that has been scanned. Each line that is not blank is a row.
absl::StatusOr<FileLayout> Cut(const v1::PartitionRule& rule, const File& file,
                               const arrow::Schema& schema) {
  CROUPIER_ASSIGN_OR_RETURN(const auto types,
                            Unwrap(arrow::ipc::SerializeSchema(schema)));
  FileLayout layout = {.reads_rows = false, .arrow_schema = types->ToString()};
  CROUPIER_ASSIGN_OR_RETURN(InputFile input, InputFile::Open(file));
  int64_t end = 0;
  auto add = [&](std::string_view line, int64_t) -> absl::StatusOr<bool> {
    if (Trim(line).empty()) return true;
    if (Trim(line).starts_with('['))
      return Invalid(
          "it is one JSON array, which cannot be read in place: ingest it, or "
          "write JSON Lines");
    const linked::Location* last =
        layout.locations.empty() ? nullptr : &layout.locations.back();
    if (last == nullptr || last->rows() == rule.max_samples() ||
        end - last->lines().offset() > rule.max_bytes()) {
      CROUPIER_RETURN_IF_ERROR(
          CheckPartitionsOfFile(std::ssize(layout.locations) + 1));
      linked::Location next;
      next.set_first_row(RowsOf(layout));
      next.mutable_lines()->set_offset(
          last == nullptr ? 0 : last->lines().offset() + last->lines().size());
      layout.locations.push_back(next);
    }
    linked::Location& location = layout.locations.back();
    location.set_rows(location.rows() + 1);
    location.set_variable_bytes(location.variable_bytes() + std::ssize(line));
    location.mutable_lines()->set_size(std::min(end, file.size) -
                                       location.lines().offset());
    return true;
  };
  CROUPIER_RETURN_IF_ERROR(ForEachLineTo(input, end, add));
  return layout;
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
        [&settings, keys, index](const std::set<std::string>& wanted,
                                 const RowVisitor& visit) -> absl::Status {
          CROUPIER_ASSIGN_OR_RETURN(InputFile input,
                                    InputFile::Open(settings.files[index]));
          return ReadJsonColumns(input, keys->schema(), wanted, visit);
        },
        [keys](const Column& column) { return keys->HasNulls(column); },
        [&settings, keys, index] {
          return Cut(settings.link->rule, settings.files[index],
                     *keys->schema());
        }};
  };
}

absl::StatusOr<Table> OpenJsonRows(const File& file,
                                   const linked::Location& location,
                                   std::string_view arrow_schema) {
  arrow::io::BufferReader types(std::make_shared<arrow::Buffer>(arrow_schema));
  arrow::ipc::DictionaryMemo none;
  CROUPIER_ASSIGN_OR_RETURN(const auto schema,
                            Unwrap(arrow::ipc::ReadSchema(&types, &none)));
  return Table{
      schema,
      [&file, &location, schema](const std::set<std::string>& wanted,
                                 const RowVisitor& visit) -> absl::Status {
        CROUPIER_ASSIGN_OR_RETURN(const auto lines,
                                  ReadRange(file, location.lines(), Pool()));
        CROUPIER_ASSIGN_OR_RETURN(
            InputFile input,
            InputFile::Open(
                {.size = lines->size(),
                 .copy = std::make_shared<arrow::io::BufferReader>(lines)}));
        int64_t before = location.first_row();
        return ReadJsonColumns(input, schema, wanted, [&](const Rows& rows) {
          return visit(
              {rows.batch, NumberedRows(std::exchange(
                               before, before + rows.batch->num_rows()))});
        });
      }};
}

}  // namespace croupier::ingest
