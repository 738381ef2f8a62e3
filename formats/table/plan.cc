#include "formats/table/plan.h"

#include <arrow/type.h>

#include <algorithm>
#include <set>
#include <utility>

#include "base/status.h"
#include "base/text.h"
#include "formats/column_names.h"
#include "formats/table/types.h"
#include "samples/schema.h"

namespace croupier::ingest {
namespace {

using Hint = v1::ExportedColumn;

bool HasElements(const v1::Field& field) {
  return field.kind() == v1::Field::TENSOR || field.kind() == v1::Field::ROWS;
}

// Returns whether an exported column still matches its hint. Other programs may
// have changed the column since the export.
bool FitsHint(const v1::Field& field, const v1::Field& hint) {
  if (!HasElements(hint))
    return hint.kind() != v1::Field::KIND_UNSPECIFIED &&
           field.kind() == hint.kind();
  return HasElements(field) && v1::DType_IsValid(hint.dtype()) &&
         ArrowType(field.dtype())->Equals(ArrowType(hint.dtype())) &&
         field.shape_size() == hint.shape_size() + (IsVariable(hint) ? 1 : 0);
}

class Planner {
 public:
  Planner(const Settings& settings, const std::vector<Surveyed>& survey)
      : settings_(settings), flags_(settings.columns), survey_(survey) {
    for (const Surveyed& one : survey) columns_.Add(one.column.name);
    if (!settings.existing) return;
    for (const v1::Field& field : settings.existing->fields())
      existing_.Add(field.name());
  }

  absl::StatusOr<Plan> Make() && {
    CROUPIER_RETURN_IF_ERROR(PlanRoles());
    if (flags_.keys_only && !flags_.pack.empty())
      return Invalid("--keys-only leaves nothing for --pack");
    for (size_t i = 0; i < survey_.size() && !flags_.keys_only; ++i) {
      if (!used_.contains(i) && survey_[i].column.hint.role() != Hint::SOURCE)
        CROUPIER_RETURN_IF_ERROR(PlanField(i));
    }
    if (!flags_.pack.empty()) {
      if (plan_.packed.empty())
        return Invalid("--pack finds no numeric columns");
      fields_.emplace(fields_.begin(),
                      TensorField(flags_.pack, v1::DTYPE_FLOAT32,
                                  {std::ssize(plan_.packed)}),
                      std::nullopt);
    }
    // The columns of an append may come in any order.
    std::ranges::stable_sort(fields_, {}, [this](const auto& entry) {
      return existing_.Find(entry.first.name()).value_or(SIZE_MAX);
    });
    for (auto& [field, column] : fields_) {
      *plan_.schema.add_fields() = std::move(field);
      plan_.fields.push_back(column);
    }
    return std::move(plan_);
  }

 private:
  // Gives a role to the column that the flag names, or else to the column that
  // the file's hint marks.
  absl::Status Assign(std::string_view flag, const std::string& name,
                      Hint::Role hinted, std::optional<size_t>& role) {
    if (name.empty()) {
      const auto found = std::ranges::find(
          survey_, hinted,
          [](const Surveyed& one) { return one.column.hint.role(); });
      if (found != survey_.end()) role = found - survey_.begin();
    } else {
      role = columns_.Find(name);
    }
    if (role) used_.insert(*role);
    if (role || name.empty()) return absl::OkStatus();
    std::vector<std::string> names(survey_.size());
    std::ranges::transform(survey_, names.begin(),
                           [](const Surveyed& one) { return one.column.name; });
    return NoSuchColumn(settings_, flag, name, names);
  }

  absl::Status PlanRoles() {
    for (const absl::Status& status :
         {Assign("--key-column", flags_.key_column, Hint::KEY, plan_.key),
          Assign("--label-column", flags_.label_column, Hint::LABEL,
                 plan_.label),
          Assign("--timestamp-column", flags_.timestamp_column, Hint::TIMESTAMP,
                 plan_.timestamp),
          Assign("--weight-column", flags_.weight_column, Hint::WEIGHT,
                 plan_.weight)}) {
      CROUPIER_RETURN_IF_ERROR(status);
    }
    plan_.schema.set_timestamps(plan_.timestamp.has_value());
    plan_.schema.set_weights(plan_.weight.has_value());
    if (plan_.key)
      plan_.partition_rule = survey_[*plan_.key].column.hint.partition_rule();
    if (!plan_.label) return absl::OkStatus();
    const auto& [column, field, note] = survey_[*plan_.label];
    if (arrow::is_nested(Bare(column.type)->id()) && !column.as_text)
      return Invalid("--label-column ", Quote(column.name),
                     " has a list or a struct where one label is due");
    const bool text =
        field.kind() == v1::Field::TEXT || field.kind() == v1::Field::BYTES;
    const auto kept = settings_.existing ? settings_.existing->labels()
                                         : v1::Schema::NO_LABELS;
    const bool named =
        text || kept == v1::Schema::NAMED_LABELS ||
        (kept == v1::Schema::NO_LABELS && !column.hint.label_names().empty());
    plan_.schema.set_labels(named ? v1::Schema::NAMED_LABELS
                                  : v1::Schema::INTEGER_LABELS);
    return absl::OkStatus();
  }

