#include "trainer/train.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <iostream>
#include <set>
#include <utility>

#include "base/bytes.h"
#include "base/names.h"
#include "base/status.h"
#include "base/text.h"
#include "client/interrupt.h"
#include "trainer/group/host_collectives.h"
#include "trainer/loop/sources.h"

namespace croupier {
namespace {

template <typename Map>
Settings SettingsOf(const Map& map) {
  return {map.begin(), map.end()};
}

// Refuses ranks whose configs differ. Returns whether any two share a device.
absl::StatusOr<bool> Greet(const TrainConfig& config,
                           const RankOptions& options, const Device& device,
                           Group& group) {
  Settings settings = AllSettings(config);
  settings["--device"] = device.kind();
  settings["--collectives"] =
      std::array{"auto", "nccl", "host"}[static_cast<int>(options.summing)];
  trainer::Greeting mine;
  mine.mutable_settings()->insert(settings.begin(), settings.end());
  mine.set_device(device.name());
  auto compare = [&](std::span<const std::string_view> parts)
      -> absl::StatusOr<std::string> {
    std::set<std::string> devices;
    for (size_t rank = 0; rank < parts.size(); ++rank) {
      trainer::Greeting theirs;
      if (!theirs.ParseFromString(parts[rank]))
        return Invalid("rank ", rank, " has settings that are not UTF-8");
      CROUPIER_RETURN_IF_ERROR(
          Annotate(CheckSame(SettingsOf(theirs.settings()),
                             absl::StrCat("rank ", rank), settings, "rank 0"),
                   "the ranks' configs differ"));
      devices.insert(theirs.device());
    }
    return devices.size() < parts.size() ? "shared" : "";
  };
  CROUPIER_ASSIGN_OR_RETURN(
      const std::string shared,
      group.Meet("the start", mine.SerializeAsString(), compare));
  return !shared.empty();
}

// Rank 0 reads the checkpoint for all, so the ranks need no shared folder.
absl::Status Resume(const std::string& folder, Loop::Parts& parts) {
  const Settings settings = ModelSettings(parts.config);
  auto read = [&]() -> absl::StatusOr<std::string> {
    if (folder.empty()) return "";
    CROUPIER_ASSIGN_OR_RETURN(parts.checkpoints, CheckpointDir::Open(folder));
    CROUPIER_ASSIGN_OR_RETURN(const auto saved, parts.checkpoints->Read());
    if (!saved) return "";
    CROUPIER_RETURN_IF_ERROR(CheckSame(settings, "the job",
                                       SettingsOf(saved->settings()),
                                       "the checkpoint in " + Quote(folder)));
    return saved->SerializeAsString();
  };
  CROUPIER_ASSIGN_OR_RETURN(const std::string saved,
                            parts.group->Broadcast("the checkpoint", read));
  if (!parts.progress.ParseFromString(saved))
    return absl::DataLossError("the checkpoint arrived damaged");
  parts.progress.mutable_settings()->insert(settings.begin(), settings.end());
  return absl::OkStatus();
}

// The schedule spans --max-train-steps, or else the steps to the last epoch's
// end.
absl::StatusOr<RateSchedule> MakeSchedule(const TrainConfig& config,
                                          const ReaderOptions& reader,
                                          const Cursor& start) {
  RateSchedule schedule = {*config.rate, config.decay};
  if (config.max_train_steps > 0) {
    schedule.steps = config.max_train_steps;
  } else if (config.num_epochs > 0 && !NamesPipeline(config.source)) {
    const Seat seat = {.batch_size = reader.batch_size,
                       .world_size = *reader.world_size,
                       .tail = reader.tail};
    CROUPIER_ASSIGN_OR_RETURN(const Deal rest, Deal::Resume(start, seat));
    CROUPIER_ASSIGN_OR_RETURN(const Deal whole,
                              Deal::Resume(rest.After(rest.steps()), seat));
    schedule.steps = start.global_step + rest.steps() +
                     (config.num_epochs - start.epoch - 1) * whole.steps();
  }
  if (start.global_step == 0 && schedule.steps &&
      config.warmup_steps > schedule.steps) {
    return Invalid("--warmup-steps ", *config.warmup_steps,
                   " is more than the job's ", *schedule.steps, " steps");
  }
  schedule.warmup_steps =
      config.warmup_steps.value_or(schedule.steps ? *schedule.steps / 20 : 100);
  return schedule;
}

absl::StatusOr<std::unique_ptr<Feeder>> Feed(const TrainConfig& config,
                                             const Client& client,
                                             Device& device,
                                             const ReaderOptions& options,
                                             std::vector<int64_t> labels = {}) {
  CROUPIER_ASSIGN_OR_RETURN(auto reader, client.Read(options));
  for (const std::string& note : reader->notes())
    std::cerr << absl::StrCat("croupier-train: note: ", note, "\n");
  // The source's length caps the batch size, except for a pipeline, whose later
  // selections may be larger.
  const int64_t most = NamesPipeline(options.source)
                           ? INT64_MAX
                           : CeilDiv(reader->samples(), *options.world_size);
  return Feeder::Make(device, std::move(reader),
                      {.batch_size = std::min(options.batch_size, most),
                       .mean = config.mean,
                       .deviation = config.deviation,
                       .labels = std::move(labels)});
}

absl::Status MakeLearner(const RankOptions& options, Device& device,
                         bool shared, uint64_t seed, Loop::Parts& parts) {
  const TrainConfig& config = parts.config;
  Group& group = *parts.group;
  const ModelShape shape = {
      std::min(config.batch_size, parts.training->batch_size()),
      parts.training->width(), parts.classes};
  CROUPIER_ASSIGN_OR_RETURN(
      auto model, options.make_model ? options.make_model(device, shape)
                                     : MakeMlp(device, shape, config.hidden));
  const bool nccl = options.summing == Summing::kNccl ||
                    (options.summing == Summing::kAuto && !shared);
  std::string summed;
  std::unique_ptr<Collectives> collectives;
  if (group.size() > 1 || options.summing == Summing::kNccl) {
    CROUPIER_ASSIGN_OR_RETURN(
        collectives,
        nccl ? device.Connect(group, shared)
             : MakeHostCollectives(device, group, Learner::Summed(*model)));
    if (options.wrap_collectives)
      collectives = options.wrap_collectives(std::move(collectives));
    summed = nccl ? ", summed by NCCL" : ", summed through rank 0";
  }
  parts.report.Say(absl::StrCat(
      parts.step > 0 ? absl::StrCat("Resuming after step ", parts.step, ": ")
                     : "Training ",
      model->parameters(), " parameters for ", parts.classes, " classes on ",
      device.name(), ", ", group.size(), " x ",
      config.batch_size * config.update_freq, " samples a step", summed, "."));
  CROUPIER_ASSIGN_OR_RETURN(
      parts.learner, Learner::Make(device, group, std::move(collectives),
                                   std::move(model), shape, config.optimizer));
  const std::string state = std::move(*parts.progress.mutable_state());
  parts.progress.clear_state();
  return parts.step > 0 ? parts.learner->SetState(state)
                        : parts.learner->Initialise(seed);
}

// Tells the user of things that are allowed but may be mistakes.
void Remark(const Sources& sources, Loop::Parts& parts) {
  for (const std::string& remark : sources.remarks) parts.report.Say(remark);
  const int64_t global_batch =
      sources.training.batch_size * parts.group->size();
  if (parts.step > 0 && parts.progress.global_batch() != global_batch) {
    parts.report.Say(absl::StrCat(
        "A step had ", parts.progress.global_batch(),
        " samples before the checkpoint, and now has ", global_batch, "."));
  }
  parts.progress.set_global_batch(global_batch);
}

void Exit(const absl::Status& status) {
  std::cerr << absl::StrCat(
      "croupier: ending a rank that is blocked: ", status.message(), "\n");
  std::_Exit(1);
}

// The caller owns `loop`, so that it can tell the other ranks of a failure
// before it destroys the loop, which waits for the device.
absl::StatusOr<TrainOutcome> TryTrain(const TrainConfig& given,
                                      const RankOptions& options,
                                      Device& device, Group& group,
                                      Watchdog& watchdog,
                                      std::optional<Loop>& loop) {
  Loop::Parts parts = {
      .group = &group, .watchdog = &watchdog, .stop = options.stop};
  CROUPIER_ASSIGN_OR_RETURN(parts.config, Resolve(given));
  const TrainConfig& config = parts.config;
  CROUPIER_ASSIGN_OR_RETURN(const bool shared,
                            Greet(config, options, device, group));
  CROUPIER_RETURN_IF_ERROR(Resume(options.checkpoint_dir, parts));

  const Client client(options.client);
  const absl::StatusOr<Sources> agreed = [&] {
    // A request to stop must end the wait for a pipeline's first selection,
    // which may be long.
    const InterruptScope scope([&] {
      return !group.Check().ok() ||
             (NamesPipeline(config.source) && options.stop && options.stop());
    });
    return AgreeOnSources(config, client, group, parts.progress.cursor(),
                          parts.progress.classes());
  }();
  CROUPIER_ASSIGN_OR_RETURN(const Sources sources, agreed);
  CROUPIER_ASSIGN_OR_RETURN(const Cursor start,
                            Cursor::Decode(*sources.training.cursor));
  CROUPIER_ASSIGN_OR_RETURN(parts.schedule,
                            MakeSchedule(config, sources.training, start));
  parts.step = start.global_step;
  parts.epoch = start.epoch;
  parts.classes = sources.classes;
  parts.progress.set_classes(sources.classes);
  CROUPIER_ASSIGN_OR_RETURN(parts.training,
                            Feed(config, client, device, sources.training));
  if (!config.validation_source.empty()) {
    CROUPIER_ASSIGN_OR_RETURN(parts.validation,
                              Feed(config, client, device, sources.validation,
                                   sources.validation_labels));
  }
  if (group.rank() == 0) {
    CROUPIER_ASSIGN_OR_RETURN(
        parts.report,
        Report::Open(options.progress, options.metrics, parts.step));
  }
  CROUPIER_ASSIGN_OR_RETURN(
      parts.record,
      BatchRecord::Open(options.record, {group.rank(), group.size()}));
  Remark(sources, parts);
  CROUPIER_RETURN_IF_ERROR(
      MakeLearner(options, device, shared, start.shuffle.seed, parts));

  // All ranks must finish allocating before the first all-reduce, since an
  // allocation may wait for one if ranks share a process or a GPU.
  CROUPIER_RETURN_IF_ERROR(group.Barrier("the first step"));
  CROUPIER_ASSIGN_OR_RETURN(const TrainOutcome outcome,
                            loop.emplace(std::move(parts)).Run());
  // A rank that left early would look lost to a rank that is still at work.
  CROUPIER_RETURN_IF_ERROR(group.Barrier("the end"));
  return outcome;
}

}  // namespace

absl::StatusOr<TrainOutcome> Train(const TrainConfig& config,
                                   const RankOptions& options, Device& device,
                                   Group& group) {
  // A rank that waits for the server must still notice that another has failed.
  const InterruptScope scope([&] { return !group.Check().ok(); });
  Watchdog watchdog(group, options.stuck ? options.stuck : Exit);
  std::optional<Loop> loop;
  absl::StatusOr<TrainOutcome> outcome =
      TryTrain(config, options, device, group, watchdog, loop);
  if (outcome.ok()) return outcome;
  if (absl::IsCancelled(outcome.status()))
    CROUPIER_RETURN_IF_ERROR(group.Check());
  group.Fail(outcome.status());
  return outcome;
}

}  // namespace croupier
