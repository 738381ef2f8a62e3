// Which of a mixture's sources stands at each position, and the reverse. The
// mapping is a stored format: see docs/reference/format.md.

#ifndef CROUPIER_ORDER_INTERLEAVE_H_
#define CROUPIER_ORDER_INTERLEAVE_H_

#include <cstdint>
#include <span>
#include <vector>

#include "order/phases.h"
#include "order/shuffle.h"

namespace croupier {

class TurnBlocks;

// The samples of one source among some positions. A "draw" counts the source's
// samples from the epoch's start.
struct Draws {
  // Indices into the list of positions. `numbers` has the draw for each index.
  std::vector<uint32_t> indices;
  std::vector<int64_t> numbers;
};

// Spreads a mixture's sources evenly over an epoch. Immutable, so thread-safe.
//
// The sources of a phase are the leaves of a Huffman tree. Each node hands its
// positions to its two children as evenly as can be, so any position is found
// in a few divisions. A child's count is off by at most a half, plus its part
// of its parent's error. Towards the root, shares grow at least as fast as the
// Fibonacci numbers, so a leaf's count is off by less than 1.7.
//
// With shuffled turns, each node hands out its positions by TurnBlocks. A
// child's count is then off by less than 1, and a leaf's by less than 3.4, from
// an even spread of what the phase gives it.
class Interleave {
 public:
  Interleave(std::span<const Phase> phases, int64_t samples);

  // Returns the interleave that has the same counts in each phase, and the
  // shuffled turns of an epoch. With shuffle off, all seeds and epochs have the
  // turns of seed 0 and epoch 0. Any earlier shuffle has no part in the result.
  Interleave Shuffled(const Shuffle& shuffle, int64_t epoch) const;
  bool shuffled() const { return shuffled_; }

  // Returns how many of the positions before `position` belong to `source`.
  int64_t CountBefore(int source, int64_t position) const;
  int64_t Count(int source) const { return before_.back()[source]; }

  // Returns the position of a source's draw. Requires 0 <= draw <
  // Count(source).
  int64_t PositionOf(int source, int64_t draw) const;

  // Groups the positions by source, overwriting `draws`, which must have an
  // entry for each source. Runs of consecutive positions are fast.
  void Sort(std::span<const int64_t> positions, std::span<Draws> draws) const;

 private:
  struct Node {
    uint64_t share = 0;
    int parent = -1;
    // Both children are -1 in a leaf.
    int left = -1;
    int right = -1;
  };
  struct Tree {
    int64_t from;
    // The leaves come first, one for each source, in the order of the sources.
    std::vector<Node> nodes;
    int root;
    // The key of the phase's shuffled turns.
    uint64_t key = 0;
  };

  static Tree MakeTree(const Phase& phase);
  static uint64_t Bias(const Tree& tree, int node);
  static TurnBlocks BlocksOf(const Tree& tree, int node);
  int64_t CountOf(const Tree& tree, int node, int64_t positions) const;
  size_t PhaseAt(int64_t position) const;
  void Split(size_t phase, int node, int64_t first, std::span<uint32_t> indices,
             uint32_t* scratch, std::span<Draws> draws) const;

  int64_t samples_;
  bool shuffled_ = false;
  std::vector<Tree> trees_;
  // Each source's count before each phase, and after the last.
  std::vector<std::vector<int64_t>> before_;
};

}  // namespace croupier

#endif  // CROUPIER_ORDER_INTERLEAVE_H_
