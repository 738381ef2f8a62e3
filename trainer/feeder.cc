#include "trainer/feeder.h"

#include <algorithm>
#include <utility>

#include "base/bytes.h"
#include "base/limits.h"
#include "base/text.h"
#include "client/interrupt.h"
#include "samples/schema.h"
#include "trainer/await.h"

namespace croupier {
namespace {

using enum LoopTimer::Activity;

// What cudaMalloc aligns to, which cuBLAS's fastest kernels want.
constexpr int64_t kAlignment = 256;
constexpr int kFirstField = 2;
// Packing a field of this size takes longer than starting a copy for it does.
constexpr int64_t kLeastDirectBytes = 256 * kKiB;

int64_t Elements(const v1::Field& field) {
  return RowBytes(field) / DTypeBytes(field.dtype());
}

kernels::Kernel ConvertKernel(v1::DType dtype,
                              const kernels::Convert<float>& like) {
  auto as = [&]<typename T>(T) -> kernels::Kernel {
    return kernels::Convert<T>{like.size,   reinterpret_cast<const T*>(like.in),
                               like.out,    like.width,
                               like.stride, like.scale,
                               like.shift};
  };
  switch (dtype) {
    case v1::DTYPE_INT8:
      return as(int8_t{});
    case v1::DTYPE_INT16:
      return as(int16_t{});
    case v1::DTYPE_UINT16:
      return as(uint16_t{});
    case v1::DTYPE_INT32:
      return as(int32_t{});
    case v1::DTYPE_UINT32:
      return as(uint32_t{});
    case v1::DTYPE_INT64:
      return as(int64_t{});
    case v1::DTYPE_UINT64:
      return as(uint64_t{});
    case v1::DTYPE_FLOAT16:
      return as(kernels::Half{});
    case v1::DTYPE_BFLOAT16:
      return as(kernels::BrainHalf{});
    case v1::DTYPE_FLOAT32:
      return like;
    case v1::DTYPE_FLOAT64:
      return as(double{});
    default:
      return as(uint8_t{});
  }
}

}  // namespace

struct Feeder::Slot {
  std::shared_ptr<char[]> pinned;
  std::shared_ptr<char[]> stored;
  std::shared_ptr<float[]> inputs;
  std::vector<const void*> fields;
  // `arrived` is recorded on the copy stream after the batch's arrival, and
  // `used` on the compute stream after the batch's last use.
  std::unique_ptr<Event> arrived;
  std::unique_ptr<Event> used;
  std::optional<DeviceBatch> batch;
};

Feeder::Feeder(Device& device, std::unique_ptr<Reader> reader,
               const FeederOptions& options)
    : device_(device), reader_(std::move(reader)), options_(options) {}

Feeder::~Feeder() {
  reader_->Cancel();
  absl::MutexLock lock(mutex_);
  stopping_ = true;
}

absl::StatusOr<std::unique_ptr<Feeder>> Feeder::Make(
    Device& device, std::unique_ptr<Reader> reader,
    const FeederOptions& options) {
  CROUPIER_RETURN_IF_ERROR(
      CheckRange("batch size", options.batch_size, 1, kMaxBatchSize));
  CROUPIER_RETURN_IF_ERROR(CheckRange("ring depth", options.depth, 1, 64));
  std::unique_ptr<Feeder> feeder(
      new Feeder(device, std::move(reader), options));
  std::vector<int64_t> row_bytes = {sizeof(int64_t), sizeof(float)};
  for (const v1::Field& field : feeder->reader_->schema().fields()) {
    if (IsVariable(field)) {
      return Invalid(
          "field ", Quote(field.name()), " is ", DescribeType(field),
          ", and only tensors of a fixed shape can be fed to a device");
    }
    row_bytes.push_back(RowBytes(field));
    feeder->width_ += Elements(field);
  }
  feeder->starts_ = {0};
  for (const int64_t bytes : row_bytes) {
    feeder->starts_.push_back(feeder->starts_.back() +
                              CeilDiv(bytes * options.batch_size, kAlignment) *
                                  kAlignment);
  }
  for (int i = 0; i < options.depth; ++i)
    CROUPIER_RETURN_IF_ERROR(feeder->AddSlot());
  feeder->reader_->SetTimes({});
  feeder->thread_ = std::jthread(&Feeder::Run, feeder.get());
  return feeder;
}

absl::Status Feeder::AddSlot() {
  Slot& slot = *slots_.emplace_back(std::make_unique<Slot>());
  CROUPIER_ASSIGN_OR_RETURN(
      slot.pinned, Allocate<char>(device_, starts_.back(), Memory::kPinned));
  CROUPIER_ASSIGN_OR_RETURN(slot.stored,
                            Allocate<char>(device_, starts_.back()));
  if (options_.convert) {
    CROUPIER_ASSIGN_OR_RETURN(
        slot.inputs, Allocate<float>(device_, options_.batch_size * width_));
  }
  CROUPIER_ASSIGN_OR_RETURN(slot.arrived, device_.MakeEvent());
  CROUPIER_ASSIGN_OR_RETURN(slot.used, device_.MakeEvent());
  for (size_t i = kFirstField; i + 1 < starts_.size(); ++i)
    slot.fields.push_back(&slot.stored[starts_[i]]);
  return absl::OkStatus();
}

absl::StatusOr<const DeviceBatch*> Feeder::Next() {
  const absl::Time start = absl::Now();
  auto ready = [this]() ABSL_SHARED_LOCKS_REQUIRED(mutex_) {
    return filled_ > released_ || end_;
  };
  while (true) {
    {
      absl::MutexLock lock(mutex_);
      if (std::exchange(holding_, false)) {
        device_.Record(Stream::kCompute,
                       *slots_[released_++ % options_.depth]->used);
      }
      loop_ = kWaiting;
      UpdateTimes();
      if (mutex_.AwaitWithTimeout(absl::Condition(&ready),
                                  InterruptScope::Slice())) {
        waited_ += absl::Now() - start;
        loop_ = filled_ == released_ ? kIdle : kStepping;
        UpdateTimes();
        if (filled_ == released_) {
          CROUPIER_RETURN_IF_ERROR(*end_);
          return nullptr;
        }
        Slot& slot = *slots_[released_ % options_.depth];
        device_.Wait(Stream::kCompute, *slot.arrived);
        holding_ = true;
        return &*slot.batch;
      }
    }
    CROUPIER_RETURN_IF_ERROR(InterruptScope::Check());
  }
}

void Feeder::Run() {
  auto free = [this]() ABSL_SHARED_LOCKS_REQUIRED(mutex_) {
    return filled_ - released_ < options_.depth || stopping_;
  };
  for (int64_t count = 0;; ++count) {
    SetCause(kWaiting);
    absl::StatusOr<std::optional<Batch>> batch = reader_->Next();
    SetCause(kStepping);
    absl::Status status = batch.status();
    const bool more = batch.ok() && batch->has_value();
    if (more) {
      if (absl::MutexLock lock(mutex_, absl::Condition(&free)); stopping_)
        return;
      status = Fill(*slots_[count % options_.depth], **std::move(batch));
    }
    absl::MutexLock lock(mutex_);
    if (!more || !status.ok()) {
      end_ = status;
      return;
    }
    ++filled_;
  }
}

bool Feeder::Stopping() {
  absl::MutexLock lock(mutex_);
  return stopping_;
}

void Feeder::SetCause(LoopTimer::Activity cause) {
  absl::MutexLock lock(mutex_);
  cause_ = cause;
  if (loop_ == kWaiting) UpdateTimes();
}

void Feeder::UpdateTimes() {
  const LoopTimer::Clock::time_point now = LoopTimer::Clock::now();
  timer_.Switch(loop_ == kWaiting ? cause_ : loop_, now);
  reader_->SetTimes(timer_.Read(now));
}

absl::Status Feeder::Fill(Slot& slot, Batch batch) {
  const int64_t size = batch.size();
  CROUPIER_RETURN_IF_ERROR(
      CheckRange("the reader's batch size", size, 0, options_.batch_size));
  // The pinned memory is free once the slot's previous batch has been copied
  // out of it.
  CROUPIER_RETURN_IF_ERROR(Await(
      [&]() -> absl::StatusOr<bool> {
        if (Stopping()) return absl::CancelledError();
        return device_.Reached(*slot.arrived);
      },
      absl::InfiniteDuration(), "a copy"));

  SetCause(kTransforming);
  char* pinned = slot.pinned.get();
  std::ranges::copy(AsBytes(batch.labels()), pinned);
  if (const std::vector<int64_t>& map = options_.labels; !map.empty()) {
    for (int64_t& label : std::span(reinterpret_cast<int64_t*>(pinned), size)) {
      label = label >= 0 && label < std::ssize(map) ? map[label] : -1;
    }
  }
  auto* weights = reinterpret_cast<float*>(pinned + starts_[1]);
  std::fill_n(weights, size, 1.0F);
  std::ranges::copy(batch.weights(), weights);
  std::fill_n(weights + size - batch.padding(), batch.padding(), 0.0F);

  // The slot keeps the batch, and so its shared memory, until the next Fill has
  // waited for these copies.
  const bool direct =
      options_.direct && !slot.fields.empty() && size > 0 &&
      starts_.back() >= kLeastDirectBytes * std::ssize(slot.fields) &&
      registered_.Add(batch.slot());
  device_.Wait(Stream::kCopy, *slot.used);
  for (int i = 0; i < std::ssize(slot.fields); ++i) {
    const std::string_view bytes = batch.field(i).bytes();
    const int64_t start = starts_[kFirstField + i];
    if (direct) {
      device_.Copy(Stream::kCopy, &slot.stored[start], bytes.data(),
                   std::ssize(bytes));
    } else {
      std::ranges::copy(bytes, pinned + start);
    }
  }
  device_.Copy(Stream::kCopy, slot.stored.get(), pinned,
               direct ? starts_[kFirstField] : starts_.back());
  int64_t column = 0;
  for (int i = 0; options_.convert && i < std::ssize(slot.fields); ++i) {
    const v1::Field& field = batch.schema().fields(i);
    const int64_t width = Elements(field);
    const float range = field.dtype() == v1::DTYPE_UINT8 ? 255 : 1;
    device_.Launch(
        Stream::kCopy,
        ConvertKernel(field.dtype(),
                      {size * width, static_cast<const float*>(slot.fields[i]),
                       &slot.inputs[column], width, width_,
                       1 / (range * options_.deviation),
                       -options_.mean / options_.deviation}));
    column += width;
  }
  device_.Record(Stream::kCopy, *slot.arrived);
  slot.batch = {std::move(batch), slot.inputs.get(),
                reinterpret_cast<int64_t*>(slot.stored.get()),
                reinterpret_cast<float*>(&slot.stored[starts_[1]]),
                slot.fields};
  return absl::OkStatus();
}

}  // namespace croupier
