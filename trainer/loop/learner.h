#ifndef CROUPIER_TRAINER_LOOP_LEARNER_H_
#define CROUPIER_TRAINER_LOOP_LEARNER_H_

#include <array>
#include <bitset>
#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "trainer/feeder.h"
#include "trainer/group/collectives.h"
#include "trainer/group/group.h"
#include "trainer/model.h"
#include "trainer/optimizer.h"

namespace croupier {

// Flags that travel in a step's all-reduce. A flag that any rank sets is set
// for all.
using Votes = std::bitset<kernels::Set::kMost - 1>;

struct StepResult {
  // The weighted mean over the real samples of all ranks.
  float loss = 0;
  Votes votes;
};

// A rank's copy of the model and optimizer on a device. A step only queues
// work, and its result is collected later, so the device need never idle.
class Learner {
 public:
  // Gradients are summed in buckets of at least this many numbers, each as soon
  // as the backward pass has filled it. A smaller sum would be all latency.
  static constexpr int64_t kBucket = 1 << 18;
  static constexpr int64_t kMostInFlight = 2;

  // How many numbers a step sums over the ranks.
  static int64_t Summed(const Model& model) {
    return model.parameters() + kernels::Set::kMost;
  }

  // `collectives` is null for a lone rank. The parameters start as zeros.
  static absl::StatusOr<std::unique_ptr<Learner>> Make(
      Device& device, Group& group, std::unique_ptr<Collectives> collectives,
      std::unique_ptr<Model> model, const ModelShape& shape,
      Optimizer optimizer);
  // Aborts the collectives first, since freeing memory waits for the device.
  ~Learner();

  // Queues update number `step`, counted from 1. A batch with more rows than
  // the shape is worked through in parts. Requires in_flight() < kMostInFlight,
  // and labels that are valid classes.
  absl::Status Step(const DeviceBatch& batch, int64_t step, float rate,
                    Votes votes);
  int64_t in_flight() const { return queued_ - collected_; }
  // Waits for the oldest step in flight.
  absl::StatusOr<StepResult> Collect();

  // Queues the count of the batch's real samples that the model gets right.
  void Score(const DeviceBatch& batch);
  // Waits for the device, and returns how many samples Score has found right on
  // this rank since the last call.
  absl::StatusOr<int64_t> CollectHits();

  // The next three calls wait for the device. The state is the parameters, and
  // then the optimizer's moments, as floats.
  absl::Status Initialise(uint64_t seed);
  absl::Status SetState(std::string_view state);
  absl::StatusOr<std::string> GetState();

 private:
  Learner(Device& device, Group& group) : device_(device), group_(group) {}

  absl::Status AllReduce(int64_t begin, int64_t end);
  absl::Status Await(Event& event);
  absl::Status Drain();
  int64_t StateBytes() const;

  Device& device_;
  Group& group_;
  std::unique_ptr<Collectives> collectives_;
  std::unique_ptr<Model> model_;
  ModelShape shape_;
  Optimizer optimizer_;

  std::shared_ptr<float[]> state_;
  // The gradients, followed by the loss and the votes. The end of the buffer is
  // summed first, so the loss and votes travel in the first bucket.
  std::shared_ptr<float[]> gradients_;
  // Each of these three buffers has a number for each row.
  std::shared_ptr<float[]> losses_;
  std::shared_ptr<float[]> ones_;
  std::shared_ptr<int64_t[]> hits_;

  // Both buffers are pinned. `results_` holds the loss and votes of each step
  // in flight, and `staging_` has room for the state or the hits.
  std::shared_ptr<float[]> results_;
  std::shared_ptr<char[]> staging_;

  std::array<std::unique_ptr<Event>, kMostInFlight> stepped_;
  // This event is always waited for right after it is recorded, so one serves
  // every handover.
  std::unique_ptr<Event> handover_;
  int64_t queued_ = 0;
  int64_t collected_ = 0;
};

}  // namespace croupier

#endif  // CROUPIER_TRAINER_LOOP_LEARNER_H_
