#include "formats/annotated_roles.h"

#include <algorithm>
#include <set>
#include <utility>

#include "absl/strings/match.h"
#include "base/status.h"
#include "base/text.h"
#include "formats/column_names.h"
#include "formats/table/survey.h"
#include "formats/text_ids.h"
#include "samples/schema.h"

namespace croupier::ingest {
namespace {

bool IsOneValue(const v1::Field& field) {
  return field.shape().empty() && field.kind() != v1::Field::ROWS &&
         field.encoding() == v1::Field::PLAIN;
}

absl::Status MayBeMeantAs(std::string_view role, const std::string& column,
                          bool in_memory) {
  return Invalid("the column ", Quote(column), " would become a new field: ",
                 in_memory ? "state its type in types=" : "name it in --column",
                 " if that is meant, or in --", role, "-column if it has the ",
                 role, "s");
}

class Assigner {
 public:
  Assigner(const v1::Schema& source, const std::vector<v1::Field>& columns,
           const std::vector<std::string>& chosen, Settings& settings)
      : source_(source),
        columns_(columns),
        chosen_(chosen),
        settings_(settings),
        flags_(settings.columns) {
    for (const v1::Field& field : source.fields())
      fields_.push_back(field.name());
    for (const v1::Field& column : columns) {
      names_.push_back(column.name());
      index_.Add(column.name());
    }
  }

  absl::StatusOr<std::string> Assign(const std::string& id_field) {
    for (const std::string& name : chosen_) {
      if (!index_.Find(name))
        return NoSuchColumn(settings_, "--column", name, names_);
    }
    CROUPIER_ASSIGN_OR_RETURN(std::string ids, AssignKeys(id_field));
    for (const auto& [role, flag] : {std::pair{"label", &flags_.label_column},
                                     {"weight", &flags_.weight_column}}) {
      if (settings_.in_memory || !flag->empty()) continue;
      const std::string column = Usual(role);
      if (column != ids && IsChosen(column)) *flag = column;
    }
    for (const std::string& name : names_) {
      if (name != ids && !HasRole(flags_, name) && IsLeftOut(name, ids))
        flags_.drop_columns.push_back(name);
    }
    return ids;
  }

 private:
  // Returns the column that has a role by its name, or "". As in an export, the
  // name starts with "_" where one of the source's fields has taken it.
  std::string Usual(std::string role) const {
    while (IsListed(fields_, role)) role.insert(0, "_");
    for (const std::string& name : {role, role + "s"}) {
      const std::optional<size_t> place = index_.Find(name);
      if (place && IsOneValue(columns_[*place]) && !IsListed(fields_, name) &&
          !HasRole(flags_, name))
        return names_[*place];
    }
    return "";
  }

  bool IsChosen(const std::string& name) const {
    return chosen_.empty() || IsListed(chosen_, name);
  }

  absl::StatusOr<std::string> AssignKeys(const std::string& id_field) {
    const bool given = !flags_.key_column.empty();
    if (!given) flags_.key_column = id_field.empty() ? Usual("key") : id_field;
    if (flags_.key_column.empty())
      return Invalid(
          "no column is named \"key\": give --key-column, or --id-field if the "
          "table names its samples by text ids");
    const std::optional<size_t> place = index_.Find(flags_.key_column);
    if (!place)
      return NoSuchColumn(settings_, given ? "--key-column" : "--id-field",
                          flags_.key_column, names_);
    const v1::Field& keys = columns_[*place];
    if (keys.dtype() == v1::DTYPE_BOOL)
      return Invalid(
          "the keys are a mask: give the keys themselves, as in keys[mask]");
    if (id_field.empty() &&
        !(settings_.in_memory && keys.kind() == v1::Field::TEXT))
      return "";
    flags_.key_column.clear();
    flags_.text_columns.push_back(keys.name());
    return keys.name();
  }

  bool IsLeftOut(const std::string& name, const std::string& ids) const {
    if (!IsChosen(name)) return true;
    const char* reason = nullptr;
    if (source_.timestamps() && name == Usual("timestamp")) {
      reason = "timestamps cannot be changed";
    } else if (settings_.in_memory || IsListed(fields_, name)) {
      return false;
    } else if (name == Usual("key")) {
      reason = ids.empty() ? "another column has the keys"
                           : "the samples are found by their ids";
    } else if (chosen_.empty() &&
               (name == "column_1" || name.starts_with("__index_level_"))) {
      reason = "it has no name of its own; --column keeps it";
    }
    if (reason != nullptr)
      settings_.note(
          absl::StrCat("column ", Quote(name), " is left out, since ", reason));
    return reason != nullptr;
  }

  const v1::Schema& source_;
  const std::vector<v1::Field>& columns_;
  const std::vector<std::string>& chosen_;
  const Settings& settings_;
  ColumnSettings& flags_;
  // The names of the source's fields, and those of the table's columns.
  std::vector<std::string> fields_;
  std::vector<std::string> names_;
  NameIndex index_;
};

}  // namespace

absl::StatusOr<std::string> AssignRoles(const v1::Schema& source,
                                        const std::vector<v1::Field>& columns,
                                        const std::vector<std::string>& chosen,
                                        const std::string& id_field,
                                        Settings& settings) {
  return Assigner(source, columns, chosen, settings).Assign(id_field);
}

absl::Status CheckMeantAsField(const Settings& settings,
                               const v1::Schema& source,
                               const v1::Field& field) {
  if (!IsOneValue(field)) return absl::OkStatus();
  const std::string name = ColumnName(field.name());
  // A program says which values are labels, so only their own name is in doubt.
  const bool labels =
      IsListed({"label", "labels"}, name) ||
      (!settings.in_memory && HasLabels(source) &&
       (IsListed({"y", "target", "targets", "class", "classes", "class_id",
                  "class_name", "category", "lable"},
                 name) ||
        (absl::StrContains(name, "label") &&
         field.dtype() != v1::DTYPE_FLOAT64 &&
         field.dtype() != v1::DTYPE_FLOAT32)));
  if (labels && settings.columns.label_column.empty())
    return MayBeMeantAs("label", field.name(), settings.in_memory);
  if (IsListed({"weight", "weights", "sample_weight"}, name) &&
      settings.columns.weight_column.empty())
    return MayBeMeantAs("weight", field.name(), settings.in_memory);
  return absl::OkStatus();
}

Input WatchForClassNames(Input input, const v1::SourceInfo& source,
                         const std::vector<std::string>& chosen) {
  if (HasLabels(input.schema) || source.label_names().empty()) return input;
  std::vector<std::pair<int, std::string>> watched;
  for (int i = 0; i < input.schema.fields_size(); ++i) {
    const v1::Field& field = input.schema.fields(i);
    if (field.kind() == v1::Field::TEXT && !IsListed(chosen, field.name()) &&
        !FindField(source.schema(), field.name()).ok())
      watched.emplace_back(i, field.name());
  }
  input.read = [read = input.read, watched,
                classes =
                    std::set(source.label_names().begin(),
                             source.label_names().end())](const Sink& sink) {
    auto unseen = watched;
    auto write = [&](const v1::Samples& samples) -> absl::Status {
      for (const auto& [index, name] : std::exchange(unseen, {})) {
        const auto named = std::ranges::count_if(
            TextsOf(samples.fields(index)),
            [&](const std::string& text) { return classes.contains(text); });
        if (2 * named > samples.count())
          return MayBeMeantAs("label", name, /*in_memory=*/false);
      }
      return sink.write(samples);
    };
    return read({write, sink.name_labels});
  };
  return input;
}

}  // namespace croupier::ingest
