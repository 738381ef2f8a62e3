#include "order/interleave.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <queue>
#include <ranges>
#include <utility>

#include "absl/numeric/int128.h"
#include "order/permutation.h"
#include "order/split_mix.h"
#include "order/turn_blocks.h"

namespace croupier {
namespace {

using absl::uint128;

// This keeps the turns' keys apart from the order's other keys.
constexpr uint64_t kTurnKey = 12;

// Moves the indices for which `goes_left` gives 1 to the front, keeps the order
// on both sides, and returns their number. It writes scratch[i] only after it
// has called goes_left(i).
template <typename GoesLeft>
size_t MoveLeft(std::span<uint32_t> indices, uint32_t* scratch,
                GoesLeft goes_left) {
  size_t left = 0;
  for (size_t i = 0; i < indices.size(); ++i) {
    const uint64_t step = goes_left(i);
    indices[left] = scratch[i - left] = indices[i];
    left += step;
  }
  std::ranges::copy(std::span(scratch, indices.size() - left),
                    indices.subspan(left).begin());
  return left;
}

}  // namespace

Interleave::Interleave(std::span<const Phase> phases, int64_t samples)
    : samples_(samples),
      before_(phases.size() + 1,
              std::vector<int64_t>(phases[0].shares.size())) {
  for (size_t i = 0; i < phases.size(); ++i) {
    const Tree& tree = trees_.emplace_back(MakeTree(phases[i]));
    const int64_t end = i + 1 < phases.size() ? phases[i + 1].from : samples;
    for (int source = 0; source < std::ssize(before_[i]); ++source)
      before_[i + 1][source] =
          before_[i][source] + CountOf(tree, source, end - tree.from);
  }
}

// The shares become the phases' counts, so each node's share is the number of
// its positions, and its blocks end where the phase does.
Interleave Interleave::Shuffled(const Shuffle& shuffle, int64_t epoch) const {
  std::vector<Phase> phases;
  for (size_t i = 0; i < trees_.size(); ++i) {
    Phase& phase = phases.emplace_back(Phase{trees_[i].from});
    for (size_t source = 0; source < before_[i].size(); ++source)
      phase.shares.push_back(before_[i + 1][source] - before_[i][source]);
  }
  Interleave made(phases, samples_);
  made.shuffled_ = true;
  const uint64_t seed = shuffle.enabled ? shuffle.seed : 0;
  const uint64_t number = shuffle.enabled ? epoch : 0;
  for (size_t i = 0; i < phases.size(); ++i)
    made.trees_[i].key = HashKey({kTurnKey, seed, number, i});
  return made;
}

Interleave::Tree Interleave::MakeTree(const Phase& phase) {
  using Entry = std::pair<uint64_t, int>;
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> smallest;
  std::vector<Node> nodes;
  for (const uint64_t share : phase.shares) {
    if (share > 0) smallest.emplace(share, nodes.size());
    nodes.push_back({share});
  }
  while (smallest.size() > 1) {
    Node parent;
    for (int* child : {&parent.right, &parent.left}) {
      *child = smallest.top().second;
      smallest.pop();
      parent.share += nodes[*child].share;
      nodes[*child].parent = static_cast<int>(nodes.size());
    }
    smallest.emplace(parent.share, nodes.size());
    nodes.push_back(parent);
  }
  return {phase.from, std::move(nodes), smallest.top().second};
}

// Of its parent's first n positions, a node gets (n * share + bias) / (the
// parent's share). Returns that bias.
uint64_t Interleave::Bias(const Tree& tree, int node) {
  const Node& parent = tree.nodes[tree.nodes[node].parent];
  return parent.left == node ? parent.share / 2 : (parent.share - 1) / 2;
}

// The right child is never the larger one, so it has the picks.
TurnBlocks Interleave::BlocksOf(const Tree& tree, int node) {
  const Node& own = tree.nodes[node];
  return {own.share, tree.nodes[own.right].share, SplitMix(tree.key, node)};
}

int64_t Interleave::CountOf(const Tree& tree, int node,
                            int64_t positions) const {
  const Node& own = tree.nodes[node];
  if (own.parent < 0) return node == tree.root ? positions : 0;
  const int64_t of_parent = CountOf(tree, own.parent, positions);
  if (shuffled_) {
    const int64_t picks = BlocksOf(tree, own.parent).PicksBefore(of_parent);
    return tree.nodes[own.parent].right == node ? picks : of_parent - picks;
  }
  return static_cast<int64_t>(
      (uint128(of_parent) * own.share + Bias(tree, node)) /
      tree.nodes[own.parent].share);
}

size_t Interleave::PhaseAt(int64_t position) const {
  return std::ranges::upper_bound(trees_, position, {}, &Tree::from) -
         trees_.begin() - 1;
}

int64_t Interleave::CountBefore(int source, int64_t position) const {
  const size_t phase = PhaseAt(position);
  return before_[phase][source] +
         CountOf(trees_[phase], source, position - trees_[phase].from);
}

int64_t Interleave::PositionOf(int source, int64_t draw) const {
  const auto after = std::ranges::upper_bound(
      before_, draw, {},
      [source](const std::vector<int64_t>& counts) { return counts[source]; });
  const size_t phase = after - before_.begin() - 1;
  const Tree& tree = trees_[phase];
  draw -= before_[phase][source];
  for (int node = source; node != tree.root; node = tree.nodes[node].parent) {
    const Node& own = tree.nodes[node];
    if (shuffled_) {
      const TurnBlocks blocks = BlocksOf(tree, own.parent);
      draw = tree.nodes[own.parent].right == node
                 ? blocks.PositionOfPick(draw)
                 : blocks.PositionOfOther(draw);
      continue;
    }
    draw =
        static_cast<int64_t>((uint128(draw + 1) * tree.nodes[own.parent].share -
                              Bias(tree, node) - 1) /
                             own.share);
  }
  return tree.from + draw;
}

void Interleave::Sort(std::span<const int64_t> positions,
                      std::span<Draws> draws) const {
  for (Draws& of_source : draws) {
    of_source.indices.clear();
    of_source.numbers.clear();
  }
  std::vector<uint32_t> indices(positions.size());
  std::vector<uint32_t> scratch(positions.size());
  std::iota(indices.begin(), indices.end(), 0);
  for (size_t at = 0; at < positions.size();) {
    const int64_t first = positions[at];
    const size_t phase = PhaseAt(first);
    const int64_t end =
        phase + 1 < trees_.size() ? trees_[phase + 1].from : samples_;
    const int64_t most =
        std::min<int64_t>(end - first, std::ssize(positions.subspan(at)));
    int64_t run = 1;
    while (run < most && positions[at + run] == first + run) ++run;
    const Tree& tree = trees_[phase];
    Split(phase, tree.root, first - tree.from,
          std::span(indices).subspan(at, run), scratch.data(), draws);
    at += run;
  }
}

// Hands a run of the node's positions down to its leaves. `indices` stand for
// the node's positions from number `first` on.
void Interleave::Split(size_t phase, int node, int64_t first,
                       std::span<uint32_t> indices, uint32_t* scratch,
                       std::span<Draws> draws) const {
  if (indices.empty()) return;
  const Tree& tree = trees_[phase];
  const Node& own = tree.nodes[node];
  if (own.left < 0) {
    auto& [all, numbers] = draws[node];
    all.insert(all.end(), indices.begin(), indices.end());
    numbers.resize(all.size());
    std::iota(numbers.end() - std::ssize(indices), numbers.end(),
              before_[phase][node] + first);
    return;
  }
  int64_t first_left = 0;
  size_t left = 0;
  if (shuffled_) {
    first_left =
        first - BlocksOf(tree, node).Mark(first, {scratch, indices.size()});
    left = MoveLeft(indices, scratch,
                    [scratch](size_t i) { return 1 - scratch[i]; });
  } else {
    const uint64_t share = tree.nodes[own.left].share;
    const uint64_t whole = own.share;
    const uint128 earned = uint128(first) * share + Bias(tree, own.left);
    first_left = static_cast<int64_t>(earned / whole);
    auto rest = static_cast<uint64_t>(earned - uint128(first_left) * whole);
    left = MoveLeft(indices, scratch, [&](size_t /*i*/) {
      rest += share;
      const auto goes_left = static_cast<uint64_t>(rest >= whole);
      rest -= whole & -goes_left;
      return goes_left;
    });
  }
  Split(phase, own.left, first_left, indices.first(left), scratch, draws);
  Split(phase, own.right, first - first_left, indices.subspan(left), scratch,
        draws);
}

}  // namespace croupier
