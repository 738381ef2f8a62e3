#include "formats/csv/csv_plan.h"

#include <algorithm>
#include <set>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "base/status.h"
#include "base/text.h"
#include "formats/column_names.h"
#include "samples/schema.h"

namespace croupier::ingest {
namespace {

using Source = CsvPlan::Source;

class Planner {
 public:
  Planner(const Settings& settings, const std::vector<CsvColumn>& columns)
      : settings_(settings), flags_(settings.columns), columns_(columns) {
    std::set<char> marks;
    for (const CsvColumn& column : columns) {
      if (auto mark = column.profile.ProvenMark()) marks.insert(*mark);
    }
    if (marks.size() == 1) common_mark_ = *marks.begin();
    for (int i = 0; settings.existing && i < settings.existing->fields_size();
         ++i) {
      const v1::Field& field = settings.existing->fields(i);
      existing_[ColumnName(field.name())] = {i, &field};
    }
  }

  absl::StatusOr<CsvPlan> Plan() && {
    for (const std::string& name : flags_.text_columns) {
      CROUPIER_ASSIGN_OR_RETURN(const size_t column,
                                Find("--text-column", name));
      as_text_.insert(column);
    }
    for (const std::string& name : flags_.drop_columns) {
      CROUPIER_ASSIGN_OR_RETURN(const size_t column,
                                Find("--drop-column", name));
      used_.insert(column);
    }
    if (!settings_.existing && columns_[0].profile.unseen()) {
      return Invalid(
          Quote(settings_.files[0].name),
          " has no rows below its header, so the columns' types are unknown");
    }
    CROUPIER_RETURN_IF_ERROR(PlanRoles());
    if (flags_.keys_only && !flags_.pack.empty()) {
      return Invalid("--keys-only leaves nothing for --pack");
    }
    for (size_t i = 0; i < columns_.size() && !flags_.keys_only; ++i) {
      if (!used_.contains(i)) CROUPIER_RETURN_IF_ERROR(PlanField(i));
    }
    if (!flags_.pack.empty()) {
      if (packed_.empty()) return Invalid("--pack finds no numeric columns");
      fields_.emplace(
          fields_.begin(),
          TensorField(flags_.pack, v1::DTYPE_FLOAT32, {std::ssize(packed_)}),
          packed_);
    }
    // The columns of an append may come in any order.
    std::ranges::stable_sort(fields_, {}, [this](const auto& entry) {
      return Existing(entry.first.name()).first;
    });
    for (auto& [field, sources] : fields_) {
      *plan_.schema.add_fields() = std::move(field);
      plan_.fields.push_back(std::move(sources));
    }
    return std::move(plan_);
  }

 private:
  // Returns the index and the field of that name in the existing dataset, or a
  // null field if there is none.
  std::pair<int, const v1::Field*> Existing(std::string_view name) const {
    auto found = existing_.find(ColumnName(name));
    if (found == existing_.end()) return {INT32_MAX, nullptr};
    return found->second;
  }

  absl::StatusOr<size_t> Find(std::string_view flag,
                              std::string_view name) const {
    auto found =
        std::ranges::find(columns_, ColumnName(name), &CsvColumn::name);
    if (found != columns_.end()) return found - columns_.begin();
    std::vector<std::string> names;
    names.reserve(columns_.size());
    for (const CsvColumn& column : columns_) names.push_back(column.name);
    return NoSuchColumn(settings_, flag, name, names);
  }

  absl::Status Assign(std::string_view flag, const std::string& name,
                      bool numeric, std::optional<Source>& role) {
    if (name.empty()) return absl::OkStatus();
    CROUPIER_ASSIGN_OR_RETURN(const size_t column, Find(flag, name));
    used_.insert(column);
    role = {column};
    if (numeric && !as_text_.contains(column)) {
      CROUPIER_ASSIGN_OR_RETURN(role->decimal_mark,
                                columns_[column].profile.Mark(common_mark_));
    }
    return absl::OkStatus();
  }

