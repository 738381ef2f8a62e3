#include "formats/table/survey.h"

#include <arrow/record_batch.h>

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/strip.h"
#include "base/status.h"
#include "base/text.h"
#include "formats/column_names.h"
#include "formats/table/lists.h"
#include "formats/table/numbers.h"
#include "formats/table/types.h"

namespace croupier::ingest {
namespace {

// `all` has every column, with the structs taken apart and nothing dropped.
absl::Status CheckFlags(const Settings& settings,
                        const std::vector<Column>& all) {
  const ColumnSettings& flags = settings.columns;
  std::vector<std::string> names(all.size());
  std::ranges::transform(all, names.begin(), &Column::name);
  for (const auto& [flag, list] :
       {std::pair{"--drop-column", &flags.drop_columns},
        {"--text-column", &flags.text_columns},
        {"--tensor-column", &flags.tensor_columns}}) {
    for (const std::string& given : *list) {
      const std::string start = ColumnName(given) + ".";
      // A struct's name stands for its parts. A dot in a column's own name does
      // not make the column part of a struct.
      if (std::ranges::none_of(all, [&](const Column& column) {
            const std::string name = ColumnName(column.name) + ".";
            return name == start ||
                   (name.starts_with(start) && list != &flags.tensor_columns &&
                    start.starts_with(ColumnName(column.top) + "."));
          }))
        return NoSuchColumn(settings, flag, given, names);
    }
  }
  return absl::OkStatus();
}

Column Absent(const std::string& name) {
  return {.name = name, .type = arrow::null(), .absent = true};
}

// What one table's values have yet to show about a column.
struct Doubt {
  const Column& column;
  Surveyed& known;
  bool nulls;
  bool lists;
  bool fractions;

  bool open() const {
    // A tensor takes the first shape that it meets.
    return (nulls && !known.field.nullable()) || fractions ||
           (lists && !known.ragged &&
            (!column.as_tensor ||
             std::ranges::count(known.field.shape(), kUnseen) > 0));
  }

  absl::Status See(const ArrayPtr& values) const {
    if (values->ComputeLogicalNullCount() > 0) known.field.set_nullable(true);
    if (fractions) {
      CROUPIER_ASSIGN_OR_RETURN(const ArrayPtr times, Bare(values));
      const int64_t tick = TickNanos(*times->type());
      if (!Ticks(times, "s").ok() &&
          (known.tick_nanos == 0 || tick < known.tick_nanos))
        known.tick_nanos = tick;
    }
    if (!lists) return absl::OkStatus();
    CROUPIER_ASSIGN_OR_RETURN(const Shapes shapes, ShapesOf(values));
    known.ragged |= shapes.null_inside && !column.as_tensor;
    const int depths = std::min<int>(known.field.shape_size(),
                                     static_cast<int>(shapes.extents.size()));
    for (int depth = 0; depth < depths; ++depth) {
      int64_t& extent = known.field.mutable_shape()->at(depth);
      for (const int64_t seen : shapes.extents[depth]) {
        if (!column.as_tensor) {
          known.ragged |= seen == kVaries;
          extent = JoinExtents(extent, seen);
        } else if (extent == kUnseen && seen > 0) {
          extent = seen;
        }
      }
    }
    return absl::OkStatus();
  }
};

absl::Status Scan(const Table& table, const std::vector<Doubt>& doubts) {
  std::set<std::string> wanted;
  for (const Doubt& doubt : doubts) wanted.insert(doubt.column.top);
  return table.read(wanted, [&](const Rows& rows) -> absl::StatusOr<bool> {
    for (const Doubt& doubt : doubts) {
      CROUPIER_ASSIGN_OR_RETURN(const ArrayPtr values,
                                ValuesOf(*rows.batch, doubt.column));
      CROUPIER_RETURN_IF_ERROR(doubt.See(values));
    }
    return std::ranges::any_of(doubts, &Doubt::open);
  });
}

class Surveyor {
 public:
  explicit Surveyor(const Settings& settings) : settings_(settings) {}

  absl::Status Add(const Table& table) {
    CROUPIER_RETURN_IF_ERROR(ListColumns(*table.schema));
    CROUPIER_ASSIGN_OR_RETURN(const std::vector<Column> columns,
                              AlignedColumns(table, settings_, survey_));
    if (!settings_.in_memory && !survey_.empty() &&
        std::ranges::all_of(std::span(columns).first(survey_.size()),
                            &Column::absent))
      return Conflict(
          "schema mismatch: it lacks every column of the files before it, such "
          "as ",
          Quote(survey_[0].column.name));
    while (survey_.size() < columns.size()) {
      const Column& column = columns[survey_.size()];
      survey_.emplace_back(column).field.set_name(column.name);
    }
    ++tables_;
    std::vector<Doubt> doubts;
    for (size_t i = 0; i < columns.size(); ++i) {
      if (columns[i].absent) continue;
      CROUPIER_ASSIGN_OR_RETURN(const Doubt doubt,
                                Annotate(Add(table, columns[i], survey_[i]),
                                         "column " + Quote(columns[i].name)));
      // An append takes the dataset's types, so its values need no scan, unless
      // it is a link, which does not convert them.
      if (doubt.open() && (!settings_.existing || settings_.link != nullptr) &&
          !settings_.columns.keys_only)
        doubts.push_back(doubt);
    }
    return doubts.empty() ? absl::OkStatus() : Scan(table, doubts);
  }

