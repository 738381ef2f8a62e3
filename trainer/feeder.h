#ifndef CROUPIER_TRAINER_FEEDER_H_
#define CROUPIER_TRAINER_FEEDER_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <thread>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/synchronization/mutex.h"
#include "client/loop_timer.h"
#include "client/reader.h"
#include "trainer/device.h"
#include "trainer/registered_slots.h"

namespace croupier {

struct FeederOptions {
  // The reader's batch size.
  int64_t batch_size = 0;
  // An input is (value - mean) / deviation, where a uint8 value is first
  // divided by 255.
  float mean = 0;
  float deviation = 1;
  // Whether to convert the fields to floats. If false, as suits tokens, a batch
  // has no `inputs`.
  bool convert = true;
  // If not empty, maps label i to labels[i], and a label that is out of range
  // to -1.
  std::vector<int64_t> labels;
  // The number of batches in the ring. The device computes on one while the
  // others arrive.
  int depth = 3;
  // Whether a large batch in shared memory is copied to the device from where
  // it lies. Otherwise every batch is first packed into pinned memory.
  bool direct = true;
};

// A batch in the device's memory. Each column has a row for each sample.
struct DeviceBatch {
  // The batch in the host's memory, with its keys, step, cursor and so on.
  Batch host;
  // The fields side by side, converted and normalised.
  const float* inputs = nullptr;
  // The labels, or zeros if the source has none.
  const int64_t* labels = nullptr;
  // The weights, or ones if the source has none. Padding has the weight 0.
  const float* weights = nullptr;
  // Each field as it is stored.
  std::span<const void* const> fields;
};

// Carries a reader's batches to a device ahead of their use: a thread packs
// each into pinned memory, unless the device can read it where it lies, and
// copies and converts it on the copy stream. All memory is allocated up front.
// In a run, the reader reports the times of the loop that calls Next, and not
// those of the thread. Not thread-safe.
class Feeder {
 public:
  // The reader's fields must all be tensors. The device must outlive the
  // feeder.
  static absl::StatusOr<std::unique_ptr<Feeder>> Make(
      Device& device, std::unique_ptr<Reader> reader,
      const FeederOptions& options);
  // Queued work that uses a batch must have ended, or no longer matter.
  ~Feeder();

  // Returns the next batch, or null at the end. The batch is valid for the work
  // that you queue on the compute stream from now until the next call. Next
  // waits for the reader, heeding an InterruptScope, but waits for the device
  // only if the device is `depth` batches behind.
  absl::StatusOr<const DeviceBatch*> Next();

  int64_t batch_size() const { return options_.batch_size; }
  // Returns the number of columns in DeviceBatch::inputs.
  int64_t width() const { return width_; }
  // How long Next has waited for batches, in all.
  absl::Duration waited() const { return waited_; }

 private:
  struct Slot;

  Feeder(Device& device, std::unique_ptr<Reader> reader,
         const FeederOptions& options);

  absl::Status AddSlot();
  void Run();
  absl::Status Fill(Slot& slot, Batch batch);
  bool Stopping();
  // Notes what the loop is waiting for, if it now waits for the thread.
  void SetCause(LoopTimer::Activity cause);
  // Brings the loop's times up to date, and hands them to the reader.
  void UpdateTimes() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  Device& device_;
  const std::unique_ptr<Reader> reader_;
  const FeederOptions options_;
  int64_t width_ = 0;
  // A slot's bytes hold the labels, the weights and each field. `starts_` has
  // the offset of each of those parts, followed by the total size.
  std::vector<int64_t> starts_;
  // This is destroyed after the slots, whose freeing waits for the copies.
  RegisteredSlots registered_{device_};
  std::vector<std::unique_ptr<Slot>> slots_;

  bool holding_ = false;
  absl::Duration waited_;
  LoopTimer timer_;

  // The slots are used in turn, so the two counts below tell which slots belong
  // to the thread and which to the caller.
  absl::Mutex mutex_;
  int64_t filled_ ABSL_GUARDED_BY(mutex_) = 0;
  int64_t released_ ABSL_GUARDED_BY(mutex_) = 0;
  // Set when the thread stops: OK if the reader has ended, or else the error.
  std::optional<absl::Status> end_ ABSL_GUARDED_BY(mutex_);
  bool stopping_ ABSL_GUARDED_BY(mutex_) = false;
  // What the loop does by itself. While that is waiting, its time goes to
  // `cause_`: the server, the packing of a batch, or a device that is behind,
  // which is part of the loop's own step.
  LoopTimer::Activity loop_ ABSL_GUARDED_BY(mutex_) =
      LoopTimer::Activity::kIdle;
  LoopTimer::Activity cause_ ABSL_GUARDED_BY(mutex_) =
      LoopTimer::Activity::kWaiting;

  std::jthread thread_;
};

}  // namespace croupier

#endif  // CROUPIER_TRAINER_FEEDER_H_
