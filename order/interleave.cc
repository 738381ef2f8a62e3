#include "order/interleave.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <queue>
#include <ranges>
#include <utility>

#include "absl/numeric/int128.h"

namespace croupier {

using absl::uint128;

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

int64_t Interleave::CountOf(const Tree& tree, int node, int64_t positions) {
  const Node& own = tree.nodes[node];
  if (own.parent < 0) return node == tree.root ? positions : 0;
  return static_cast<int64_t>(
      (uint128(CountOf(tree, own.parent, positions)) * own.share +
       Bias(tree, node)) /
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
  const uint64_t share = tree.nodes[own.left].share;
  const uint64_t whole = own.share;
  const uint128 earned = uint128(first) * share + Bias(tree, own.left);
  const auto first_left = static_cast<int64_t>(earned / whole);
  auto rest = static_cast<uint64_t>(earned - uint128(first_left) * whole);
  size_t left = 0;
  for (size_t i = 0; i < indices.size(); ++i) {
    rest += share;
    const auto goes_left = static_cast<uint64_t>(rest >= whole);
    rest -= whole & -goes_left;
    indices[left] = scratch[i - left] = indices[i];
    left += goes_left;
  }
  std::ranges::copy(std::span(scratch, indices.size() - left),
                    indices.subspan(left).begin());
  Split(phase, own.left, first_left, indices.first(left), scratch, draws);
  Split(phase, own.right, first - first_left, indices.subspan(left), scratch,
        draws);
}

}  // namespace croupier