  absl::Status PlanField(size_t index) {
    const Column& column = survey_[index].column;
    v1::Field field = survey_[index].field;
    std::string note = survey_[index].note;
    // Dates and a pandas index are not features, so they are not packed.
    if (!flags_.pack.empty() && field.kind() == v1::Field::TENSOR &&
        field.shape().empty() && !column.is_index &&
        TickNanos(*Bare(column.type)) == 0) {
      plan_.packed.push_back(index);
      return absl::OkStatus();
    }
    if (const std::optional<size_t> place = existing_.Find(column.name)) {
      const v1::Field& kept =
          settings_.existing->fields(static_cast<int>(*place));
      CROUPIER_RETURN_IF_ERROR(Adopt(kept, field, note));
    } else if (settings_.existing && column.is_file_path) {
      settings_.note(absl::StrCat("column ", Quote(column.name),
                                  " is left out, since the dataset lacks it"));
      return absl::OkStatus();
    } else {
      Settle(column, field);
    }
    if (!note.empty())
      settings_.note(absl::StrCat("column ", Quote(column.name), " ", note));
    fields_.emplace_back(std::move(field), index);
    return absl::OkStatus();
  }

  // Makes `field` take the type of the dataset's field `kept`. Whether each
  // value fits is checked later, when the value is converted.
  static absl::Status Adopt(const v1::Field& kept, v1::Field& field,
                            std::string& note) {
    if (field.kind() != v1::Field::KIND_UNSPECIFIED &&
        !(HasElements(field) && HasElements(kept)) &&
        field.kind() != kept.kind()) {
      return Conflict(
          "schema mismatch: the dataset has the field ", Quote(kept.name()),
          " as ", DescribeType(kept), ", but the input has ",
          HasElements(field) ? "numbers" : DescribeType(field),
          kept.kind() == v1::Field::TEXT ? "; --text-column converts them"
                                         : "");
    }
    if (field.dtype() != v1::DTYPE_UNSPECIFIED && field.dtype() != kept.dtype())
      note =
          absl::StrCat("is ", DTypeName(field.dtype()),
                       ", and takes the dataset's ", DTypeName(kept.dtype()));
    field = kept;
    return absl::OkStatus();
  }

  // Fills in the parts of the field's type that no value has revealed.
  void Settle(const Column& column, v1::Field& field) const {
    const bool nullable = field.nullable() || flags_.nullable;
    if (FitsHint(field, column.hint.field())) {
      field = column.hint.field();
      field.set_name(column.name);
    } else if (field.kind() == v1::Field::KIND_UNSPECIFIED) {
      field = TensorField(column.name, v1::DTYPE_FLOAT64);
    } else if (HasElements(field)) {
      if (field.dtype() == v1::DTYPE_UNSPECIFIED)
        field.set_dtype(v1::DTYPE_INT64);
      std::ranges::replace(*field.mutable_shape(), 0, 1);
      if (IsVariable(field))
        field.mutable_shape()->erase(field.shape().begin());
    }
    if (nullable) field.set_nullable(true);
  }

  const Settings& settings_;
  const ColumnSettings& flags_;
  const std::vector<Surveyed>& survey_;
  NameIndex columns_;
  NameIndex existing_;

  std::set<size_t> used_;
  std::vector<std::pair<v1::Field, std::optional<size_t>>> fields_;
  Plan plan_;
};

}  // namespace

absl::StatusOr<Plan> MakePlan(const Settings& settings,
                              const std::vector<Surveyed>& survey) {
  return Planner(settings, survey).Make();
}

}  // namespace croupier::ingest