  absl::StatusOr<std::vector<Surveyed>> Finish() && {
    CROUPIER_RETURN_IF_ERROR(CheckFlags(settings_, all_));
    for (Surveyed& one : survey_) {
      if (one.tables == tables_) continue;
      one.field.set_nullable(true);
      if (!settings_.in_memory)
        settings_.note(absl::StrCat("column ", Quote(one.column.name),
                                    " is in ", one.tables, " of the ", tables_,
                                    " files, and is null in the others"));
    }
    NameIndex index;
    for (const Surveyed& one : survey_) index.Add(one.column.name);
    if (settings_.existing) {
      for (const v1::Field& field : settings_.existing->fields())
        AddIfMissing(field, index);
    }
    for (const v1::Field& field : settings_.declared)
      AddIfMissing(field, index);
    return std::move(survey_);
  }

 private:
  // Adds a column of nulls for a field that no table has, if the field is
  // nullable or holds the paths of another field's files.
  void AddIfMissing(const v1::Field& field, NameIndex& index) {
    std::string_view files = field.name();
    const bool paths = field.kind() == v1::Field::TEXT &&
                       absl::ConsumeSuffix(&files, ".path") &&
                       index.Find(files);
    if (!(field.nullable() || paths) || index.Find(field.name()) ||
        settings_.columns.keys_only)
      return;
    index.Add(field.name());
    survey_.emplace_back(Absent(field.name())).field.set_name(field.name());
    if (!settings_.in_memory)
      settings_.note(absl::StrCat(
          "the input lacks the field ", Quote(field.name()), ", which is ",
          field.nullable() ? "null" : "empty", " in its samples"));
  }

  absl::Status ListColumns(const arrow::Schema& schema) {
    CROUPIER_ASSIGN_OR_RETURN(const std::vector<Column> own,
                              ColumnsOf(schema, {}));
    for (const Column& column : own) {
      if (names_.insert(column.name).second) all_.push_back(column);
    }
    const std::string index = tables_ == 0 ? UnstoredIndex(schema) : "";
    if (!index.empty())
      settings_.note(absl::StrCat("pandas has stored the index ", Quote(index),
                                  " as a range, which is no column: write the "
                                  "file with index=True to keep it"));
    return absl::OkStatus();
  }

  absl::StatusOr<Doubt> Add(const Table& table, const Column& column,
                            Surveyed& known) const {
    ++known.tables;
    if (known.column.type->id() == arrow::Type::NA) known.column = column;
    CROUPIER_ASSIGN_OR_RETURN(const Guess guess, GuessField(column));
    const v1::DType before = known.field.dtype();
    CROUPIER_RETURN_IF_ERROR(Widen(settings_, guess.field, known.field));
    if (before != v1::DTYPE_UNSPECIFIED &&
        guess.field.dtype() != v1::DTYPE_UNSPECIFIED &&
        before != guess.field.dtype() && !settings_.in_memory)
      known.note =
          "has several types of numbers, and is widened to hold them all";
    if (!guess.note.empty()) known.note = guess.note;
    const std::optional<bool> nulls = table.has_nulls(column);
    if (nulls == true) known.field.set_nullable(true);
    const auto& shape = guess.field.shape();
    const int64_t tick = column.as_text ? 0 : TickNanos(*Bare(column.type));
    return Doubt{.column = column,
                 .known = known,
                 .nulls = !nulls && !settings_.columns.nullable,
                 .lists = std::ranges::count(shape, kUnseen) > 0 ||
                          (!nulls && !shape.empty()),
                 .fractions = tick > 0 && tick < 1'000'000'000 &&
                              settings_.columns.timestamp_unit == "s"};
  }

  const Settings& settings_;
  int64_t tables_ = 0;
  std::vector<Surveyed> survey_;
  // Every column that a flag might name.
  std::vector<Column> all_;
  absl::flat_hash_set<std::string> names_;
};

}  // namespace

void NameIndex::Add(const std::string& name) {
  exact_.emplace(name, size_);
  const auto [entry, added] = loose_.emplace(ColumnName(name), size_++);
  if (!added) entry->second.reset();
}

std::optional<size_t> NameIndex::Find(std::string_view name) const {
  if (const auto found = exact_.find(name); found != exact_.end())
    return found->second;
  const auto found = loose_.find(ColumnName(name));
  return found == loose_.end() ? std::nullopt : found->second;
}

absl::StatusOr<std::vector<Column>> AlignedColumns(
    const Table& table, const Settings& settings,
    const std::vector<Surveyed>& survey) {
  CROUPIER_ASSIGN_OR_RETURN(std::vector<Column> own,
                            ColumnsOf(*table.schema, settings.columns));
  NameIndex index;
  std::vector<Column> aligned;
  for (const Surveyed& one : survey) {
    index.Add(one.column.name);
    aligned.push_back(Absent(one.column.name));
  }
  // An exact name goes before the same name in another letter case.
  std::ranges::stable_partition(
      own, [&](const Column& column) { return index.HasExactly(column.name); });
  for (Column& column : own) {
    const std::optional<size_t> place = index.Find(column.name);
    if (place && aligned[*place].absent) {
      aligned[*place] = std::move(column);
    } else {
      aligned.push_back(std::move(column));
    }
  }
  return aligned;
}

absl::StatusOr<std::vector<Surveyed>> Survey(const Settings& settings,
                                             const Tables& tables) {
  Surveyor surveyor(settings);
  CROUPIER_RETURN_IF_ERROR(tables(
      Pass::kSurvey, [&](const Table& table) { return surveyor.Add(table); }));
  return std::move(surveyor).Finish();
}

}  // namespace croupier::ingest
