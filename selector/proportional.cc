#include "selector/proportional.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>
#include <utility>

#include "base/status.h"
#include "order/permutation.h"

namespace croupier {
namespace {

// A float's sums would stop growing past 2^24 samples.
using Real = long double;

// This tag keeps the generator's key apart from those of the other draws.
constexpr uint64_t kProportional = 8;

// Returns a number in [0, 1). The engine's output is fixed by the standard.
Real Uniform(std::mt19937_64& random) {
  return std::ldexp(static_cast<Real>(random()), -64);
}

// Totals over the candidates. A sample is `certain` to be taken if its score
// reaches a threshold.
struct Totals {
  int64_t samples = 0;
  int64_t positive = 0;
  int64_t certain = 0;
  // The sum of the scores below the threshold.
  Real sum = 0;
};

absl::StatusOr<Totals> AddUp(const Candidates& candidates, Real threshold) {
  Totals totals;
  CROUPIER_RETURN_IF_ERROR(
      ForEach(candidates, By::kScore, [&](const Scan& scan) {
        for (const int64_t value : scan.values()) {
          const float score = ScoreOf(value);
          if (score < 0)
            return Conflict("a sample has the score ", score,
                            ", and a draw in proportion needs scores that are "
                            "not negative");
          ++totals.samples;
          totals.positive += score > 0 ? 1 : 0;
          totals.certain += score >= threshold ? 1 : 0;
          totals.sum += score >= threshold ? 0 : score;
        }
        return absl::OkStatus();
      }));
  return totals;
}

// Picture the scores laid end to end on a line from 0 to 1, and the draws as
// points on it. The next two classes say how many of the points lie before each
// place on the line.

// This class uses Chromy's sequential method, in which each count is the
// expected one, rounded up or down.
class WithoutReplacement {
 public:
  int64_t Before(Real place, int64_t size, std::mt19937_64& random) {
    const Real expected = place * static_cast<Real>(size);
    const auto whole = static_cast<int64_t>(expected);
    const Real rest = expected - static_cast<Real>(whole);
    const Real chance = Uniform(random);
    ahead_ = rest >= rest_ ? ahead_ || chance * (1 - rest_) < rest - rest_
                           : ahead_ && chance * rest_ < rest;
    rest_ = rest;
    return whole + (ahead_ ? 1 : 0);
  }

 private:
  Real rest_ = 0;
  bool ahead_ = false;
};

// This class makes independent points, in ascending order.
class WithReplacement {
 public:
  // Returns how many of the `size` points lie before `place`, but stops
  // counting at `most`.
  int64_t Before(Real place, int64_t size, int64_t most,
                 std::mt19937_64& random) {
    for (; passed_ < std::min(size, most); ++passed_, pending_ = false) {
      if (!std::exchange(pending_, true))
        beyond_ *= std::pow(static_cast<double>(1 - Uniform(random)),
                            1 / static_cast<double>(size - passed_));
      if (1 - beyond_ >= place && place < 1) break;
    }
    return passed_;
  }

 private:
  // The part of the line that lies past the latest point.
  Real beyond_ = 1;
  bool pending_ = false;
  int64_t passed_ = 0;
};

absl::Status MultiplyByOwnWeights(const Candidates& candidates,
                                  const Scan& scan, const RowList& rows,
                                  std::vector<float>& weights) {
  std::shared_ptr<const Partition> read;
  if (!candidates.only_has_weights && candidates.dataset->schema().weights() &&
      !rows.empty()) {
    const ColumnSet columns(candidates.dataset->schema(), false, false, true,
                            {});
    CROUPIER_ASSIGN_OR_RETURN(
        read, candidates.dataset->Read(columns, scan.partition()));
  }
  for (size_t i = 0; i < rows.size(); ++i) {
    const float own = candidates.only_has_weights ? scan.WeightOf(rows[i])
                      : read ? Load<float>(read->chunks[1].values, rows[i])
                             : 1;
    weights[i] = std::min(weights[i] * own, std::numeric_limits<float>::max());
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status TakeInProportion(const Candidates& candidates, int64_t size,
                              bool replacement, uint64_t seed,
                              SelectionWriter& writer) {
  writer.record().set_own_weights(true);
  Real threshold = HUGE_VALL;
  CROUPIER_ASSIGN_OR_RETURN(Totals totals, AddUp(candidates, threshold));
  if (size == 0 || totals.samples == 0) return absl::OkStatus();
  if (totals.positive == 0)
    return Conflict("every score is 0, so nothing can be drawn");
  if (!replacement) size = std::min(size, totals.positive);
  // No sample's chance can pass 1. Those that reach it leave more to the
  // others.
  for (int64_t before = -1;
       !replacement && totals.certain > before && totals.certain < size;) {
    before = totals.certain;
    threshold = size == totals.positive
                    ? std::numeric_limits<float>::denorm_min()
                    : totals.sum / static_cast<Real>(size - totals.certain);
    CROUPIER_ASSIGN_OR_RETURN(totals, AddUp(candidates, threshold));
  }

  const int64_t by_chance = size - totals.certain;
  const Real rate = static_cast<Real>(size) / static_cast<Real>(totals.samples);
  const int64_t too_many = writer.TooManyRows();
  std::mt19937_64 random(HashKey({kProportional, seed}));
  WithReplacement with;
  WithoutReplacement without;
  Real sum = 0;
  int64_t drawn = 0;
  return ForEach(candidates, By::kScore, [&](const Scan& scan) -> absl::Status {
    RowList rows;
    std::vector<float> weights;
    const int64_t most = drawn + too_many;
    for (size_t i = 0; i < scan.rows().size(); ++i) {
      const float score = ScoreOf(scan.values()[i]);
      int64_t count = score > 0 ? 1 : 0;
      Real expected = 1;
      if (score > 0 && score < threshold) {
        // These are the same additions as in AddUp, so the last place is
        // exactly 1.
        sum += score;
        expected = static_cast<Real>(by_chance) * score / totals.sum;
        count =
            replacement
                ? with.Before(sum / totals.sum, by_chance, most, random) - drawn
                : std::min<int64_t>(
                      without.Before(sum / totals.sum, by_chance, random) -
                          drawn,
                      1);
        drawn += count;
      }
      rows.insert(rows.end(), count, scan.rows()[i]);
      if (count > 0)
        weights.resize(rows.size(), static_cast<float>(rate / expected));
    }
    CROUPIER_RETURN_IF_ERROR(
        MultiplyByOwnWeights(candidates, scan, rows, weights));
    return writer.Add(scan.partition(), rows, weights, {});
  });
}

}  // namespace croupier
