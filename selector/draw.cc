#include "selector/draw.h"

#include <algorithm>
#include <bit>
#include <iterator>
#include <numeric>
#include <random>
#include <ranges>

#include "absl/container/flat_hash_map.h"
#include "absl/numeric/int128.h"
#include "base/status.h"
#include "base/text.h"
#include "order/permutation.h"

namespace croupier {
namespace {

// These tags keep the keys of the two generators apart from each other, and
// from those of the epoch's order.
constexpr uint64_t kSample = 5;
constexpr uint64_t kTopUp = 6;

// Returns whether to take the share's next sample. Taking it with the chance
// take/have makes every subset equally likely. The engine's output is fixed by
// the standard.
inline bool Takes(Draw::Share& share, std::mt19937_64& random) {
  bool taken = share.pick == Draw::Pick::kFirst ? share.take > 0
                                                : share.take >= share.have;
  if (share.pick == Draw::Pick::kUniform) {
    taken = std::cmp_less(
        absl::Uint128High64(absl::uint128(random()) * share.have), share.take);
  }
  --share.have;
  share.take -= taken ? 1 : 0;
  return taken;
}

// Draws the `size` samples with the lowest values, or with the highest. It
// finds the value at the cut by narrowing its range, by 16 bits in each pass.
absl::StatusOr<Draw> DrawByRank(const Candidates& candidates, By by,
                                int64_t size, bool highest) {
  if (size >= candidates.end - candidates.first) return Draw();
  int64_t total = 0;
  int64_t low = INT64_MAX;
  int64_t high = INT64_MIN;
  CROUPIER_RETURN_IF_ERROR(ForEach(candidates, by, [&](const Scan& scan) {
    total += std::ssize(scan.values());
    for (const int64_t value : scan.values()) {
      low = std::min(low, value);
      high = std::max(high, value);
    }
    return absl::OkStatus();
  }));
  if (size >= total) return Draw();

  // The `cut` lowest values are on one side, and the rest on the other.
  const int64_t cut = highest ? total - size : size;
  int64_t below = 0;
  int64_t at = total;
  auto base = static_cast<uint64_t>(low);
  for (int bits = std::bit_width(static_cast<uint64_t>(high) - base);
       bits > 0;) {
    const int shift = std::max(bits - 16, 0);
    std::vector<int64_t> buckets(size_t{1} << (bits - shift));
    const uint64_t reach = static_cast<uint64_t>(high) - base;
    CROUPIER_RETURN_IF_ERROR(ForEach(candidates, by, [&](const Scan& scan) {
      for (const int64_t value : scan.values()) {
        const uint64_t offset = static_cast<uint64_t>(value) - base;
        if (offset <= reach && offset >> shift < buckets.size())
          ++buckets[offset >> shift];
      }
      return absl::OkStatus();
    }));
    uint64_t bucket = 0;
    while (below + buckets[bucket] <= std::min(cut, total - 1))
      below += buckets[bucket++];
    at = buckets[bucket];
    base += bucket << shift;
    bits = shift;
  }
  const int64_t above = total - below - at;
  using Share = Draw::Share;
  return Draw{.by = by,
              .pivot = static_cast<int64_t>(base),
              .shares = Shares{
                  {-1, {below, highest ? 0 : below, Draw::Pick::kFirst}},
                  {0, highest ? Share{at, size - above, Draw::Pick::kLast}
                              : Share{at, size - below, Draw::Pick::kFirst}},
                  {1, {above, highest ? above : 0, Draw::Pick::kFirst}}}};
}

}  // namespace

absl::StatusOr<Counts> Count(const Candidates& candidates, By by,
                             int64_t most) {
  if (by == By::kNothing && !candidates.filtered())
    return Counts{{0, candidates.end - candidates.first}};
  absl::flat_hash_map<int64_t, int64_t> counts;
  CROUPIER_RETURN_IF_ERROR(ForEach(candidates, by, [&](const Scan& scan) {
    if (by != By::kNothing) {
      for (const int64_t value : scan.values()) ++counts[value];
    } else if (!scan.rows().empty()) {
      counts[0] += std::ssize(scan.rows());
    }
    if (std::ssize(counts) <= most) return absl::OkStatus();
    return OverLimit(candidates.dataset->DisplayName(), " has more than ", most,
                     " different ",
                     by == By::kGroup
                         ? "values of " + Quote(candidates.groups.name())
                         : "labels");
  }));
  return Counts(counts.begin(), counts.end());
}

int64_t Total(const Counts& counts) {
  const auto values = std::views::values(counts);
  return std::accumulate(values.begin(), values.end(), int64_t{0});
}

absl::StatusOr<Draw> DrawUniform(const Candidates& candidates, int64_t size) {
  if (size >= candidates.end - candidates.first) return Draw();
  CROUPIER_ASSIGN_OR_RETURN(const Counts counts,
                            Count(candidates, By::kNothing));
  return DrawFair(By::kNothing, counts, size, Fairness::kLevel, 0);
}

absl::StatusOr<Draw> DrawOldest(const Candidates& candidates, int64_t size) {
  return DrawByRank(candidates, By::kTimestamp, size, /*highest=*/false);
}

absl::StatusOr<Draw> DrawNewest(const Candidates& candidates, int64_t size) {
  return DrawByRank(candidates, By::kTimestamp, size, /*highest=*/true);
}

absl::StatusOr<Draw> DrawTop(const Candidates& candidates, int64_t size) {
  return DrawByRank(candidates, By::kScore, size, /*highest=*/true);
}

Draw DrawFair(By by, const Counts& counts, int64_t size, Fairness fairness,
              uint64_t seed) {
  const auto values = std::views::values(counts);
  std::vector<int64_t> sorted(values.begin(), values.end());
  std::ranges::sort(sorted);
  // All samples of the rarest values are taken, for as long as that is no more
  // than an even share.
  int64_t level = INT64_MAX;
  int64_t spare = 0;
  for (size_t i = 0; i < sorted.size(); size -= sorted[i++]) {
    const auto rest = static_cast<int64_t>(sorted.size() - i);
    if (sorted[i] <= size / rest) continue;
    level = size / rest;
    spare = fairness == Fairness::kToppedUp ? size % rest : 0;
    break;
  }
  if (fairness == Fairness::kEqual && !sorted.empty())
    level = std::min(level, sorted[0]);

  Draw draw = {.by = by, .shares = Shares()};
  std::mt19937_64 random(HashKey({kTopUp, seed}));
  Draw::Share extra = {
      std::ranges::count_if(sorted, [&](int64_t have) { return have > level; }),
      spare};
  for (const auto& [value, have] : counts) {
    (*draw.shares)[value] = {
        have, have <= level ? have : level + (Takes(extra, random) ? 1 : 0)};
  }
  return draw;
}

absl::Status Take(const Candidates& candidates, const Draw& draw, uint64_t seed,
                  SelectionWriter& writer) {
  if (!draw.shares && !candidates.filtered() && candidates.first == 0) {
    writer.TakePrefix(candidates.end);
    return absl::OkStatus();
  }
  absl::flat_hash_map<int64_t, Draw::Share> shares;
  if (draw.shares) shares.insert(draw.shares->begin(), draw.shares->end());
  std::mt19937_64 random(HashKey({kSample, seed}));
  const int64_t too_many = writer.TooManyRows();
  RowList drawn;
  return ForEach(candidates, draw.by, [&](const Scan& scan) {
    if (draw.shares) {
      // There is always room for each remaining row once, so that only a row
      // with copies needs a branch.
      const int64_t size = std::ssize(scan.rows());
      drawn.resize(size);
      int64_t kept = 0;
      for (int64_t i = 0; i < size; ++i) {
        int64_t value = scan.values()[i];
        if (draw.pivot)
          value = value < *draw.pivot ? -1 : value > *draw.pivot ? 1 : 0;
        Draw::Share& share = shares[value];
        if (share.copies > 0) {
          if (kept + share.copies > std::max(too_many, size))
            return SelectionWriter::TooLarge(scan.partition());
          drawn.resize(drawn.size() + share.copies);
          std::fill_n(drawn.begin() + kept, share.copies, scan.rows()[i]);
          kept += share.copies;
        }
        drawn[kept] = scan.rows()[i];
        kept += Takes(share, random) ? 1 : 0;
      }
      drawn.resize(kept);
    }
    const RowList& rows = draw.shares ? drawn : scan.rows();
    std::vector<float> weights(candidates.only_has_weights ? rows.size() : 0);
    for (size_t i = 0; i < weights.size(); ++i)
      weights[i] = scan.WeightOf(rows[i]);
    RowList used;
    if (draw.memory == Draw::Memory::kAdd) {
      std::ranges::set_union(scan.used(), rows, std::back_inserter(used));
    } else if (draw.memory == Draw::Memory::kRestart) {
      std::ranges::set_intersection(scan.used(), rows,
                                    std::back_inserter(used));
    }
    return writer.Add(scan.partition(), rows, weights, used);
  });
}

}  // namespace croupier
