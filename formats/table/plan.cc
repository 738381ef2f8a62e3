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

// Returns whether an exported column still matches its hint. Other programs may
// have changed the column since the export.
bool FitsHint(const Surveyed& known, const v1::Field& hint) {
  const v1::Field& guess = known.field;
  if (!HasElements(hint))
    return hint.kind() != v1::Field::KIND_UNSPECIFIED &&
           guess.kind() == hint.kind() && guess.encoding() == hint.encoding();
  return HasElements(guess) && guess.dtype() == hint.dtype() &&
         guess.shape_size() == hint.shape_size() + (IsVariable(hint) ? 1 : 0);
}

class Planner {
 public:
  Planner(const Settings& settings, const std::vector<Surveyed>& survey)
      : settings_(settings), flags_(settings.columns), survey_(survey) {
    for (const Surveyed& one : survey) {
      columns_.Add(one.column.name);
      ListStructs(one.column.name);
    }
    if (settings.existing) {
      for (const v1::Field& field : settings.existing->fields()) Give(field);
    }
    for (const v1::Field& field : settings.declared) {
      if (given_names_.HasExactly(field.name())) {
        given_[given_names_.Find(field.name()).value_or(0)] = field;
      } else {
        Give(field);
      }
    }
  }

  absl::StatusOr<Plan> Make() && {
    CROUPIER_RETURN_IF_ERROR(PlanRoles());
    if (flags_.keys_only && !flags_.vector.empty())
      return Invalid("--keys-only leaves nothing for --vector");
    if (flags_.keys_only) return std::move(plan_);
    for (size_t i = 0; i < survey_.size(); ++i) {
      if (!used_.contains(i) && !IsLeftOut(survey_[i]))
        CROUPIER_RETURN_IF_ERROR(PlanField(i));
    }
    if (!flags_.vector.empty()) {
      if (plan_.joined.empty())
        return Invalid("--vector finds no numeric columns");
      fields_.emplace(fields_.begin(),
                      TensorField(flags_.vector, v1::DTYPE_FLOAT32,
                                  {std::ssize(plan_.joined)}),
                      std::nullopt);
    }
    CROUPIER_RETURN_IF_ERROR(CheckNoneMissing());
    // The columns of an append may come in any order.
    if (settings_.existing) {
      std::ranges::stable_sort(fields_, {}, [this](const auto& entry) {
        return given_names_.Find(entry.first.name()).value_or(SIZE_MAX);
      });
    }
    for (auto& [field, column] : fields_) {
      *plan_.schema.add_fields() = std::move(field);
      plan_.fields.push_back(column);
    }
    return std::move(plan_);
  }

 private:
  void Give(const v1::Field& field) {
    given_.push_back(field);
    given_names_.Add(field.name());
    ListStructs(field.name());
  }

  void ListStructs(const std::string& name) {
    for (size_t dot = name.find('.'); dot != std::string::npos;
         dot = name.find('.', dot + 1))
      structs_.insert(name.substr(0, dot));
  }

  // Returns the type that the dataset or the program has given to a column.
  const v1::Field* Given(const std::string& name) const {
    const std::optional<size_t> place = given_names_.Find(name);
    if (!place) return nullptr;
    const std::string& exact = given_[*place].name();
    return exact == name || !columns_.HasExactly(exact) ? &given_[*place]
                                                        : nullptr;
  }

  bool IsLeftOut(const Surveyed& known) const {
    if (Given(known.column.name) != nullptr) return false;
    // A table in which a struct is null throughout may not know its parts.
    return known.column.hint.role() == Hint::SOURCE ||
           (known.field.kind() == v1::Field::KIND_UNSPECIFIED &&
            settings_.in_memory && structs_.contains(known.column.name));
  }

