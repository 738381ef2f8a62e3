#include "cli/ingest.h"

#include <functional>
#include <iostream>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "base/limits.h"
#include "base/status.h"
#include "base/text.h"
#include "cli/progress.h"
#include "formats/cells.h"
#include "formats/export.h"
#include "formats/find_input.h"
#include "formats/formats.h"
#include "formats/label_mixing.h"
#include "formats/label_names.h"
#include "samples/block.h"
#include "samples/pieces.h"
#include "samples/schema.h"

namespace croupier::cli {
namespace {

absl::StatusOr<ingest::Input> RangeInput(const IngestFlags& flags,
                                         int64_t count) {
  const ingest::Settings& settings = flags.settings;
  if (!flags.files.empty() || settings.format || !flags.labels_files.empty() ||
      settings.columns != ingest::ColumnSettings() ||
      settings.tokens != ingest::TokenSettings() ||
      settings.modyn != ingest::ModynSettings() ||
      settings.csv != ingest::CsvSettings() || settings.text_unit ||
      settings.records != ingest::RecordSettings()) {
    return Invalid("--range takes no files, and none of their flags");
  }
  CROUPIER_RETURN_IF_ERROR(CheckRange("--range", count, 0, kMaxSamples));
  ingest::Input input;
  input.schema.set_range(true);
  input.read = [count](const ingest::Sink& sink) {
    v1::Samples samples;
    samples.set_count(count);
    return sink.write(samples);
  };
  return input;
}

// Prints a note if a column named "key" or "label" is an ordinary field. A
// column takes a role only through a flag, which is easy to forget.
void HintAtRoles(const IngestFlags& flags, const ingest::Input& input) {
  const v1::Schema& schema = input.schema;
  const bool exported = input.partition_rule.max_samples() > 0;
  const ingest::ColumnSettings& columns = flags.settings.columns;
  for (auto [role, taken] :
       {std::pair{"key", !columns.key_column.empty() || exported},
        {"label", HasLabels(schema)}}) {
    if (!taken && FindField(schema, role).ok()) {
      flags.settings.note(
          absl::StrCat("the column \"", role, "\" is an ordinary field; --",
                       role, "-column ", role, " would make it the ", role));
    }
  }
}

// Copies the schema and label names of the dataset, if it exists, into the
// settings, and its partition rule into `kept_rule`. Returns its length, which
// is 0 for a new one. A dry run goes on even if no server answers.
absl::StatusOr<int64_t> AdoptDataset(
    const Client& client, IngestFlags& flags,
    std::optional<v1::PartitionRule>& kept_rule) {
  ingest::Settings& settings = flags.settings;
  const absl::StatusOr<v1::SourceInfo> existing =
      client.Describe(flags.dataset);
  if (absl::IsNotFound(existing.status())) return 0;
  if (flags.dry_run && absl::IsUnavailable(existing.status())) {
    settings.note("no server answers, so the dataset is taken to be new");
    return 0;
  }
  CROUPIER_RETURN_IF_ERROR(existing.status());
  settings.existing = existing->schema();
  settings.existing_labels.assign(existing->label_names().begin(),
                                  existing->label_names().end());
  kept_rule = existing->partition_rule();
  const int64_t kept = existing->partition_rule().max_samples();
  if (flags.partition_samples.value_or(kept) != kept) {
    settings.note(
        "the dataset exists and keeps its partition rule, so "
        "--partition-samples has no effect");
  }
  return existing->samples();
}

// Leaves the settings with a label name for each class.
absl::Status FindLabelNames(const ingest::Catalog& catalog,
                            IngestFlags& flags) {
  std::vector<std::string>& names = flags.settings.label_names;
  if (!flags.labels_like.empty()) {
    CROUPIER_ASSIGN_OR_RETURN(names,
                              ingest::LabelsLike(catalog, flags.labels_like));
  } else {
    names = LabelNames(names);
  }
  return absl::OkStatus();
}

// Prints the schema and the first samples. Default keys start at `first_key`.
absl::Status DryRun(const IngestFlags& flags, const ingest::Input& input,
                    int64_t first_key, Progress& progress) {
  CROUPIER_RETURN_IF_ERROR(CheckSchema(input.schema));
  if (flags.settings.existing)
    CROUPIER_RETURN_IF_ERROR(
        CheckSameSchema(*flags.settings.existing, input.schema));
  v1::Samples first;
  std::vector<std::string> names;
  auto write = [&](const v1::Samples& samples) -> absl::Status {
    CROUPIER_RETURN_IF_ERROR(CheckShape(input.schema, samples));
    v1::Samples some = SampleCutter(input.schema, samples)
                           .Take(kRowsShown - first.count(), kMaxBatchBytes);
    for (int64_t i = some.keys_size(); i < some.count(); ++i)
      some.add_keys(first_key++);
    for (int i = 0; i < some.fields_size(); ++i) {
      if (input.schema.fields(i).nullable())
        some.mutable_fields(i)->mutable_nulls()->resize(some.count());
    }
    Join(std::move(some), first);
    return first.count() < kRowsShown ? absl::OkStatus()
                                      : absl::CancelledError();
  };
  const absl::Status status =
      input.read({write, [&](std::span<const std::string> more) {
                    names.insert(names.end(), more.begin(), more.end());
                    return absl::OkStatus();
                  }});
  if (first.count() < kRowsShown) CROUPIER_RETURN_IF_ERROR(status);
  progress.Wipe();
  const std::vector<ingest::File>& files = flags.settings.files;
  if (files.size() > 1)
    std::cout << files.size() << " files, from " << Quote(files[0].name)
              << " to " << Quote(files.back().name) << "\n\n";
  PrintSchema(input.schema);
  if (first.count() > 0) {
    CROUPIER_ASSIGN_OR_RETURN(
        const auto block,
        Block::Make(std::make_shared<v1::Schema>(input.schema),
                    std::move(first), 1, *std::make_shared<BufferPool>()));
    std::cout << '\n';
    PrintRows(SampleSet(block, 0), names);
  }
  std::cout << "\na dry run: nothing was stored\n";
  return absl::OkStatus();
}

// Opens a reader of a source that is not empty, in the order of ingest.
absl::StatusOr<std::unique_ptr<Reader>> ReadInOrder(
    const Client& client, const v1::SourceInfo& source) {
  constexpr int64_t kMostRows = 65'536;
  // Batches of about 1 MiB stay within the limit even if later samples are much
  // larger than the mean.
  const int64_t mean_bytes = source.bytes() / (source.packing().buckets() > 0
                                                   ? source.packing().buckets()
                                                   : source.samples()) +
                             1;
  CROUPIER_ASSIGN_OR_RETURN(auto reader,
                            client.Read({.source = source.name(),
                                         .batch_size = std::clamp<int64_t>(
                                             kMiB / mean_bytes, 1, kMostRows),
                                         .tail = Tail::kExact,
                                         .shuffle = false,
                                         .window = 1,
                                         .rank = 0,
                                         .world_size = 1}));
  if (!source.schema().range())
    CROUPIER_RETURN_IF_ERROR(
        CheckSameSchema(reader->schema(), source.schema()));
  return reader;
}

}  // namespace

std::vector<std::string> LabelNames(const std::vector<std::string>& given) {
  if (given.size() != 1) return given;
  std::vector<std::string> names;
  for (const std::string_view name : absl::StrSplit(given[0], ','))
    names.emplace_back(ingest::Trim(name));
  return names;
}

void ReportTo(Progress& progress, ingest::Settings& settings) {
  settings.progress = std::bind_front(&Progress::Show, &progress);
  settings.note = [&progress](std::string_view text) {
    progress.Wipe();
    std::cerr << "note: " << text << '\n';
  };
}

absl::Status Ingest(const Client& client, IngestFlags flags) {
  Progress progress;
  ingest::Settings& settings = flags.settings;
  ReportTo(progress, settings);
  if (flags.partition_samples) {
    CROUPIER_RETURN_IF_ERROR(CheckRange(
        "--partition-samples", *flags.partition_samples, 1, kMaxSamples));
  }
  std::optional<v1::PartitionRule> kept_rule;
  CROUPIER_ASSIGN_OR_RETURN(const int64_t length,
                            AdoptDataset(client, flags, kept_rule));
  const ingest::Catalog catalog = {
      [&](const std::string& name) { return client.Describe(name); },
      [&] { return client.List(); }};
  CROUPIER_RETURN_IF_ERROR(FindLabelNames(catalog, flags));
  if (!flags.range)
    CROUPIER_RETURN_IF_ERROR(
        ingest::FindInput(flags.files, flags.labels_files, settings));
  CROUPIER_ASSIGN_OR_RETURN(ingest::Input input,
                            flags.range ? RangeInput(flags, *flags.range)
                                        : ingest::OpenInput(settings));
  if (!settings.existing) HintAtRoles(flags, input);
  if (flags.dry_run) {
    CROUPIER_ASSIGN_OR_RETURN(
        input, ingest::WithLabelNames(settings, input, settings.label_names));
    return DryRun(flags, input, length, progress);
  }
  CROUPIER_ASSIGN_OR_RETURN(input,
                            ingest::NumberClasses(settings, input, catalog));

  AppendOptions options = {flags.dataset, input.schema, input.partition_rule,
                           flags.request_id};
  if (flags.partition_samples) {
    options.partition_rule.Clear();
    options.partition_rule.set_max_samples(*flags.partition_samples);
  }
  input = ingest::WatchMixing(settings, input,
                              kept_rule.value_or(options.partition_rule));
  CROUPIER_ASSIGN_OR_RETURN(
      const v1::AppendReceipt receipt,
      client.Append(options, [&](Appender& appender) {
        return input.read({std::bind_front(&Appender::Write, &appender),
                           std::bind_front(&Appender::NameLabels, &appender)});
      }));
  progress.Wipe();
  if (receipt.repeated()) {
    std::cout << "nothing added: this request id has already put "
              << receipt.appended() << " samples into " << Quote(flags.dataset)
              << '\n';
  } else {
    std::cout << "ingested " << receipt.appended() << " samples into "
              << Quote(flags.dataset) << ", which now has " << receipt.samples()
              << '\n';
  }
  return absl::OkStatus();
}

absl::Status Export(const Client& client, const std::string& source,
                    const std::string& path) {
  if (!absl::EndsWithIgnoreCase(path, ".parquet") || path.starts_with("s3://"))
    return Invalid(
        "an export goes to a local file whose name ends in .parquet, and not "
        "to ",
        Quote(path));
  CROUPIER_ASSIGN_OR_RETURN(const v1::SourceInfo info,
                            DescribeFixed(client, source));
  if (info.samples() > kMaxExportedSamples)
    return OverLimit(Quote(source), " has ", info.samples(),
                     " samples, and the limit for an export is ",
                     kMaxExportedSamples);
  std::unique_ptr<Reader> reader;
  auto next = [&]() -> absl::StatusOr<std::optional<SampleSet>> {
    if (!reader) {
      CROUPIER_ASSIGN_OR_RETURN(reader, ReadInOrder(client, info));
    }
    return reader->Next();
  };
  Progress progress;
  CROUPIER_ASSIGN_OR_RETURN(const int64_t samples,
                            ingest::Export(info, next, path, [&](double done) {
                              progress.Show("exporting", done);
                            }));
  progress.Wipe();
  std::cout << "exported " << samples << " samples of " << Quote(source)
            << " to " << Quote(path) << '\n';
  return absl::OkStatus();
}

}  // namespace croupier::cli
