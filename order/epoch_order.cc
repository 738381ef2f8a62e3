#include "order/epoch_order.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <ranges>
#include <utility>

#include "base/bytes.h"
#include "base/limits.h"
#include "base/status.h"

namespace croupier {
namespace {

// These tags keep the keys of the two shuffles apart.
constexpr uint64_t kPartitionShuffle = 1;
constexpr uint64_t kSampleShuffle = 2;

// Returns the last index in [0, count) whose `start` is at most `value`.
template <typename Start>
int64_t LastStartingBy(int64_t count, int64_t value, Start start) {
  auto indices = std::views::iota(int64_t{1}, count);
  return std::ranges::upper_bound(indices, value, {}, start) - indices.begin();
}

Permutation PartitionOrder(const Layout& layout, const Shuffle& shuffle,
                           int64_t epoch) {
  return {layout.partitions(), HashKey({kPartitionShuffle, shuffle.seed,
                                        static_cast<uint64_t>(epoch)})};
}

}  // namespace

void Window::Locate(std::span<int64_t> positions, Place* places) const {
  for (int64_t& position : positions) position -= begin_;
  if (permutation_) permutation_->ApplyAll(positions);
  const int shift = hint_shift_;
  if (hints_.empty()) {
    // Samples are renumbered as if the short partition were full. The loop
    // compiles to vector instructions.
    const int64_t gap_at = gap_at_;
    const int64_t gap = gap_;
    const auto mask = static_cast<uint32_t>((uint64_t{1} << shift) - 1);
    for (int64_t at : positions) {
      const uint64_t sample = at + (((gap_at - 1 - at) >> 63) & gap);
      *places++ = {static_cast<uint32_t>(sample >> shift),
                   static_cast<uint32_t>(sample) & mask};
    }
    return;
  }
  for (int64_t sample : positions) {
    uint32_t slot = hints_[sample >> shift];
    while (starts_[slot + 1] <= sample) ++slot;
    *places++ = {slot, static_cast<uint32_t>(sample - starts_[slot])};
  }
}

void Window::Index(int64_t uniform_size) {
  const int64_t slots = std::ssize(partitions_);
  const int64_t samples = starts_.back();
  if (std::has_single_bit(static_cast<uint64_t>(uniform_size))) {
    hint_shift_ = std::countr_zero(static_cast<uint64_t>(uniform_size));
    gap_ = slots * uniform_size - samples;
    for (int64_t slot = 0; slot < slots; ++slot) {
      if (starts_[slot + 1] - starts_[slot] < uniform_size)
        gap_at_ = starts_[slot + 1];
    }
    return;
  }
  // Many hints for each partition make a wrong first guess rare.
  const int64_t most_hints = std::max(slots, std::min(slots * 64, 16 * kKiB));
  hint_shift_ = std::bit_width(static_cast<uint64_t>(samples / most_hints));
  uint32_t slot = 0;
  for (int64_t i = 0; i < samples; i += int64_t{1} << hint_shift_) {
    while (starts_[slot + 1] <= i) ++slot;
    hints_.push_back(slot);
  }
}

int64_t Window::PositionOf(Place place) const {
  int64_t sample = starts_[place.slot] + place.row;
  return begin_ + (permutation_ ? permutation_->Invert(sample) : sample);
}

absl::Status EpochOrder::Check(const Layout& layout, const Shuffle& shuffle,
                               const Recut& cut) {
  if (cut != Recut() &&
      (!shuffle.enabled || cut.first_turn >= layout.partitions() ||
       cut.end_turn > layout.partitions() ||
       cut.end_turn - cut.first_turn > kMaxWindow))
    return Invalid("the cursor has a window that its source cannot have");
  if (shuffle.window < 1) {
    return Invalid("window ", shuffle.window,
                   " is out of range: it must be at least 1");
  }
  if (shuffle.enabled &&
      std::min(shuffle.window, layout.partitions()) > kMaxWindow) {
    return OverLimit("a window may hold at most ", kMaxWindow,
                     " partitions: lower --window from ", shuffle.window);
  }
  return absl::OkStatus();
}

EpochOrder::EpochOrder(Layout layout, const Shuffle& shuffle, int64_t epoch,
                       const Recut& cut)
    : layout_(std::move(layout)),
      shuffle_(shuffle),
      epoch_(epoch),
      cut_(cut),
      begun_(cut.end_turn > cut.first_turn ? 1 : 0),
      windows_(layout_.partitions()),
      last_turn_(layout_.partitions() - 1) {
  if (!shuffle.enabled) return;
  windows_ =
      begun_ + CeilDiv(layout_.partitions() - cut.end_turn, shuffle.window);
  partition_order_ = PartitionOrder(layout_, shuffle, epoch);
  last_turn_ = TurnOf(layout_.partitions() - 1);
  if (layout_.uniform_size() > 0) return;
  int64_t begin = 0;
  for (int64_t partition : PartitionsOfTurns(0, cut.first_turn))
    begin += layout_.Size(partition);
  for (int64_t window = 0; window < windows_; ++window) {
    begins_.push_back(begin);
    for (int64_t partition : PartitionsOf(window)) {
      begin += layout_.Size(partition);
    }
  }
}

// After the cut, the first (partitions mod windows) windows hold one partition
// more.
int64_t EpochOrder::FirstTurn(int64_t window) const {
  if (window < begun_) return cut_.first_turn;
  const int64_t before = window - begun_;
  const int64_t windows = std::max<int64_t>(windows_ - begun_, 1);
  const int64_t turns = layout_.partitions() - cut_.end_turn;
  return cut_.end_turn + before * (turns / windows) +
         std::min(before, turns % windows);
}

Recut EpochOrder::CutAt(int64_t position) const {
  if (!shuffle_.enabled) return {};
  const int64_t window = WindowOf(position);
  return {FirstTurn(window),
          FirstTurn(position == Begin(window) ? window : window + 1),
          cut_.index + window};
}

int64_t EpochOrder::TurnOf(int64_t partition) const {
  return partition_order_ ? partition_order_->Invert(partition) : partition;
}

int64_t EpochOrder::Begin(int64_t window) const {
  if (!shuffle_.enabled) return layout_.Start(window);
  if (!begins_.empty()) return begins_[window];
  int64_t turn = FirstTurn(window);
  int64_t shortfall =
      layout_.uniform_size() - layout_.Size(layout_.partitions() - 1);
  return turn * layout_.uniform_size() - (last_turn_ < turn ? shortfall : 0);
}

int64_t EpochOrder::WindowOf(int64_t position) const {
  if (!shuffle_.enabled) return layout_.PartitionOf(position);
  return LastStartingBy(windows_, position,
                        [this](int64_t window) { return Begin(window); });
}

std::vector<int64_t> EpochOrder::PartitionsOf(int64_t window) const {
  return PartitionsOfTurns(FirstTurn(window), FirstTurn(window + 1));
}

std::vector<int64_t> EpochOrder::PartitionsOfTurns(int64_t first,
                                                   int64_t end) const {
  std::vector<int64_t> partitions(end - first);
  std::iota(partitions.begin(), partitions.end(), first);
  if (partition_order_) partition_order_->ApplyAll(partitions);
  return partitions;
}

std::vector<int64_t> EpochOrder::PartitionsAfter(int64_t window) const {
  if (window + 1 < windows_) return PartitionsOf(window + 1);
  const int64_t all = layout_.partitions();
  std::vector<int64_t> partitions(
      shuffle_.enabled ? CeilDiv(all, CeilDiv(all, shuffle_.window)) : 1);
  std::iota(partitions.begin(), partitions.end(), 0);
  if (shuffle_.enabled)
    PartitionOrder(layout_, shuffle_, epoch_ + 1).ApplyAll(partitions);
  return partitions;
}

Window EpochOrder::MakeWindow(int64_t window) const {
  Window made;
  made.index_ = window;
  made.begin_ = Begin(window);
  made.partitions_ = PartitionsOf(window);
  made.starts_.push_back(0);
  for (int64_t partition : made.partitions_) {
    made.starts_.push_back(made.starts_.back() + layout_.Size(partition));
  }
  const int64_t samples = made.starts_.back();

  made.Index(layout_.uniform_size());
  if (shuffle_.enabled) {
    made.permutation_.emplace(
        samples,
        HashKey({kSampleShuffle, shuffle_.seed, static_cast<uint64_t>(epoch_),
                 static_cast<uint64_t>(cut_.index + window)}));
  }
  return made;
}

std::shared_ptr<const Window> EpochOrder::SharedWindow(int64_t window) const {
  absl::MutexLock lock(mutex_);
  std::erase_if(in_use_,
                [](const auto& entry) { return entry.second.expired(); });
  for (const auto& [index, known] : in_use_) {
    if (index != window) continue;
    if (auto shared = known.lock()) return shared;
  }
  auto made = std::make_shared<const Window>(MakeWindow(window));
  in_use_.emplace_back(window, made);
  return made;
}

std::vector<int64_t> EpochOrder::PositionsOf(int64_t sample,
                                             int64_t count) const {
  const int64_t partition = layout_.PartitionOf(sample);
  const int64_t turn = TurnOf(partition);
  if (turn < cut_.first_turn) return {};
  const int64_t window = LastStartingBy(
      windows_, turn, [this](int64_t index) { return FirstTurn(index); });
  const Window made = MakeWindow(window);
  Place place = {static_cast<uint32_t>(turn - FirstTurn(window)),
                 static_cast<uint32_t>(sample - layout_.Start(partition))};
  std::vector<int64_t> positions(count);
  for (int64_t& position : positions) {
    position = made.PositionOf(place);
    ++place.row;
  }
  return positions;
}

}  // namespace croupier