  absl::Status PlanRoles() {
    for (const absl::Status& status :
         {Assign("--key-column", flags_.key_column, true, plan_.key),
          Assign("--label-column", flags_.label_column, true, plan_.label),
          Assign("--timestamp-column", flags_.timestamp_column, false,
                 plan_.timestamp),
          Assign("--weight-column", flags_.weight_column, true,
                 plan_.weight)}) {
      CROUPIER_RETURN_IF_ERROR(status);
    }
    plan_.schema.set_timestamps(plan_.timestamp.has_value());
    plan_.schema.set_weights(plan_.weight.has_value());
    if (!plan_.label) return absl::OkStatus();
    const Source label = *plan_.label;
    bool named = as_text_.contains(label.column) ||
                 (settings_.existing &&
                  settings_.existing->labels() == v1::Schema::NAMED_LABELS);
    if (!named) {
      CROUPIER_ASSIGN_OR_RETURN(
          const CellType type,
          columns_[label.column].profile.Type(label.decimal_mark));
      named = type == CellType::kText;
    }
    plan_.any_word_is_a_label = as_text_.contains(label.column);
    plan_.schema.set_labels(named ? v1::Schema::NAMED_LABELS
                                  : v1::Schema::INTEGER_LABELS);
    return absl::OkStatus();
  }

  absl::Status PlanField(size_t index) {
    const auto& [name, profile] = columns_[index];
    // A delimiter at the end of each row makes an unnamed, empty column.
    if (name.empty() && profile.all_empty()) return absl::OkStatus();
    const std::string field_name =
        name.empty() ? absl::StrCat("column_", index + 1) : name;
    const v1::Field* existing = Existing(field_name).second;
    Source source = {index};
    CellType type = CellType::kText;
    if (!as_text_.contains(index) &&
        (existing == nullptr || existing->kind() != v1::Field::TEXT)) {
      CROUPIER_ASSIGN_OR_RETURN(source.decimal_mark,
                                profile.Mark(common_mark_));
      CROUPIER_ASSIGN_OR_RETURN(type, profile.Type(source.decimal_mark));
    }
    // An unnamed column is not packed: it is most often pandas' index, and not
    // a feature.
    if (!flags_.pack.empty() && type != CellType::kText && !name.empty()) {
      packed_.push_back(source);
      return absl::OkStatus();
    }

    v1::Field field =
        TextField(existing != nullptr ? existing->name() : field_name);
    const v1::DType dtype =
        DTypeFor(type, profile.whole(source.decimal_mark), existing);
    if (dtype != v1::DTYPE_UNSPECIFIED) {
      field = TensorField(field.name(), dtype);
      field.set_nullable(flags_.nullable || profile.has_missing());
    }
    if (existing != nullptr && field.nullable() && !existing->nullable()) {
      return Conflict(
          "schema mismatch: column ", Quote(name),
          " may have missing values, but the dataset's field cannot; "
          "a dataset created with --nullable can");
    }
    if (existing != nullptr) field.set_nullable(existing->nullable());
    fields_.emplace_back(field, std::vector{source});
    return absl::OkStatus();
  }

  // Returns the dataset's type if the cells fit it, or else the cells' own
  // type. DTYPE_UNSPECIFIED stands for text.
  static v1::DType DTypeFor(CellType type, bool whole,
                            const v1::Field* existing) {
    const v1::DType wanted =
        existing != nullptr ? existing->dtype() : v1::DTYPE_UNSPECIFIED;
    if (type == CellType::kText) return v1::DTYPE_UNSPECIFIED;
    if (type == CellType::kBool ||
        (type == CellType::kMissing && wanted == v1::DTYPE_BOOL)) {
      return v1::DTYPE_BOOL;
    }
    if (wanted == v1::DTYPE_FLOAT64 || wanted == v1::DTYPE_FLOAT32 ||
        (wanted == v1::DTYPE_INT64 && whole)) {
      return wanted;
    }
    if (type == CellType::kCode) return v1::DTYPE_UNSPECIFIED;
    return type == CellType::kInteger ? v1::DTYPE_INT64 : v1::DTYPE_FLOAT64;
  }

  const Settings& settings_;
  const ColumnSettings& flags_;
  const std::vector<CsvColumn>& columns_;
  std::optional<char> common_mark_;
  absl::flat_hash_map<std::string, std::pair<int, const v1::Field*>> existing_;

  std::set<size_t> as_text_;
  std::set<size_t> used_;
  std::vector<Source> packed_;
  std::vector<std::pair<v1::Field, std::vector<Source>>> fields_;
  CsvPlan plan_;
};

}  // namespace

absl::StatusOr<CsvPlan> PlanCsv(const Settings& settings,
                                const std::vector<CsvColumn>& columns) {
  return Planner(settings, columns).Plan();
}

}  // namespace croupier::ingest
