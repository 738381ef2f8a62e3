#include "formats/new_values.h"

#include <algorithm>
#include <memory>
#include <set>
#include <utility>

#include "absl/strings/str_replace.h"
#include "base/status.h"
#include "base/text.h"
#include "formats/annotated_roles.h"
#include "formats/cells.h"
#include "formats/column_names.h"
#include "formats/table/survey.h"
#include "samples/schema.h"

namespace croupier::ingest {
namespace {

void ClearRoles(ColumnSettings& flags) {
  flags.key_column = flags.label_column = flags.weight_column = "";
}

// The tables are opened several times, and each opening has the same notes.
void NoteEachOnce(Settings& settings) {
  settings.note = [note = settings.note,
                   seen = std::make_shared<std::set<std::string>>()](
                      std::string_view text) {
    if (seen->emplace(text).second) note(text);
  };
}

// Returns the tables' columns, with the types that need no look at the values.
absl::StatusOr<std::vector<v1::Field>> ListColumns(
    Settings settings, const Annotating& annotating) {
  ClearRoles(settings.columns);
  settings.columns.keys_only = true;
  settings.declared.clear();
  // A file that has a header and no rows is then an empty table.
  if (!settings.in_memory) settings.existing.emplace();
  CROUPIER_ASSIGN_OR_RETURN(const Input input, annotating.open(settings));
  std::vector<v1::Field> columns;
  for (const linked::Recipe::Column& column : input.recipe.columns())
    columns.emplace_back(column.field()).set_name(column.name());
  return columns;
}

// Returns the fields that the columns which are not in `known` would become in
// a new dataset.
absl::StatusOr<v1::Schema> PlanAdditions(
    Settings settings, const Annotating& annotating,
    const std::vector<std::string>& known) {
  ColumnSettings& flags = settings.columns;
  ClearRoles(flags);
  flags.drop_columns.insert(flags.drop_columns.end(), known.begin(),
                            known.end());
  flags.nullable |= annotating.nullable_additions;
  settings.declared.clear();
  CROUPIER_ASSIGN_OR_RETURN(const Input input, annotating.open(settings));
  return input.schema;
}

// Returns the source's field that a column replaces, or null.
absl::StatusOr<const v1::Field*> Replaced(const Settings& settings,
                                          const v1::Schema& source,
                                          const NameIndex& fields,
                                          const NameIndex& columns,
                                          const std::string& column) {
  const std::optional<size_t> place = fields.Find(column);
  if (!place) return nullptr;
  const v1::Field& field = source.fields(static_cast<int>(*place));
  if (field.name() == column) return &field;
  if (!settings.in_memory && !columns.HasExactly(field.name())) return &field;
  if (std::ranges::count(settings.declared, column, &v1::Field::name) > 0)
    return nullptr;
  return Invalid("the column ", Quote(column), " is named almost as the field ",
                 Quote(field.name()), ": give it that name, or another");
}

// Checks a type that the program has stated for one of the source's fields.
absl::Status CheckDeclared(const v1::Field& declared, v1::Field& field) {
  field.set_nullable(declared.nullable());
  if (DescribeType(declared) == DescribeType(field)) return absl::OkStatus();
  return Invalid("the field ", Quote(field.name()), " is ", DescribeType(field),
                 " and cannot become ", DescribeType(declared),
                 ": give the new values another name");
}

// Returns the fields that get new values, with the source's own first and in
// their order. `id_column` is no part of them.
absl::StatusOr<v1::Schema> PlanFields(const Settings& settings,
                                      const Annotating& annotating,
                                      const std::vector<v1::Field>& columns,
                                      const std::string& id_column) {
  const v1::Schema& source = annotating.source.schema();
  NameIndex field_names;
  for (const v1::Field& field : source.fields()) field_names.Add(field.name());
  NameIndex column_names;
  for (const v1::Field& column : columns) column_names.Add(column.name());
  std::vector<v1::Field> fields;
  std::vector<std::string> known;
  bool additions = false;
  for (const v1::Field& column : columns) {
    const std::string& name = column.name();
    if (name == id_column || HasRole(settings.columns, name) ||
        IsListed(settings.columns.drop_columns, name)) {
      known.push_back(name);
      continue;
    }
    CROUPIER_ASSIGN_OR_RETURN(
        const v1::Field* own,
        Replaced(settings, source, field_names, column_names, name));
    const auto declared =
        std::ranges::find(settings.declared, name, &v1::Field::name);
    const bool is_declared = declared != settings.declared.end();
    if (own == nullptr && !is_declared) {
      additions = true;
      continue;
    }
    known.push_back(name);
    v1::Field& field = fields.emplace_back(own != nullptr ? *own : *declared);
    if (settings.columns.nullable) field.set_nullable(true);
    if (is_declared) CROUPIER_RETURN_IF_ERROR(CheckDeclared(*declared, field));
  }
  for (const v1::Field& declared : settings.declared) {
    if (!column_names.HasExactly(declared.name()))
      return Invalid("a type is given for ", Quote(declared.name()),
                     ", but no column has that name");
  }
  std::ranges::stable_sort(fields, {}, [&](const v1::Field& field) {
    return field_names.Find(field.name()).value_or(SIZE_MAX);
  });
  v1::Schema schema;
  schema.mutable_fields()->Assign(fields.begin(), fields.end());
  if (!additions) return schema;
  CROUPIER_ASSIGN_OR_RETURN(const v1::Schema added,
                            PlanAdditions(settings, annotating, known));
  for (const v1::Field& field : added.fields()) {
    if (!IsListed(annotating.chosen, field.name()))
      CROUPIER_RETURN_IF_ERROR(CheckMeantAsField(settings, source, field));
    *schema.add_fields() = field;
  }
  return schema;
}

// Returns the kind of labels that the planner is to expect. NO_LABELS lets the
// values decide, so that they may be the classes' names or their numbers.
v1::Schema::Labels ExpectedLabels(const v1::SourceInfo& source) {
  const bool ambiguous =
      std::ranges::any_of(source.label_names(), [](const std::string& name) {
        return ParseNumber(name, '.') || ParseBool(name);
      });
  return source.label_names().empty() || ambiguous ? source.schema().labels()
                                                   : v1::Schema::NO_LABELS;
}

// The planner's advice is for a dataset, whose fields cannot become nullable.
Input WithAdviceOnNulls(Input input) {
  input.read = [read = input.read](const Sink& sink) {
    const absl::Status status = read(sink);
    return absl::Status(status.code(),
                        absl::StrReplaceAll(status.message(),
                                            {{"one created with --nullable can",
                                              "--nullable allows it"}}));
  };
  return input;
}

}  // namespace

absl::StatusOr<Input> OpenNewValues(Settings& settings,
                                    const Annotating& annotating) {
  const v1::SourceInfo& source = annotating.source;
  NoteEachOnce(settings);
  settings.existing.reset();
  settings.existing_labels.assign(source.label_names().begin(),
                                  source.label_names().end());
  CROUPIER_ASSIGN_OR_RETURN(const std::vector<v1::Field> columns,
                            ListColumns(settings, annotating));
  CROUPIER_ASSIGN_OR_RETURN(
      const std::string id_column,
      AssignRoles(source.schema(), columns, annotating.chosen,
                  annotating.id_field, settings));
  CROUPIER_ASSIGN_OR_RETURN(
      v1::Schema schema, PlanFields(settings, annotating, columns, id_column));
  // The planner notes a rounding unless the program has asked for the type.
  for (v1::Field& declared : settings.declared)
    declared =
        *std::ranges::find(schema.fields(), declared.name(), &v1::Field::name);
  if (!id_column.empty()) *schema.add_fields() = TextField(id_column);
  schema.set_labels(ExpectedLabels(source));
  settings.existing = std::move(schema);
  CROUPIER_ASSIGN_OR_RETURN(Input input, annotating.open(settings));
  if (input.schema.timestamps()) return Invalid("timestamps cannot be changed");
  if (!HasLabels(input.schema) && !input.schema.weights() &&
      input.schema.fields_size() == (id_column.empty() ? 0 : 1))
    return Invalid("there are only keys, and no labels, weights or fields");
  if (!id_column.empty()) {
    CROUPIER_ASSIGN_OR_RETURN(
        input, WithKeysOfIds(std::move(input), source.name(),
                             annotating.id_field, annotating.find_keys));
  }
  input = WithAdviceOnNulls(std::move(input));
  if (settings.in_memory) return input;
  return WatchForClassNames(std::move(input), source, annotating.chosen);
}

absl::Status SendNewValues(
    const Input& input,
    const std::function<absl::Status(const v1::AnnotateRequest&)>& send) {
  return input.read({[&](const v1::Samples& samples) {
                       v1::AnnotateRequest part;
                       *part.mutable_samples() = samples;
                       return send(part);
                     },
                     [&](std::span<const std::string> names) {
                       v1::AnnotateRequest part;
                       part.mutable_label_names()->Assign(names.begin(),
                                                          names.end());
                       return send(part);
                     }});
}

}  // namespace croupier::ingest
