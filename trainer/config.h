// The settings of a training job, and checking that two jobs' settings agree.

#ifndef CROUPIER_TRAINER_CONFIG_H_
#define CROUPIER_TRAINER_CONFIG_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/options.h"
#include "trainer/optimizer.h"

namespace croupier {

// How often to do something. The action is due whenever any of the three
// periods is up. A period of 0 means never.
struct Cadence {
  int64_t steps = 0;
  int64_t epochs = 0;
  double secs = 0;

  bool never() const { return steps == 0 && epochs == 0 && secs == 0; }
};

// What all ranks of a job must share. It holds small values only: each rank
// builds the model and opens the data itself. docs/reference/trainer.md
// explains each setting, by its flag.
struct TrainConfig {
  std::string source;
  std::string validation_source;
  int64_t batch_size = 0;
  int64_t update_freq = 1;
  // If left out, the seed, shuffle and window come from the checkpoint, or else
  // are 0, true and the source's default.
  std::optional<uint64_t> seed;
  std::optional<bool> shuffle;
  std::optional<int64_t> window;
  Tail tail = Tail::kPad;
  int64_t workers = 1;

  // The input fields. Empty means every tensor field.
  std::vector<std::string> fields;
  float mean = 0;
  float deviation = 1;
  // The number of classes. 0 means as many as the labels need.
  int64_t classes = 0;
  // The widths of the hidden layers. Empty means softmax regression.
  std::vector<int64_t> hidden = {256};

  Optimizer optimizer;
  std::optional<double> rate;
  Decay decay = Decay::kCosine;
  std::optional<int64_t> warmup_steps;

  // Training ends at the first of these three limits that it reaches. With no
  // limit, it takes 10 epochs, or follows a pipeline for ever.
  int64_t max_train_steps = 0;
  int64_t num_epochs = 0;
  double max_train_time = 0;

  // By default, a job logs every 100 steps, validates only at the end, and
  // saves a checkpoint every 60 seconds.
  Cadence log;
  Cadence validation;
  Cadence checkpoint;

  // Settings of your own model, to be compared and saved with the rest.
  std::map<std::string, std::string> extra;

  // The name of the job's run. May be empty.
  std::string run;
};

inline constexpr int64_t kMaxConfigBytes = 64 << 10;

// Checks the config, and fills in the defaults that depend on other settings.
absl::StatusOr<TrainConfig> Resolve(TrainConfig config);

// Settings as text, by flag.
using Settings = std::map<std::string, std::string>;

// Returns the settings that a checkpoint's parameters depend on.
Settings ModelSettings(const TrainConfig& config);
Settings AllSettings(const TrainConfig& config);

// Fails with FAILED_PRECONDITION, naming the first setting that differs and
// both its values.
absl::Status CheckSame(const Settings& ours, std::string_view us,
                       const Settings& theirs, std::string_view them);

}  // namespace croupier

#endif  // CROUPIER_TRAINER_CONFIG_H_
