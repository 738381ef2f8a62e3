// A keyed bijection of [0, n) with an inverse. It is a stored format: cursors
// rely on its exact values (docs/reference/format.md).

#ifndef CROUPIER_ORDER_PERMUTATION_H_
#define CROUPIER_ORDER_PERMUTATION_H_

#include <array>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <vector>

namespace croupier {

// Hashes numbers, in order, into a key for a Permutation.
uint64_t HashKey(std::initializer_list<uint64_t> parts);

enum class InstructionSet : uint8_t { kBaseline, kAvx2, kAvx512 };

// Returns the instruction sets that this CPU supports, the fastest last. All of
// them give the same permutation.
std::span<const InstructionSet> SupportedInstructionSets();

// Immutable, so thread-safe. Arguments must lie in [0, size).
class Permutation {
 public:
  // Requires 1 <= size <= 2^62.
  Permutation(int64_t size, uint64_t key);

  int64_t Apply(int64_t index) const;
  int64_t Invert(int64_t value) const;

  // Applies the permutation to each element, with vector instructions.
  void ApplyAll(std::span<int64_t> indices,
                InstructionSet set = SupportedInstructionSets().back()) const;

  // A Feistel network on pairs from [0, 2^low_bits) x [0, high_size), which
  // cover [0, size) with under 2^low_bits to spare.
  struct Network {
    static constexpr int kRounds = 8;
    uint32_t low_bits = 0;
    uint32_t high_size = 0;
    std::array<uint64_t, kRounds> keys = {};
  };

 private:
  int64_t size_;
  // A small domain is shuffled exactly, into this table. A Feistel network
  // would be biased there, and an exact shuffle is cheap.
  std::vector<uint16_t> table_;
  Network network_;
};

}  // namespace croupier

#endif  // CROUPIER_ORDER_PERMUTATION_H_
