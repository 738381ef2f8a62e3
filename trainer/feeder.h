#ifndef CROUPIER_TRAINER_FEEDER_H_
#define CROUPIER_TRAINER_FEEDER_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <thread>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/synchronization/mutex.h"
#include "client/reader.h"
#include "trainer/device.h"

namespace croupier {

struct FeederOptions {
  // The reader's batch size.
  int64_t batch_size = 0;
  // An input is (value - mean) / deviation, where a uint8 value is first
  // divided by 255.
  float mean = 0;
  float deviation = 1;
  // Without it there are no `inputs`, as for tokens.
  bool convert = true;
  // Unless empty, label i becomes labels[i], and one that is out of range -1.
  std::vector<int64_t> labels;
  // Batches in the ring: one computes while the others arrive.
  int depth = 3;
};

// A batch in the device's memory. Each column has a row for each sample.
struct DeviceBatch {
  // Its keys, step, cursor and so on.
  Batch host;
  // The fields side by side, converted and normalised.
  const float* inputs = nullptr;
  // Zeros where the source has none.
  const int64_t* labels = nullptr;
  // 1 where the source has none, and 0 for padding.
  const float* weights = nullptr;
  // Each field as it is stored.
  std::span<const void* const> fields;
};

// Carries a reader's batches to a device ahead of their use: a thread packs
// each into pinned memory, and copies and converts it on the copy stream. All
// memory is allocated up front. Not thread-safe.
class Feeder {
 public:
  // The reader's fields must all be tensors. The device must outlive this.
  static absl::StatusOr<std::unique_ptr<Feeder>> Make(
      Device& device, std::unique_ptr<Reader> reader,
      const FeederOptions& options);
  // Queued work that uses a batch must have ended, or no longer matter.
  ~Feeder();

  // The batch for the work that you queue on the compute stream from now until
  // the next call. Null at the end. It waits for the reader, heeding an
  // InterruptScope, but not for the device unless that is `depth` batches
  // behind.
  absl::StatusOr<const DeviceBatch*> Next();

  int64_t batch_size() const { return options_.batch_size; }
  // The columns of `inputs`.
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

  Device& device_;
  const std::unique_ptr<Reader> reader_;
  const FeederOptions options_;
  int64_t width_ = 0;
  // A slot's bytes are the labels, the weights and each field. These are their
  // starts, and then the end.
  std::vector<int64_t> starts_;
  std::vector<std::unique_ptr<Slot>> slots_;

  bool holding_ = false;
  absl::Duration waited_;

  // The slots are used in turn, so two counts say which are whose.
  absl::Mutex mutex_;
  int64_t filled_ ABSL_GUARDED_BY(mutex_) = 0;
  int64_t released_ ABSL_GUARDED_BY(mutex_) = 0;
  // OK for the reader's end.
  std::optional<absl::Status> end_ ABSL_GUARDED_BY(mutex_);
  bool stopping_ ABSL_GUARDED_BY(mutex_) = false;

  std::jthread thread_;
};

}  // namespace croupier

#endif  // CROUPIER_TRAINER_FEEDER_H_
