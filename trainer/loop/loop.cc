#include "trainer/loop/loop.h"

#include <cmath>
#include <utility>

#include "absl/time/clock.h"
#include "base/bytes.h"
#include "base/names.h"
#include "base/status.h"
#include "client/interrupt.h"

namespace croupier {
namespace {

absl::Status Diverged(std::string_view how) {
  return Conflict(
      how,
      ": lower --lr, scale the inputs with --mean and --std, or look for NaN "
      "in them; "
      "a checkpoint from after the loss began to grow is no use either");
}

}  // namespace

Loop::Loop(Parts parts)
    : parts_(std::move(parts)),
      start_(absl::Now()),
      earlier_seconds_(parts_.progress.train_seconds()),
      last_{start_, start_, start_},
      logged_(start_) {
  const double most = parts_.config.max_train_time;
  due_[kTimeUp] = most > 0 && earlier_seconds_ >= most;
}

bool Loop::Finished() const {
  const TrainConfig& config = parts_.config;
  return due_[kTimeUp] ||
         (config.max_train_steps > 0 &&
          parts_.step >= config.max_train_steps) ||
         (config.num_epochs > 0 && parts_.epoch >= config.num_epochs);
}

absl::StatusOr<TrainOutcome> Loop::Run() {
  while (!Finished() && !due_[kInterrupt]) {
    CROUPIER_ASSIGN_OR_RETURN(const DeviceBatch* batch, NextBatch());
    // Take the epoch from the batch: after a resume, the tail may have left no
    // step in the checkpoint's epoch.
    parts_.epoch = batch->host.epoch();
    if (Finished()) break;
    parts_.watchdog->Tick();
    CROUPIER_RETURN_IF_ERROR(Step(*batch));
    parts_.watchdog->Tick();
    CROUPIER_RETURN_IF_ERROR(Collect(Learner::kMostInFlight - 1));
    if (due_[kValidate] || due_[kSave]) {
      CROUPIER_RETURN_IF_ERROR(Collect(0));
      // A finished job saves below instead, since its last checkpoint must come
      // after its last lines of metrics.
      if (!Finished()) CROUPIER_RETURN_IF_ERROR(ValidateAndSave());
    }
  }
  CROUPIER_RETURN_IF_ERROR(Collect(0));
  if (!last_batch_) {
    parts_.report.Say(
        "The checkpoint is at the end: there is nothing left to train.");
    // The run that finished has already written the metrics file's last line.
    parts_.report.CloseFile();
    CROUPIER_RETURN_IF_ERROR(Validate());
    return TrainOutcome{parts_.step};
  }
  // Only a finished job logs and validates here, so that an interrupted job
  // that is resumed leaves the same lines as an undisturbed one.
  if (Finished()) {
    CROUPIER_RETURN_IF_ERROR(Log());
    due_[kValidate] = true;
  }
  due_[kSave] = true;
  CROUPIER_RETURN_IF_ERROR(ValidateAndSave());
  if (!Finished()) {
    parts_.report.Say(absl::StrCat(
        "Stopped after step ", parts_.step,
        parts_.checkpoints ? ". The same command resumes from there."
                           : ", with no --checkpoint-dir to resume from."));
  }
  return TrainOutcome{parts_.step, !Finished()};
}

// A scheduler often ends the server and the job at once. No step then comes in
// which the ranks could vote to stop, but the steps so far can still be saved.
absl::StatusOr<const DeviceBatch*> Loop::NextBatch() {
  const absl::Time patience =
      absl::Now() + absl::Seconds(NamesPipeline(parts_.config.source) ? 1 : 5);
  const InterruptScope scope([this, &patience] {
    return !parts_.group->Check().ok() ||
           (absl::Now() > patience && parts_.stop && parts_.stop());
  });
  absl::StatusOr<const DeviceBatch*> batch = parts_.training->Next();
  if (batch.ok())
    return *batch ? batch : absl::InternalError("the stream has ended");
  if (parts_.checkpoints && last_batch_ && Collect(0).ok() && Save().ok()) {
    parts_.report.Say(absl::StrCat("Saved after step ", parts_.step, "."));
  }
  if (!absl::IsCancelled(batch.status())) return batch;
  CROUPIER_RETURN_IF_ERROR(parts_.group->Check());
  return absl::UnavailableError(
      "asked to stop while the server was sending no batch");
}

absl::Status Loop::Step(const DeviceBatch& batch) {
  const Batch& host = last_batch_.emplace(batch.host);
  CROUPIER_RETURN_IF_ERROR(CheckLabels(host));
  CROUPIER_RETURN_IF_ERROR(parts_.record.Add(host));
  const double rate = parts_.schedule.At(parts_.step);
  const int64_t step = ++parts_.step;
  parts_.epoch += host.last_in_epoch() ? 1 : 0;
  in_flight_[step % Learner::kMostInFlight] = {
      {.step = step, .epoch = host.epoch(), .rate = rate},
      host.global_real_samples(),
      Due(parts_.config.log, host)};
  if (Due(parts_.config.validation, host)) due_.set(kValidate);
  if (Due(parts_.config.checkpoint, host)) due_.set(kSave);
  return parts_.learner->Step(batch, step, static_cast<float>(rate),
                              CastVotes());
}

absl::Status Loop::CheckLabels(const Batch& batch) const {
  const std::span<const int64_t> labels = batch.labels();
  for (size_t i = 0; i < labels.size(); ++i) {
    if (labels[i] >= 0 && labels[i] < parts_.classes) continue;
    return Conflict("the sample with key ", batch.keys()[i], " has the label ",
                    labels[i], ", but the classes are 0 to ",
                    parts_.classes - 1, " (--classes)");
  }
  return absl::OkStatus();
}

bool Loop::Due(const Cadence& cadence, const Batch& batch) const {
  return (cadence.steps > 0 && parts_.step % cadence.steps == 0) ||
         (cadence.epochs > 0 && batch.last_in_epoch() &&
          parts_.epoch % cadence.epochs == 0);
}

// Only rank 0 votes by the clock. Otherwise each rank's clock would set off the
// same action again.
Votes Loop::CastVotes() {
  Votes votes;
  votes[kInterrupt] = parts_.stop && parts_.stop();
  if (parts_.group->rank() != 0) return votes;
  const TrainConfig& config = parts_.config;
  const absl::Time now = absl::Now();
  for (const auto& [vote, secs] :
       {std::pair(kLog, config.log.secs),
        {kValidate, config.validation.secs},
        {kSave, parts_.checkpoints ? config.checkpoint.secs : 0}}) {
    votes[vote] = secs > 0 && now - last_[vote] >= absl::Seconds(secs);
    if (votes[vote]) last_[vote] = now;
  }
  votes[kTimeUp] =
      config.max_train_time > 0 && TrainSeconds() >= config.max_train_time;
  return votes;
}

absl::Status Loop::Collect(int64_t left) {
  Learner& learner = *parts_.learner;
  trainer::Checkpoint& progress = parts_.progress;
  while (learner.in_flight() > left) {
    const InFlight& step = in_flight_[(parts_.step + 1 - learner.in_flight()) %
                                      Learner::kMostInFlight];
    CROUPIER_ASSIGN_OR_RETURN(const StepResult result, learner.Collect());
    if (!std::isfinite(result.loss)) {
      return Diverged(absl::StrCat("the loss of step ", step.line.step, " is ",
                                   result.loss));
    }
    progress.set_unlogged_loss(progress.unlogged_loss() +
                               double{result.loss} * step.samples);
    progress.set_unlogged_samples(progress.unlogged_samples() + step.samples);
    samples_timed_ += step.samples;
    collected_ = step.line;
    due_ |= result.votes;
    if (step.logs || result.votes[kLog]) CROUPIER_RETURN_IF_ERROR(Log());
  }
  return absl::OkStatus();
}

absl::Status Loop::Log() {
  trainer::Checkpoint& progress = parts_.progress;
  if (progress.unlogged_samples() == 0) return absl::OkStatus();
  const absl::Time now = absl::Now();
  const absl::Duration elapsed =
      std::max(now - std::exchange(logged_, now), absl::Nanoseconds(1));
  const absl::Duration waited = parts_.training->waited();
  LossLine line = collected_;
  line.loss = progress.unlogged_loss() / progress.unlogged_samples();
  line.samples_per_second =
      std::exchange(samples_timed_, 0) / absl::ToDoubleSeconds(elapsed);
  line.data_wait = absl::FDivDuration(
      waited - std::exchange(waited_before_, waited), elapsed);
  progress.clear_unlogged_loss();
  progress.clear_unlogged_samples();
  return parts_.report.Loss(line);
}

absl::Status Loop::ValidateAndSave() {
  const absl::Time start = absl::Now();
  for (const auto& [vote, act] :
       {std::pair(kValidate, &Loop::Validate), {kSave, &Loop::Save}}) {
    if (!due_[vote]) continue;
    CROUPIER_RETURN_IF_ERROR((this->*act)());
    due_.reset(vote);
    last_[vote] = absl::Now();
  }
  // Time spent validating and saving does not count towards the samples per
  // second.
  logged_ += absl::Now() - start;
  return absl::OkStatus();
}

absl::Status Loop::Validate() {
  if (!parts_.validation ||
      std::exchange(validated_step_, parts_.step) == parts_.step) {
    return absl::OkStatus();
  }
  int64_t samples = 0;
  for (bool more = true; more;) {
    CROUPIER_ASSIGN_OR_RETURN(const DeviceBatch* batch,
                              parts_.validation->Next());
    if (batch == nullptr)
      return absl::InternalError("the validation stream has ended");
    parts_.learner->Score(*batch);
    samples += batch->host.global_real_samples();
    more = !batch->host.last_in_epoch();
  }
  CROUPIER_ASSIGN_OR_RETURN(int64_t hits, parts_.learner->CollectHits());
  CROUPIER_ASSIGN_OR_RETURN(
      hits, parts_.group->Reduce("validation", hits, std::plus<>()));
  return parts_.report.Validation(parts_.step, hits, samples);
}

absl::Status Loop::Save() {
  if (!parts_.checkpoints) return absl::OkStatus();
  trainer::Checkpoint checkpoint = parts_.progress;
  checkpoint.set_cursor(last_batch_->cursor());
  checkpoint.set_train_seconds(TrainSeconds());
  CROUPIER_ASSIGN_OR_RETURN(*checkpoint.mutable_state(),
                            parts_.learner->GetState());
  const std::string& state = checkpoint.state();
  for (size_t i = 0; i < state.size() / sizeof(float); ++i) {
    if (std::isfinite(Load<float>(state.data(), i))) continue;
    return Diverged(
        absl::StrCat("the model is not finite after step ", parts_.step));
  }
  return parts_.checkpoints->Write(checkpoint);
}

double Loop::TrainSeconds() const {
  return earlier_seconds_ + absl::ToDoubleSeconds(absl::Now() - start_);
}

}  // namespace croupier
