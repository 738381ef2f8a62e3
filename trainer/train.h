// Data-parallel training from a Croupier stream.

#ifndef CROUPIER_TRAINER_TRAIN_H_
#define CROUPIER_TRAINER_TRAIN_H_

#include <functional>
#include <memory>
#include <ostream>
#include <string>

#include "client/options.h"
#include "trainer/config.h"
#include "trainer/loop/loop.h"

namespace croupier {

// How gradients are summed. kAuto is NCCL where each rank has a GPU of its own.
enum class Summing : uint8_t { kAuto, kNccl, kHost };

// The options of one rank, which need not be the same on the other ranks.
struct RankOptions {
  ClientOptions client;
  // The next three options are used only on rank 0, and may be left out.
  std::string metrics;
  std::string checkpoint_dir;
  std::ostream* progress = nullptr;

  // Called once a step. Once it returns true on any rank, all ranks save and
  // stop.
  std::function<bool()> stop;
  // Must be the same on every rank.
  Summing summing = Summing::kAuto;

  // Called on another thread if this rank is blocked for good (see Watchdog).
  // The default prints the error and ends the process.
  std::function<void(const absl::Status&)> stuck;

  // If set, makes the model, in place of the MLP that the config describes.
  std::function<absl::StatusOr<std::unique_ptr<Model>>(Device&,
                                                       const ModelShape&)>
      make_model;
  // May replace or decorate the collectives of a job with several ranks.
  std::function<std::unique_ptr<Collectives>(std::unique_ptr<Collectives>)>
      wrap_collectives;

  // Where to record this rank's batches (see BatchRecord). May be empty.
  std::string record;
};

// Trains, resuming from the checkpoint if there is one. Every rank of the group
// must call Train. If it fails on one rank, it fails on all.
absl::StatusOr<TrainOutcome> Train(const TrainConfig& config,
                                   const RankOptions& options, Device& device,
                                   Group& group);

}  // namespace croupier

#endif  // CROUPIER_TRAINER_TRAIN_H_