  // Gives a role to the column that the flag names, or else to the column that
  // the file's hint marks.
  absl::Status Assign(std::string_view flag, const std::string& name,
                      Hint::Role hinted, std::optional<size_t>& role) {
    if (name.empty()) {
      const auto found =
          std::ranges::find_if(survey_, [&](const Surveyed& one) {
            return one.column.hint.role() == hinted &&
                   Given(one.column.name) == nullptr;
          });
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
    if (plan_.timestamp && survey_[*plan_.timestamp].column.is_period)
      return Invalid(
          "--timestamp-column has pandas' periods: convert them with "
          "to_timestamp()");
    plan_.schema.set_timestamps(plan_.timestamp.has_value());
    plan_.schema.set_weights(plan_.weight.has_value());
    if (plan_.key)
      plan_.partition_rule = survey_[*plan_.key].column.hint.partition_rule();
    return plan_.label ? PlanLabels(survey_[*plan_.label]) : absl::OkStatus();
  }

  absl::Status PlanLabels(const Surveyed& known) {
    const v1::Field& guess = known.field;
    if (!guess.shape().empty() || guess.encoding() != v1::Field::PLAIN)
      return Invalid("--label-column ", Quote(known.column.name),
                     " has a list or a struct where one label is due; a column "
                     "with no role is kept as a field");
    const auto kept = settings_.existing ? settings_.existing->labels()
                                         : v1::Schema::NO_LABELS;
    const auto& own = known.column.hint.label_names();
    const std::set<std::string> asked(settings_.label_names.begin(),
                                      settings_.label_names.end());
    plan_.class_names = !settings_.renames_classes ||
                        std::ranges::all_of(own, [&](const std::string& name) {
                          return asked.contains(name);
                        });
    const bool has_names = plan_.class_names && !own.empty();
    // Where the caller has names for integers, it is the caller that names
    // them.
    const bool numbers_are_names = kept == v1::Schema::NAMED_LABELS &&
                                   settings_.label_names.empty() &&
                                   !settings_.in_memory;
    const bool named = guess.kind() == v1::Field::TEXT ||
                       guess.kind() == v1::Field::BYTES || numbers_are_names ||
                       (has_names && kept != v1::Schema::INTEGER_LABELS);
    plan_.schema.set_labels(named ? v1::Schema::NAMED_LABELS
                                  : v1::Schema::INTEGER_LABELS);
    return absl::OkStatus();
  }

  void Note(const Column& column, std::string_view note) const {
    if (!note.empty())
      settings_.note(absl::StrCat("column ", Quote(column.name), " ", note));
  }

  // Adds the column to the vector if it belongs there.
  bool Join(size_t index) {
    const Column& column = survey_[index].column;
    const v1::Field& guess = survey_[index].field;
    // A pandas index is no feature, and --text-column asks for a field.
    if (flags_.vector.empty() || column.is_index || column.as_text ||
        column.absent)
      return false;
    if (guess.kind() == v1::Field::TENSOR && guess.shape().empty() &&
        TickNanos(*Bare(column.type)) == 0) {
      plan_.joined.push_back(index);
      return true;
    }
    Note(column,
         "holds something other than plain numbers, and so is no part of the "
         "vector");
    return false;
  }

  absl::Status PlanField(size_t index) {
    if (Join(index)) return absl::OkStatus();
    const Surveyed& known = survey_[index];
    const Column& column = known.column;
    const v1::Field* given = Given(column.name);
    if (given == nullptr && settings_.existing) {
      if (!column.is_file_path)
        return Conflict(
            "schema mismatch: the input has the column ", Quote(column.name),
            ", which the dataset lacks; --drop-column leaves it out, and a "
            "column with a role needs its flag again, such as --label-column");
      if (!settings_.in_memory)
        Note(column, "is left out, since the dataset lacks it");
      return absl::OkStatus();
    }
    Note(column, known.note);
    if (column.is_period)
      Note(column, "has pandas' periods, and counts them since 1970");
    if (given != nullptr) CROUPIER_RETURN_IF_ERROR(Adopt(*given, known));
    const v1::Field& field =
        fields_.emplace_back(given != nullptr ? *given : Settle(known), index)
            .first;
    if (TickNanos(*Bare(column.type)) > 0 && HasElements(field))
      Note(column, field.time_unit().empty()
                       ? absl::StrCat("counts time in ", flags_.timestamp_unit,
                                      ", the --timestamp-unit")
                       : "has fractions of a second, and counts time in " +
                             field.time_unit());
    return absl::OkStatus();
  }

  absl::Status Adopt(const v1::Field& given, const Surveyed& known) const {
    const v1::Field& guess = known.field;
    if (!CanHold(given, guess)) {
      return Mismatch(
          settings_, "the field ", Quote(given.name()), " is ",
          DescribeType(given), ", but the input has ",
          HasElements(guess) ? "numbers" : ValueName(guess),
          ValueName(given) == "text" ? "; --text-column converts them" : "");
    }
    const bool rounds = IsFloat(guess.dtype()) && IsFloat(given.dtype()) &&
                        DTypeBytes(given.dtype()) <= DTypeBytes(guess.dtype());
    const bool asked = std::ranges::count(settings_.declared, given.name(),
                                          &v1::Field::name) > 0;
    // A program's own numbers come as int64 and float64 whatever they are for.
    if (guess.dtype() != given.dtype() &&
        guess.dtype() != v1::DTYPE_UNSPECIFIED && HasElements(given) &&
        (!settings_.in_memory || (rounds && !asked)))
      Note(known.column, absl::StrCat("is ", DTypeName(guess.dtype()),
                                      ", and takes the dataset's ",
                                      DTypeName(given.dtype())));
    return absl::OkStatus();
  }

  v1::Field Settle(const Surveyed& known) const {
    const Column& column = known.column;
    v1::Field field = Settled(known.field);
    if (FitsHint(known, column.hint.field())) {
      field = column.hint.field();
    } else if (known.ragged) {
      field = EncodedField("", v1::Field::JSON);
    } else if (known.field.kind() == v1::Field::KIND_UNSPECIFIED) {
      Note(column, "has no value to tell its type by, and becomes float64");
    }
    if (known.tick_nanos > 0)
      field.set_time_unit(known.tick_nanos == 1      ? "ns"
                          : known.tick_nanos == 1000 ? "us"
                                                     : "ms");
    if (field.encoding() == v1::Field::JSON &&
        (known.ragged || !settings_.in_memory))
      Note(column, "holds more than rows of numbers, and is stored as JSON");
    field.set_name(known.field.name());
    if (known.field.nullable() || (flags_.nullable && !column.never_null))
      field.set_nullable(true);
    return field;
  }

  absl::Status CheckNoneMissing() const {
    std::set<std::string> planned;
    for (const auto& entry : fields_) planned.insert(entry.first.name());
    for (const v1::Field& field : given_) {
      if (!planned.contains(field.name()))
        return Mismatch(settings_, "the input lacks the field ",
                        Quote(field.name()));
    }
    return absl::OkStatus();
  }

  const Settings& settings_;
  const ColumnSettings& flags_;
  const std::vector<Surveyed>& survey_;
  NameIndex columns_;
  // The dataset's fields, and then any others that the program has declared.
  std::vector<v1::Field> given_;
  NameIndex given_names_;
  // Each name that comes before a dot in the name of a column or a field.
  std::set<std::string> structs_;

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
