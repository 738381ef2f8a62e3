#include "trainer/config.h"

#include <array>
#include <cmath>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "base/limits.h"
#include "base/names.h"
#include "base/status.h"
#include "base/text.h"

namespace croupier {
namespace {

constexpr double kLongest = 1e9;

// Formats a number with nine digits, enough that floats that differ also read
// differently.
std::string Text(double value) { return absl::StrFormat("%.9g", value); }

template <typename T>
std::string Text(const std::optional<T>& value) {
  return value ? absl::StrCat(*value) : "unset";
}

absl::Status CheckNumber(std::string_view flag, double value, double low,
                         double high) {
  if (value >= low && value <= high) return absl::OkStatus();
  return Invalid(flag, " ", value, " is out of range: it must be from ", low,
                 " to ", high);
}

std::array<std::pair<std::string, Cadence>, 3> Cadences(
    const TrainConfig& config) {
  return {{{"--log-every-n-", config.log},
           {"--validation-every-n-", config.validation},
           {"--checkpoint-every-n-", config.checkpoint}}};
}

absl::Status CheckSize(const TrainConfig& config) {
  int64_t bytes = 0;
  std::pair<size_t, std::string> largest;
  for (const auto& [name, value] : AllSettings(config)) {
    bytes += std::ssize(name) + std::ssize(value);
    largest = std::max(largest, {value.size(), name});
  }
  if (bytes <= kMaxConfigBytes) return absl::OkStatus();
  return OverLimit("the config has ", FormatBytes(bytes), ", most of it in ",
                   Quote(largest.second), ", and the limit is ",
                   FormatBytes(kMaxConfigBytes),
                   ": it goes to every rank, so give it names, paths and "
                   "numbers only, and let each "
                   "rank build the model and open the data itself");
}

}  // namespace

absl::StatusOr<TrainConfig> Resolve(TrainConfig config) {
  CROUPIER_RETURN_IF_ERROR(CheckSize(config));
  if (config.validation_source.empty() && !config.validation.never()) {
    return Invalid("--validation-every-n-... needs a --validation-source");
  }
  if (!config.rate)
    config.rate = config.optimizer.kind == Optimizer::Kind::kSgd ? 0.05 : 0.002;
  if (NamesPipeline(config.validation_source)) {
    return Invalid(
        "--validation-source cannot be a pipeline: name one of its selections");
  }
  if (NamesPipeline(config.source)) {
    // A long wait for the next selection may follow any epoch, so by default
    // each epoch ends with a log line, a checkpoint and a validation.
    if (config.log.never()) config.log = {.steps = 100, .epochs = 1};
    if (config.checkpoint.never())
      config.checkpoint = {.epochs = 1, .secs = 60};
    if (config.validation.never() && !config.validation_source.empty())
      config.validation.epochs = 1;
  } else if (config.max_train_steps == 0 && config.num_epochs == 0 &&
             config.max_train_time == 0) {
    config.num_epochs = 10;
  }
  if (config.log.never()) config.log.steps = 100;
  if (config.checkpoint.never()) config.checkpoint.secs = 60;

  CROUPIER_RETURN_IF_ERROR(
      CheckRange("--batch-size", config.batch_size, 1, kMaxBatchSize));
  for (const absl::Status& status :
       {CheckRange("--update-freq", config.update_freq, 1,
                   kMaxBatchSize / config.batch_size),
        CheckRange("--workers", config.workers, 1, kMaxWorkers),
        CheckRange("--classes", config.classes, 0, INT32_MAX),
        CheckRange("--warmup-steps", config.warmup_steps.value_or(0), 0,
                   kMaxGlobalStep),
        CheckRange("--max-train-steps", config.max_train_steps, 0,
                   kMaxGlobalStep),
        CheckRange("--num-epochs", config.num_epochs, 0, INT32_MAX),
        CheckNumber("--max-train-time", config.max_train_time, 0, kLongest),
        CheckNumber("--lr", *config.rate, 0, 1e9),
        CheckNumber("--momentum", config.optimizer.momentum, 0, 1),
        CheckNumber("--weight-decay", config.optimizer.weight_decay, 0, 1e9),
        CheckNumber("--mean", config.mean, -1e30, 1e30),
        CheckNumber("--std", config.deviation, 1e-30, 1e30)}) {
    CROUPIER_RETURN_IF_ERROR(status);
  }
  for (const int64_t width : config.hidden)
    CROUPIER_RETURN_IF_ERROR(CheckRange("--hidden", width, 1, INT32_MAX));
  for (const auto& [flag, cadence] : Cadences(config)) {
    CROUPIER_RETURN_IF_ERROR(
        CheckRange(flag + "steps", cadence.steps, 0, kMaxGlobalStep));
    CROUPIER_RETURN_IF_ERROR(
        CheckRange(flag + "epochs", cadence.epochs, 0, kMaxEpoch));
    CROUPIER_RETURN_IF_ERROR(
        CheckNumber(flag + "secs", cadence.secs, 0, kLongest));
  }
  if (config.max_train_steps > 0 &&
      config.warmup_steps > config.max_train_steps) {
    return Invalid("--warmup-steps ", *config.warmup_steps,
                   " is more than --max-train-steps ", config.max_train_steps,
                   ", which includes the warm-up");
  }
  return config;
}

Settings ModelSettings(const TrainConfig& config) {
  Settings settings = {
      {"--model", config.hidden.empty() ? "linear" : "mlp"},
      {"--hidden", absl::StrJoin(config.hidden, ",")},
      {"--field", absl::StrJoin(config.fields, ",")},
      {"--mean", Text(config.mean)},
      {"--std", Text(config.deviation)},
      {"--optimizer",
       config.optimizer.kind == Optimizer::Kind::kSgd ? "sgd" : "adamw"}};
  for (const auto& [name, value] : config.extra)
    settings["extra " + name] = value;
  return settings;
}

Settings AllSettings(const TrainConfig& config) {
  constexpr std::array kTails = {"pad", "drop", "exact", "whole"};
  constexpr std::array kDecays = {"cosine", "linear", "constant"};
  Settings settings = ModelSettings(config);
  settings.insert(
      {{"--source", config.source},
       {"--validation-source", config.validation_source},
       {"--run", config.run},
       {"--batch-size", absl::StrCat(config.batch_size)},
       {"--update-freq", absl::StrCat(config.update_freq)},
       {"--seed", Text(config.seed)},
       {"--no-shuffle", config.shuffle.value_or(true) ? "off" : "on"},
       {"--window", Text(config.window)},
       {"--tail", kTails[static_cast<int>(config.tail)]},
       {"--classes", absl::StrCat(config.classes)},
       {"--lr", Text(config.rate.value_or(0))},
       {"--momentum", Text(config.optimizer.momentum)},
       {"--weight-decay", Text(config.optimizer.weight_decay)},
       {"--lr-schedule", kDecays[static_cast<int>(config.decay)]},
       {"--warmup-steps", Text(config.warmup_steps)},
       {"--max-train-steps", absl::StrCat(config.max_train_steps)},
       {"--num-epochs", absl::StrCat(config.num_epochs)},
       {"--max-train-time", Text(config.max_train_time)}});
  for (const auto& [flag, cadence] : Cadences(config)) {
    settings[flag + "steps"] = absl::StrCat(cadence.steps);
    settings[flag + "epochs"] = absl::StrCat(cadence.epochs);
    settings[flag + "secs"] = Text(cadence.secs);
  }
  return settings;
}

absl::Status CheckSame(const Settings& ours, std::string_view us,
                       const Settings& theirs, std::string_view them) {
  Settings both = ours;
  both.insert(theirs.begin(), theirs.end());
  for (const auto& [name, unused] : both) {
    auto value = [&](const Settings& settings) {
      return settings.contains(name) ? settings.at(name) : "";
    };
    if (value(ours) == value(theirs)) continue;
    return Conflict(us, " has ", name, " ", Quote(value(ours)), ", but ", them,
                    " has ", Quote(value(theirs)));
  }
  return absl::OkStatus();
}

}  // namespace croupier
