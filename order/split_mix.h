// SplitMix64, on which the keyed orders rest. It is a stored format.

#ifndef CROUPIER_ORDER_SPLIT_MIX_H_
#define CROUPIER_ORDER_SPLIT_MIX_H_

#include <cstdint>

namespace croupier {

inline constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;

// The generator's finaliser.
inline uint64_t Mix(uint64_t x) {
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
  return x ^ (x >> 31);
}

// Returns the generator's output number `index`, counted from 0.
inline uint64_t SplitMix(uint64_t seed, uint64_t index) {
  return Mix(seed + (index + 1) * kGoldenRatio);
}

}  // namespace croupier

#endif  // CROUPIER_ORDER_SPLIT_MIX_H_
