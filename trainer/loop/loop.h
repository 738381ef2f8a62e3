#ifndef CROUPIER_TRAINER_LOOP_LOOP_H_
#define CROUPIER_TRAINER_LOOP_LOOP_H_

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include "absl/time/time.h"
#include "trainer/config.h"
#include "trainer/group/watchdog.h"
#include "trainer/loop/batch_record.h"
#include "trainer/loop/checkpoint.h"
#include "trainer/loop/learner.h"
#include "trainer/loop/report.h"

namespace croupier {

struct TrainOutcome {
  // Updates since the job began, in this run and those that it resumes.
  int64_t steps = 0;
  // Whether a rank asked to stop before the end.
  bool interrupted = false;
};

// The training loop: takes steps, and decides when to log, validate, save and
// stop. All ranks decide alike with no extra exchange, either from the step
// counts, which all know, or from votes in the gradients' all-reduce. The votes
// are read a step late, so that the host never waits for the step that it has
// just queued.
class Loop {
 public:
  struct Parts {
    TrainConfig config;
    Group* group = nullptr;
    Watchdog* watchdog = nullptr;
    int64_t classes = 0;
    RateSchedule schedule;
    std::function<bool()> stop;

    // Where the job stands, without the model.
    trainer::Checkpoint progress;
    int64_t step = 0;
    int64_t epoch = 0;

    // Only rank 0 has an open report and a checkpoint folder. Every rank has
    // its own batch record.
    Report report;
    BatchRecord record;
    std::unique_ptr<CheckpointDir> checkpoints;

    std::unique_ptr<Feeder> training;
    std::unique_ptr<Feeder> validation;
    // The learner is declared last, so that it is destroyed first and aborts
    // the collectives before a feeder frees memory.
    std::unique_ptr<Learner> learner;
  };

  explicit Loop(Parts parts);

  absl::StatusOr<TrainOutcome> Run();

 private:
  enum Vote : uint8_t { kLog, kValidate, kSave, kTimeUp, kInterrupt };

  bool Finished() const;
  absl::StatusOr<const DeviceBatch*> NextBatch();
  absl::Status Step(const DeviceBatch& batch);
  absl::Status CheckLabels(const Batch& batch) const;
  bool Due(const Cadence& cadence, const Batch& batch) const;
  Votes CastVotes();
  // Takes results until at most `left` steps are in flight.
  absl::Status Collect(int64_t left);
  absl::Status ValidateAndSave();
  absl::Status Log();
  absl::Status Validate();
  absl::Status Save();
  double TrainSeconds() const;

  Parts parts_;
  const absl::Time start_;
  const double earlier_seconds_;
  std::optional<Batch> last_batch_;

  // The actions that the ranks have agreed on and not yet done.
  Votes due_;
  // When each of kLog, kValidate and kSave was last voted for or done.
  std::array<absl::Time, 3> last_;

  struct InFlight {
    LossLine line;
    int64_t samples = 0;
    bool logs = false;
  };
  std::array<InFlight, Learner::kMostInFlight> in_flight_;
  LossLine collected_;
  int64_t validated_step_ = -1;

  // These three members measure the time and samples since the last line of
  // loss.
  absl::Time logged_;
  absl::Duration waited_before_;
  int64_t samples_timed_ = 0;
};

}  // namespace croupier

#endif  // CROUPIER_TRAINER_LOOP_LOOP_H_
