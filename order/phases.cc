#include "order/phases.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/numeric/int128.h"

namespace croupier {
namespace {

using absl::int128;

// Amounts are numbers of samples in fixed point, with kBits bits after the
// point.
constexpr int kBits = 32;

struct Edge {
  size_t from;
  size_t to;
  int128 amount;
  // How far the rounding so far has moved `amount`.
  int64_t moved = 0;
};

// Rounds each amount up or down while keeping the balance of every node, which
// must be a whole number. The edges that have the lowest bit set meet each node
// an even number of times. So those edges form cycles, and pushing flow round
// each cycle clears the bit.
void RoundFlow(std::vector<Edge>& edges, size_t nodes) {
  std::vector<std::vector<Edge*>> odd(nodes);
  for (int64_t bit = 1; bit < int64_t{1} << kBits; bit *= 2) {
    for (Edge& edge : edges) {
      if ((edge.amount & bit) == 0) continue;
      odd[edge.from].push_back(&edge);
      odd[edge.to].push_back(&edge);
    }
    // `walk` holds each edge taken, with its direction. `left_at` holds the
    // index in `walk` at which the walk left each node.
    std::vector<std::pair<Edge*, int64_t>> walk;
    std::vector<size_t> left_at(nodes, SIZE_MAX);
    for (size_t start = 0; start < nodes; ++start) {
      for (size_t at = start; !odd[at].empty();) {
        Edge* edge = odd[at].back();
        odd[at].pop_back();
        if ((edge->amount & bit) == 0) continue;
        // Clear the bit at once, so that the edge is not also taken from its
        // other end.
        edge->amount -= bit;
        left_at[at] = walk.size();
        walk.emplace_back(edge, edge->from == at ? 1 : -1);
        at = edge->from == at ? edge->to : edge->from;
        if (left_at[at] == SIZE_MAX) continue;
        // Push round the cycle in the direction that undoes more of the earlier
        // rounding.
        const size_t first = left_at[at];
        int64_t drift = 0;
        for (const auto& [one, way] : std::span(walk).subspan(first))
          drift += way * one->moved;
        for (const auto& [one, way] : std::span(walk).subspan(first)) {
          const int64_t step = drift > 0 ? -way * bit : way * bit;
          one->amount += bit + step;
          one->moved += step;
          left_at[way > 0 ? one->from : one->to] = SIZE_MAX;
        }
        walk.resize(first);
      }
    }
  }
}

}  // namespace

std::vector<Phase> MakePhases(std::span<const Weighting> weightings,
                              int64_t samples) {
  std::vector<Phase> phases(weightings.size());
  if (phases.size() == 1) {
    for (const double weight : weightings[0].weights)
      phases[0].shares.push_back(static_cast<uint64_t>(std::ldexp(weight, 61)));
    return phases;
  }
  // Samples flow from each phase to a node for each source. From there they
  // flow, with all the source's earlier samples, to the source's node in the
  // next phase.
  const size_t sources = weightings[0].weights.size();
  const size_t sink = phases.size() * (sources + 1);
  std::vector<Edge> edges;
  std::vector<int128> totals(sources);
  for (size_t i = 0; i < phases.size(); ++i) {
    const auto& [from, weights, total] = weightings[i];
    const int128 length =
        int128((i + 1 < phases.size() ? weightings[i + 1].from : samples) -
               from)
        << kBits;
    std::vector<int128> amounts(sources);
    int128 rest = length;
    for (size_t source = 0; source < sources; ++source)
      rest -= amounts[source] =
          int128(static_cast<long double>(length) * weights[source]);
    *std::ranges::max_element(amounts) += rest;
    const size_t phase = i * (sources + 1);
    for (size_t source = 0; source < sources; ++source) {
      const size_t node = phase + 1 + source;
      totals[source] += amounts[source];
      edges.push_back({phase, node, amounts[source]});
      edges.push_back(
          {node, std::min(node + sources + 1, sink), totals[source]});
    }
    phases[i].from = from;
  }
  RoundFlow(edges, sink + 1);
  for (size_t i = 0; i < edges.size(); i += 2)
    phases[i / 2 / sources].shares.push_back(
        static_cast<uint64_t>(edges[i].amount >> kBits));
  return phases;
}

}  // namespace croupier
