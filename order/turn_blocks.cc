#include "order/turn_blocks.h"

#include <algorithm>

#include "absl/numeric/int128.h"
#include "order/split_mix.h"

namespace croupier {
namespace {

using absl::uint128;

// Returns the block of an item, where block b starts at b * items / blocks.
uint64_t BlockOf(uint64_t item, uint64_t items, uint64_t blocks) {
  return static_cast<uint64_t>((uint128(item + 1) * blocks - 1) / items);
}

}  // namespace

uint64_t TurnBlocks::Start(uint64_t block) const {
  return static_cast<uint64_t>(uint128(block) * positions_ / blocks_);
}

uint64_t TurnBlocks::Offset(uint64_t block, uint64_t length) const {
  return absl::Uint128High64(uint128(SplitMix(key_, block)) * length);
}

// The end counts as the start of one more block, whose pick is not before it.
int64_t TurnBlocks::PicksBefore(int64_t position) const {
  const auto block =
      static_cast<int64_t>(BlockOf(position, positions_, blocks_));
  return block + (PositionOfPick(block) < position ? 1 : 0);
}

int64_t TurnBlocks::PositionOfPick(int64_t number) const {
  const uint64_t start = Start(number);
  return static_cast<int64_t>(start +
                              Offset(number, Start(number + 1) - start));
}

int64_t TurnBlocks::PositionOfOther(int64_t number) const {
  const auto block =
      static_cast<int64_t>(BlockOf(number, positions_ - blocks_, blocks_));
  const int64_t position = number + block;
  return position + (PositionOfPick(block) <= position ? 1 : 0);
}

int64_t TurnBlocks::Mark(int64_t first, std::span<uint32_t> picked) const {
  std::ranges::fill(picked, 0);
  const uint64_t least = positions_ / blocks_;
  const uint64_t spare = positions_ % blocks_;
  uint64_t block = BlockOf(first, positions_, blocks_);
  uint64_t start = Start(block);
  // The products may wrap round, but their difference is below `blocks_`.
  uint64_t rest = block * positions_ - start * blocks_;
  auto before = static_cast<int64_t>(block);
  for (const uint64_t end = first + picked.size(); start < end; ++block) {
    rest += spare;
    const auto longer = static_cast<uint64_t>(rest >= blocks_);
    rest -= blocks_ & -longer;
    const int64_t index =
        static_cast<int64_t>(start + Offset(block, least + longer)) - first;
    if (index < 0) {
      ++before;
    } else if (index < std::ssize(picked)) {
      picked[index] = 1;
    }
    start += least + longer;
  }
  return before;
}

}  // namespace croupier
