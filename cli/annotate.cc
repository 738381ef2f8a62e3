// `croupier annotate`.

#include <functional>
#include <iostream>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "base/flags.h"
#include "base/status.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/ingest.h"
#include "cli/progress.h"
#include "formats/find_input.h"
#include "formats/formats.h"
#include "formats/new_values.h"
#include "samples/schema.h"

namespace croupier::cli {
namespace {

struct AnnotateFlags {
  std::string source;
  std::string name;
  std::vector<std::string> files;
  bool exist_ok = false;
  bool dry_run = false;
  ingest::Annotating annotating;
  ingest::Settings settings;
};

void PrintChanges(const v1::Schema& source, const v1::Schema& values) {
  std::vector<std::string> replaced;
  std::vector<std::string> added;
  if (HasLabels(values))
    (HasLabels(source) ? replaced : added).emplace_back("the labels");
  if (values.weights())
    (source.weights() ? replaced : added).emplace_back("the weights");
  for (v1::Field field : values.fields()) {
    const std::string name = "the field " + Quote(field.name());
    // Whether a new field is nullable depends on the samples that are left out.
    field.clear_nullable();
    if (FindField(source, field.name()).ok()) {
      replaced.push_back(name);
    } else {
      added.push_back(absl::StrCat(name, " (", DescribeType(field), ")"));
    }
  }
  if (!replaced.empty())
    std::cout << "replaced: " << absl::StrJoin(replaced, ", ") << '\n';
  if (!added.empty())
    std::cout << "added: " << absl::StrJoin(added, ", ") << '\n';
}

// Adds advice to an error in the column of keys, which may hold text ids.
absl::Status WithAdvice(absl::Status status, const std::string& key_column) {
  if (!absl::IsInvalidArgument(status) ||
      !absl::StrContainsIgnoreCase(status.message(),
                                   "column " + Quote(key_column) + " has "))
    return status;
  return Invalid(status.message(), "; for text ids, give --id-field");
}

absl::Status DryRun(const AnnotateFlags& flags, const ingest::Input& input,
                    Progress& progress) {
  int64_t rows = 0;
  CROUPIER_RETURN_IF_ERROR(input.read({[&](const v1::Samples& samples) {
    rows += samples.count();
    return absl::OkStatus();
  }}));
  progress.Wipe();
  std::cout << "read " << rows << " rows\n";
  PrintChanges(flags.annotating.source.schema(), input.schema);
  std::cout << "a dry run: nothing was stored\n";
  return absl::OkStatus();
}

absl::Status Store(const Client& client, const AnnotateFlags& flags,
                   const ingest::Input& input, Progress& progress) {
  v1::AnnotateRequest request;
  request.set_source(flags.source);
  request.set_name(flags.name);
  request.set_exist_ok(flags.exist_ok);
  *request.mutable_schema() = input.schema;
  CROUPIER_ASSIGN_OR_RETURN(
      const v1::AnnotateResponse response,
      client.Annotate(request, std::bind_front(&ingest::SendNewValues, input)));
  progress.Wipe();
  PrintNotes(response.notes());
  std::cout << "annotated " << response.source().annotation().samples()
            << " of the " << response.source().samples() << " samples of "
            << Quote(flags.source) << " as " << Quote(flags.name) << '\n';
  PrintChanges(flags.annotating.source.schema(), input.schema);
  return absl::OkStatus();
}

absl::Status RunAnnotate(const Client& client, AnnotateFlags flags) {
  Progress progress;
  ingest::Settings& settings = flags.settings;
  ReportTo(progress, settings);
  ingest::Annotating& annotating = flags.annotating;
  CROUPIER_ASSIGN_OR_RETURN(annotating.source,
                            DescribeFixed(client, flags.source));
  annotating.open = ingest::OpenInput;
  annotating.find_keys = std::bind_front(&Client::FindKeys, &client);
  CROUPIER_RETURN_IF_ERROR(ingest::FindInput(flags.files, {}, settings));
  CROUPIER_ASSIGN_OR_RETURN(const ingest::Input input,
                            ingest::OpenNewValues(settings, annotating));
  return WithAdvice(flags.dry_run ? DryRun(flags, input, progress)
                                  : Store(client, flags, input, progress),
                    settings.columns.key_column);
}

void AddColumnFlags(CLI::App& app, AnnotateFlags& flags) {
  ingest::ColumnSettings& columns = flags.settings.columns;
  app.option_defaults()->group("Columns");
  AddText(app, "--key-column", columns.key_column, "C",
          "The keys, or with --id-field the ids [key]");
  AddText(app, "--id-field", flags.annotating.id_field, "FIELD",
          "Find the samples by this text field, and the column of its name");
  AddText(app, "--label-column", columns.label_column, "C",
          "The labels: the classes' names or numbers [label]");
  AddText(app, "--weight-column", columns.weight_column, "C",
          "The weights [weight]");
  AddText(app, "--column", flags.annotating.chosen, "C",
          "Take only this column; may be repeated")
      ->allow_extra_args(false);
  AddColumnListFlags(app, columns);
  app.add_flag("--nullable", columns.nullable,
               "Let a missing value make a field null that has no nulls yet");
  AddTimeUnitFlag(app, columns);
}

}  // namespace

void AddAnnotate(CLI::App& app, const AddCommand& add) {
  auto flags = std::make_shared<AnnotateFlags>();
  CLI::App& command = add(
      app, "annotate",
      "Make a source with some values replaced, or fields added",
      [flags](const Client& client) { return RunAnnotate(client, *flags); });
  AddText(command, "SOURCE", flags->source, "",
          "A dataset, a selection or an annotation; it does not change")
      ->required();
  AddText(command, "NAME", flags->name, "", "The new source")->required();
  AddText(
      command, "FILE", flags->files, "",
      "Tables with a row for each sample that gets new values, named as for "
      "ingest")
      ->required();
  command.add_flag("--exist-ok", flags->exist_ok,
                   "Succeed if NAME already stands for the same values");
  command.add_flag("--dry-run", flags->dry_run,
                   "Show what would be replaced and added, and store nothing");
  AddFormatFlags(command, flags->settings);
  AddColumnFlags(command, *flags);
  AddCsvFlags(command, flags->settings.csv);
}

}  // namespace croupier::cli
