#include "trainer/loop/learner.h"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <utility>

#include "trainer/await.h"

namespace croupier {
namespace {

constexpr int64_t kTrailer = kernels::Set::kMost;

}  // namespace

absl::StatusOr<std::unique_ptr<Learner>> Learner::Make(
    Device& device, Group& group, std::unique_ptr<Collectives> collectives,
    std::unique_ptr<Model> model, const ModelShape& shape,
    Optimizer optimizer) {
  std::unique_ptr<Learner> made(new Learner(device, group));
  Learner& it = *made;
  it.collectives_ = std::move(collectives);
  it.model_ = std::move(model);
  it.shape_ = shape;
  it.optimizer_ = optimizer;
  CROUPIER_RETURN_IF_ERROR(CheckRange(
      "number of parameters", it.model_->parameters(), 1, kMaxParameters));
  const int64_t state = it.StateBytes();
  CROUPIER_ASSIGN_OR_RETURN(it.state_,
                            Allocate<float>(device, state / sizeof(float)));
  CROUPIER_ASSIGN_OR_RETURN(it.gradients_,
                            Allocate<float>(device, Summed(*it.model_)));
  CROUPIER_ASSIGN_OR_RETURN(it.losses_, Allocate<float>(device, shape.rows));
  CROUPIER_ASSIGN_OR_RETURN(it.ones_, Allocate<float>(device, shape.rows));
  CROUPIER_ASSIGN_OR_RETURN(it.hits_, Allocate<int64_t>(device, shape.rows));
  CROUPIER_ASSIGN_OR_RETURN(
      it.results_,
      Allocate<float>(device, kMostInFlight * kTrailer, Memory::kPinned));
  CROUPIER_ASSIGN_OR_RETURN(
      it.staging_,
      Allocate<char>(device,
                     std::max<int64_t>(state, shape.rows * sizeof(int64_t)),
                     Memory::kPinned));
  for (std::unique_ptr<Event>& event : it.stepped_) {
    CROUPIER_ASSIGN_OR_RETURN(event, device.MakeEvent());
  }
  CROUPIER_ASSIGN_OR_RETURN(it.handover_, device.MakeEvent());
  device.Launch(Stream::kCompute, kernels::Fill{shape.rows, it.ones_.get(), 1});
  return made;
}

Learner::~Learner() {
  if (collectives_) collectives_->Abort();
}

absl::Status Learner::Step(const DeviceBatch& batch, int64_t step, float rate,
                           Votes votes) {
  const int64_t parameters = model_->parameters();
  float* trailer = &gradients_[parameters];
  kernels::Set start = {kTrailer, trailer, {}};
  for (size_t i = 0; i < votes.size(); ++i)
    start.values[1 + i] = votes[i] ? 1 : 0;
  device_.Launch(Stream::kCompute, start);

  absl::Status status;
  int64_t unsent = parameters + kTrailer;
  auto send = [&](int64_t from) {
    if (status.ok() && from < unsent)
      status = AllReduce(from, std::exchange(unsent, from));
  };
  // Padding comes last, so leaving it out just makes the batch shorter.
  const int64_t size = batch.host.size() - batch.host.padding();
  const float scale =
      1.0F / static_cast<float>(batch.host.global_real_samples());
  // The loop runs once even for an empty batch, so that this rank makes the
  // same all-reduce calls as the others.
  for (int64_t first = 0; first == 0 || first < size; first += shape_.rows) {
    const int64_t rows = std::min(shape_.rows, size - first);
    const float* inputs = batch.inputs + first * shape_.inputs;
    float* logits = model_->Forward(state_.get(), inputs, rows);
    if (rows > 0) {
      device_.Launch(Stream::kCompute,
                     kernels::SoftmaxLoss{
                         rows, shape_.classes, logits, batch.labels + first,
                         batch.weights + first, scale, losses_.get()});
      device_.Multiply({.rows = 1,
                        .columns = 1,
                        .inner = rows,
                        .left = ones_.get(),
                        .right = losses_.get(),
                        .out = trailer,
                        .add = true});
    }
    const bool last = first + rows == size;
    model_->Backward(state_.get(), inputs, rows, gradients_.get(),
                     [&](int64_t from) {
                       if (last && unsent - from >= kBucket) send(from);
                     });
  }
  send(0);
  CROUPIER_RETURN_IF_ERROR(status);
  if (collectives_) {
    device_.Record(Stream::kCollective, *handover_);
    device_.Wait(Stream::kCompute, *handover_);
  }

  device_.Launch(Stream::kCompute,
                 optimizer_.Update(step, rate, parameters, state_.get(),
                                   gradients_.get()));
  const int64_t slot = queued_++ % kMostInFlight;
  device_.Copy(Stream::kCompute, &results_[slot * kTrailer], trailer,
               kTrailer * sizeof(float));
  device_.Record(Stream::kCompute, *stepped_[slot]);
  return absl::OkStatus();
}

absl::Status Learner::AllReduce(int64_t begin, int64_t end) {
  if (!collectives_) return absl::OkStatus();
  device_.Record(Stream::kCompute, *handover_);
  device_.Wait(Stream::kCollective, *handover_);
  return collectives_->AllReduce(&gradients_[begin], end - begin);
}

absl::StatusOr<StepResult> Learner::Collect() {
  const int64_t slot = collected_++ % kMostInFlight;
  CROUPIER_RETURN_IF_ERROR(Await(*stepped_[slot]));
  const float* trailer = &results_[slot * kTrailer];
  StepResult result = {trailer[0]};
  for (size_t i = 0; i < result.votes.size(); ++i)
    result.votes[i] = trailer[1 + i] > 0;
  return result;
}

void Learner::Score(const DeviceBatch& batch) {
  const int64_t size = batch.host.size() - batch.host.padding();
  for (int64_t first = 0; first < size; first += shape_.rows) {
    const int64_t rows = std::min(shape_.rows, size - first);
    const float* logits = model_->Forward(
        state_.get(), batch.inputs + first * shape_.inputs, rows);
    device_.Launch(Stream::kCompute,
                   kernels::CountHits{rows, shape_.classes, logits,
                                      batch.labels + first, hits_.get()});
  }
}

absl::StatusOr<int64_t> Learner::CollectHits() {
  const int64_t bytes = shape_.rows * int64_t{sizeof(int64_t)};
  device_.Copy(Stream::kCompute, staging_.get(), hits_.get(), bytes);
  CROUPIER_RETURN_IF_ERROR(Drain());
  auto* hits = reinterpret_cast<int64_t*>(staging_.get());
  const int64_t total = std::reduce(hits, hits + shape_.rows);
  std::fill_n(hits, shape_.rows, 0);
  device_.Copy(Stream::kCompute, hits_.get(), hits, bytes);
  CROUPIER_RETURN_IF_ERROR(Drain());
  return total;
}

int64_t Learner::StateBytes() const {
  return model_->parameters() * (1 + optimizer_.moments()) *
         int64_t{sizeof(float)};
}

absl::Status Learner::Initialise(uint64_t seed) {
  std::string state(StateBytes(), '\0');
  model_->Initialise(seed, {reinterpret_cast<float*>(state.data()),
                            static_cast<size_t>(model_->parameters())});
  return SetState(state);
}

absl::Status Learner::SetState(std::string_view state) {
  if (std::ssize(state) != StateBytes()) {
    return Conflict("the saved model and optimizer have ",
                    state.size() / sizeof(float), " numbers, but these have ",
                    StateBytes() / sizeof(float));
  }
  std::ranges::copy(state, staging_.get());
  device_.Copy(Stream::kCompute, state_.get(), staging_.get(), StateBytes());
  return Drain();
}

absl::StatusOr<std::string> Learner::GetState() {
  device_.Copy(Stream::kCompute, staging_.get(), state_.get(), StateBytes());
  CROUPIER_RETURN_IF_ERROR(Drain());
  return std::string(staging_.get(), StateBytes());
}

absl::Status Learner::Drain() {
  device_.Record(Stream::kCompute, *handover_);
  return Await(*handover_);
}

absl::Status Learner::Await(Event& event) {
  return croupier::Await(
      [&]() -> absl::StatusOr<bool> {
        CROUPIER_ASSIGN_OR_RETURN(const bool reached, device_.Reached(event));
        if (!reached) CROUPIER_RETURN_IF_ERROR(group_.Check());
        // An all-reduce that has failed may still end, with arbitrary numbers.
        if (collectives_) CROUPIER_RETURN_IF_ERROR(collectives_->Check());
        return reached;
      },
      group_.timeout(), "a step");
}

}  // namespace croupier
