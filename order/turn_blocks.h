// How two takers share positions when their turns are shuffled. It is a stored
// format: see docs/reference/format.md.

#ifndef CROUPIER_ORDER_TURN_BLOCKS_H_
#define CROUPIER_ORDER_TURN_BLOCKS_H_

#include <cstdint>
#include <span>

namespace croupier {

// Cuts some positions into blocks of nearly equal length, and picks one
// position of each block by a key. The rarer taker has the picks, and the other
// has the rest. In any prefix, each is less than 1 from its exact share.
class TurnBlocks {
 public:
  // Requires 1 <= blocks <= positions / 2 and positions <= 2^62.
  TurnBlocks(uint64_t positions, uint64_t blocks, uint64_t key)
      : positions_(positions), blocks_(blocks), key_(key) {}

  // Returns how many picks lie before `position`, which may be the end.
  int64_t PicksBefore(int64_t position) const;

  // Return the position of the pick, or of the other position, that has
  // `number` of its kind before it.
  int64_t PositionOfPick(int64_t number) const;
  int64_t PositionOfOther(int64_t number) const;

  // Sets picked[i] to 1 if position `first` + i is a pick, and otherwise to 0.
  // `picked` must not be empty. Returns PicksBefore(first).
  int64_t Mark(int64_t first, std::span<uint32_t> picked) const;

 private:
  uint64_t Start(uint64_t block) const;
  // Returns the pick's place within a block of `length` positions.
  uint64_t Offset(uint64_t block, uint64_t length) const;

  uint64_t positions_;
  uint64_t blocks_;
  uint64_t key_;
};

}  // namespace croupier

#endif  // CROUPIER_ORDER_TURN_BLOCKS_H_
