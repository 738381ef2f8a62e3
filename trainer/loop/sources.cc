#include "trainer/loop/sources.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "base/names.h"
#include "base/status.h"
#include "base/text.h"
#include "samples/schema.h"

namespace croupier {
namespace {

// Labels above this limit are more likely ids or a quantity than classes.
constexpr int64_t kMostFoundClasses = 1 << 20;

absl::StatusOr<v1::SourceInfo> DescribeLabelled(const Client& client,
                                                const std::string& source) {
  CROUPIER_ASSIGN_OR_RETURN(v1::SourceInfo info, client.Describe(source));
  if (info.schema().buckets())
    return Conflict(Quote(source),
                    " is dealt in buckets, and the trainer needs batches of "
                    "one size");
  if (HasLabels(info.schema())) return info;
  return Conflict(
      Quote(source),
      " has no labels: ingest it with --label-column or --labels-file");
}

absl::StatusOr<v1::Columns> ChooseColumns(const TrainConfig& config,
                                          const v1::Schema& schema) {
  v1::Columns columns;
  columns.set_labels(true);
  columns.set_weights(true);
  columns.mutable_fields()->Add(config.fields.begin(), config.fields.end());
  for (const v1::Field& field : schema.fields()) {
    if (config.fields.empty() && !IsVariable(field))
      columns.add_fields(field.name());
  }
  if (!columns.fields().empty()) return columns;
  return Conflict(Quote(config.source),
                  " has no field of numbers with a fixed shape to train on");
}

absl::Status CheckAlike(const v1::SourceInfo& training,
                        const v1::SourceInfo& validation,
                        const v1::Columns& columns) {
  if (training.schema().labels() != validation.schema().labels()) {
    return Conflict("one of ", Quote(training.name()), " and ",
                    Quote(validation.name()),
                    " has text labels, and the other integers");
  }
  for (const std::string& name : columns.fields()) {
    std::vector<std::string> types;
    for (const v1::SourceInfo* info : {&training, &validation}) {
      CROUPIER_ASSIGN_OR_RETURN(
          const int index,
          Annotate(FindField(info->schema(), name), Quote(info->name())));
      v1::Field field = info->schema().fields(index);
      field.clear_nullable();
      types.push_back(DescribeType(field));
    }
    if (types[0] != types[1]) {
      return Conflict("field ", Quote(name), " is ", types[0], " in ",
                      Quote(training.name()), ", but ", types[1], " in ",
                      Quote(validation.name()));
    }
  }
  return absl::OkStatus();
}

// Maps validation labels to training labels by name, since each dataset numbers
// its labels in the order in which it first met them.
std::vector<int64_t> Renumber(const v1::SourceInfo& training,
                              const v1::SourceInfo& validation) {
  absl::flat_hash_map<std::string_view, int64_t> numbers;
  for (const std::string& name : training.label_names())
    numbers.emplace(name, numbers.size());
  std::vector<int64_t> labels;
  labels.reserve(validation.label_names_size());
  for (const std::string& name : validation.label_names()) {
    labels.push_back(numbers.contains(name) ? numbers[name] : -1);
  }
  return labels;
}

// Returns options for a read that only makes the server resolve the start.
ReaderOptions ProbeOf(ReaderOptions probe) {
  probe.tail = Tail::kExact;
  probe.workers = probe.max_steps = 1;
  probe.prefetch = 0;
  probe.recorded = false;
  probe.columns.emplace();
  return probe;
}

// Rank 0 pins the length, and the others follow its cursor.
absl::Status Pin(const Client& client, Group& group, ReaderOptions& options) {
  const ReaderOptions probe = ProbeOf(options);
  // Each rank waits for the pipeline's selection by itself, since a meeting of
  // the ranks would time out.
  if (NamesPipeline(options.source))
    CROUPIER_RETURN_IF_ERROR(client.Read(probe).status());
  CROUPIER_ASSIGN_OR_RETURN(
      options.cursor,
      group.Broadcast("the source", [&]() -> absl::StatusOr<std::string> {
        CROUPIER_ASSIGN_OR_RETURN(const auto reader, client.Read(probe));
        return reader->cursor();
      }));
  return absl::OkStatus();
}

// Moves a checkpoint's cursor past the selections that have expired since.
absl::Status SkipExpired(const Client& client, Sources& sources) {
  ReaderOptions& training = sources.training;
  CROUPIER_ASSIGN_OR_RETURN(
      const v1::PipelineInfo pipeline,
      client.DescribePipeline(training.source.substr(kPipelinePrefix.size())));
  CROUPIER_ASSIGN_OR_RETURN(Cursor cursor, Cursor::Decode(*training.cursor));
  const int64_t oldest = pipeline.oldest_kept() * pipeline.settings().epochs();
  if (cursor.epoch >= oldest) return absl::OkStatus();
  sources.remarks.push_back(
      absl::StrCat("The selections of epochs ", cursor.epoch, " to ",
                   oldest - 1, " have expired, and are passed over."));
  cursor.epoch = oldest;
  cursor.position = cursor.step = 0;
  training.cursor = cursor.Encode();
  return absl::OkStatus();
}

// Each rank reads a share of the labels, and nothing else.
absl::StatusOr<int64_t> CountClasses(const Client& client, Group& group,
                                     const std::string& source) {
  ReaderOptions options = {.source = source,
                           .batch_size = 1 << 16,
                           .tail = Tail::kExact,
                           .shuffle = false,
                           .rank = group.rank(),
                           .world_size = group.size()};
  options.columns.emplace().set_labels(true);
  CROUPIER_RETURN_IF_ERROR(Pin(client, group, options));
  CROUPIER_ASSIGN_OR_RETURN(const auto reader, client.Read(options));
  int64_t most = 0;
  while (true) {
    CROUPIER_ASSIGN_OR_RETURN(const std::optional<Batch> batch, reader->Next());
    if (!batch) break;
    for (const int64_t label : batch->labels()) {
      if (label < 0 || label >= kMostFoundClasses) {
        return Conflict(Quote(options.source), " has the label ", label,
                        ", but labels must be classes, numbered from 0");
      }
      most = std::max(most, label);
    }
  }
  CROUPIER_ASSIGN_OR_RETURN(
      most, group.Reduce("the classes", most,
                         [](int64_t a, int64_t b) { return std::max(a, b); }));
  return most + 1;
}

}  // namespace

absl::StatusOr<Sources> AgreeOnSources(const TrainConfig& config,
                                       const Client& client, Group& group,
                                       const std::string& cursor,
                                       int64_t classes) {
  CROUPIER_ASSIGN_OR_RETURN(const v1::SourceInfo first,
                            DescribeLabelled(client, config.source));
  CROUPIER_ASSIGN_OR_RETURN(const v1::Columns columns,
                            ChooseColumns(config, first.schema()));
  Sources sources;
  for (const v1::Field& field : first.schema().fields()) {
    if (!config.fields.empty() || !IsVariable(field)) continue;
    sources.remarks.push_back(
        absl::StrCat("The field ", Quote(field.name()),
                     " is no input: it is not numbers of a fixed shape."));
  }
  ReaderOptions& training = sources.training;
  training = {.source = config.source,
              .batch_size = config.batch_size * config.update_freq,
              .tail = config.tail,
              .seed = config.seed,
              .shuffle = config.shuffle,
              .window = config.window,
              .rank = group.rank(),
              .world_size = group.size(),
              .workers = config.workers,
              .epochs = 0,
              .columns = columns};
  ReaderOptions& validation = sources.validation = training;
  training.run = config.run;
  const bool follows = first.kind() == v1::SourceInfo::PIPELINE;
  if (!cursor.empty()) training.cursor = cursor;
  if (!cursor.empty() && follows)
    CROUPIER_RETURN_IF_ERROR(SkipExpired(client, sources));
  CROUPIER_RETURN_IF_ERROR(
      Annotate(Pin(client, group, training),
               cursor.empty() ? Quote(config.source)
                              : "cannot resume the checkpoint (another "
                                "--checkpoint-dir starts afresh)"));
  if (cursor.empty()) {
    // A new job that follows a pipeline may start in a later epoch, but has
    // taken no step yet.
    CROUPIER_ASSIGN_OR_RETURN(Cursor start, Cursor::Decode(*training.cursor));
    start.global_step = 0;
    training.cursor = start.Encode();
  }

  if (classes != 0 && config.classes != 0 && classes != config.classes) {
    return Conflict("the job has --classes ", config.classes,
                    ", but the checkpoint has ", classes);
  }
  sources.classes = classes != 0 ? classes : config.classes;
  if (sources.classes == 0) {
    // One epoch of a pipeline, or of a source with a fresh subset in each
    // epoch, may lack a class. So the classes are counted in the dataset.
    const bool partial = follows || first.epoch_samples() > 0;
    if (follows)
      sources.remarks.emplace_back(
          "The classes are those that have arrived; --classes makes room for "
          "more.");
    CROUPIER_ASSIGN_OR_RETURN(
        sources.classes,
        CountClasses(client, group, partial ? first.dataset() : config.source));
  }
  if (config.validation_source.empty()) return sources;

  validation.source = config.validation_source;
  validation.tail = Tail::kExact;
  validation.shuffle = false;
  CROUPIER_RETURN_IF_ERROR(
      Annotate(Pin(client, group, validation), "--validation-source"));
  // The sources are described after their lengths are pinned, so that every
  // label that can arrive has its name.
  CROUPIER_ASSIGN_OR_RETURN(const v1::SourceInfo ours,
                            client.Describe(config.source));
  CROUPIER_ASSIGN_OR_RETURN(const v1::SourceInfo theirs,
                            DescribeLabelled(client, validation.source));
  CROUPIER_RETURN_IF_ERROR(CheckAlike(ours, theirs, columns));
  sources.validation_labels = Renumber(ours, theirs);
  return sources;
}

}  // namespace croupier
