#include "order/permutation.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>

#include "absl/base/attributes.h"
#include "absl/numeric/int128.h"
#include "order/split_mix.h"

namespace croupier {
namespace {

using Network = Permutation::Network;

constexpr int64_t kLargestTable = 1024;

uint64_t Draw(uint64_t& state) { return Mix(state += kGoldenRatio); }

// The round function. Only the result's high bits are well mixed, so callers
// use only the high bits.
ABSL_ATTRIBUTE_ALWAYS_INLINE inline uint32_t Scramble(uint32_t half,
                                                      uint64_t key) {
  uint32_t x = (half + static_cast<uint32_t>(key)) * 0x85ebca6bU;
  return (x ^ (x >> 15) ^ static_cast<uint32_t>(key >> 32)) * 0xc2b2ae35U;
}

// The masks of even and odd rounds. The high half takes its mask by modular
// addition, which reaches odd permutations where XOR alone would not.
ABSL_ATTRIBUTE_ALWAYS_INLINE inline uint32_t HighMask(const Network& network,
                                                      int round, uint32_t low) {
  return (uint64_t{Scramble(low, network.keys[round])} * network.high_size) >>
         32;
}

ABSL_ATTRIBUTE_ALWAYS_INLINE inline uint32_t LowMask(const Network& network,
                                                     int round, uint32_t high) {
  return Scramble(high, network.keys[round]) >> (32 - network.low_bits);
}

// Returns sum % modulus. Requires sum < 2 * modulus.
ABSL_ATTRIBUTE_ALWAYS_INLINE inline uint32_t Reduce(uint32_t sum,
                                                    uint32_t modulus) {
  return std::min(sum, sum - modulus);
}

// One pass of kLanes values through the network, written as plain loops that
// the compiler turns into each instruction set's vectors.
template <int kLanes>
ABSL_ATTRIBUTE_ALWAYS_INLINE inline void Forward(const Network& network,
                                                 int64_t* values) {
  std::array<uint32_t, kLanes> low;
  std::array<uint32_t, kLanes> high;
  for (int i = 0; i < kLanes; ++i) {
    low[i] = values[i] & ((1U << network.low_bits) - 1);
    high[i] = static_cast<uint64_t>(values[i]) >> network.low_bits;
  }
  for (int round = 0; round < Network::kRounds; round += 2) {
    for (int i = 0; i < kLanes; ++i) {
      high[i] =
          Reduce(high[i] + HighMask(network, round, low[i]), network.high_size);
    }
    for (int i = 0; i < kLanes; ++i) {
      low[i] ^= LowMask(network, round + 1, high[i]);
    }
  }
  for (int i = 0; i < kLanes; ++i) {
    values[i] = (int64_t{high[i]} << network.low_bits) | low[i];
  }
}

int64_t Backward(const Network& network, int64_t value) {
  uint32_t low = value & ((1U << network.low_bits) - 1);
  uint32_t high = value >> network.low_bits;
  for (int round = Network::kRounds - 2; round >= 0; round -= 2) {
    low ^= LowMask(network, round + 1, high);
    high = Reduce(high + network.high_size - HighMask(network, round, low),
                  network.high_size);
  }
  return (int64_t{high} << network.low_bits) | low;
}

// A value that the network sends past the end goes through the network again,
// until the value is back in range. This "cycle walking" keeps the mapping a
// bijection.
int64_t Walk(const Network& network, int64_t size, int64_t value) {
  do {
    Forward<1>(network, &value);
  } while (value >= size);
  return value;
}

ABSL_ATTRIBUTE_ALWAYS_INLINE inline void WalkAll(const Network network,
                                                 int64_t size,
                                                 std::span<int64_t> values) {
  constexpr size_t kLanes = 64;
  for (; values.size() >= kLanes; values = values.subspan(kLanes)) {
    Forward<kLanes>(network, values.data());
    int64_t signs = 0;
    for (int64_t value : values.first<kLanes>()) signs |= size - 1 - value;
    if (signs >= 0) continue;
    for (int64_t& value : values.first<kLanes>()) {
      if (value >= size) value = Walk(network, size, value);
    }
  }
  for (int64_t& value : values) value = Walk(network, size, value);
}

#ifdef __x86_64__
[[gnu::target("avx2")]] void WalkAvx2(const Network& network, int64_t size,
                                      std::span<int64_t> values) {
  WalkAll(network, size, values);
}

[[gnu::target("avx512f")]] void WalkAvx512(const Network& network, int64_t size,
                                           std::span<int64_t> values) {
  WalkAll(network, size, values);
}
#endif

}  // namespace

uint64_t HashKey(std::initializer_list<uint64_t> parts) {
  uint64_t key = 0;
  for (uint64_t part : parts) key = Mix(Mix(key + kGoldenRatio) ^ part);
  return key;
}

std::span<const InstructionSet> SupportedInstructionSets() {
  static constexpr std::array kAll = {InstructionSet::kBaseline,
                                      InstructionSet::kAvx2,
                                      InstructionSet::kAvx512};
  size_t count = 1;
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) count = 2;
  if (__builtin_cpu_supports("avx512f")) count = 3;
#endif
  return {kAll.data(), count};
}

Permutation::Permutation(int64_t size, uint64_t key) : size_(size) {
  if (size <= kLargestTable) {
    table_.resize(size);
    std::iota(table_.begin(), table_.end(), 0);
    for (int64_t i = size - 1; i > 0; --i) {
      uint64_t other = absl::Uint128High64(absl::uint128(Draw(key)) * (i + 1));
      std::swap(table_[i], table_[other]);
    }
    return;
  }
  network_.low_bits = (std::bit_width(static_cast<uint64_t>(size - 1)) + 1) / 2;
  network_.high_size = ((size - 1) >> network_.low_bits) + 1;
  for (uint64_t& round_key : network_.keys) round_key = Draw(key);
}

int64_t Permutation::Apply(int64_t index) const {
  return table_.empty() ? Walk(network_, size_, index) : table_[index];
}

int64_t Permutation::Invert(int64_t value) const {
  if (!table_.empty()) return std::ranges::find(table_, value) - table_.begin();
  do {
    value = Backward(network_, value);
  } while (value >= size_);
  return value;
}

void Permutation::ApplyAll(std::span<int64_t> indices,
                           [[maybe_unused]] InstructionSet set) const {
  if (!table_.empty()) {
    for (int64_t& index : indices) index = table_[index];
    return;
  }
#ifdef __x86_64__
  if (set == InstructionSet::kAvx512)
    return WalkAvx512(network_, size_, indices);
  if (set == InstructionSet::kAvx2) return WalkAvx2(network_, size_, indices);
#endif
  WalkAll(network_, size_, indices);
}

}  // namespace croupier
