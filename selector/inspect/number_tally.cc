#include "selector/inspect/number_tally.h"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <limits>
#include <string>
#include <type_traits>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "base/bytes.h"
#include "order/permutation.h"
#include "selector/inspect/distribution.h"

namespace croupier {
namespace {

// What is known of all the numbers. Only `not_finite` counts NaN and the
// infinities.
struct Totals {
  void Add(const CountedNumber& number) {
    if (!std::isfinite(number.value)) {
      not_finite += number.count;
      return;
    }
    count += number.count;
    least = std::min(least, number.value);
    most = std::max(most, number.value);
    sum += number.value * number.count;
  }

  int64_t count = 0;
  int64_t not_finite = 0;
  long double least = std::numeric_limits<long double>::infinity();
  long double most = -std::numeric_limits<long double>::infinity();
  long double sum = 0;
};

// Returns the shortest decimal that reads back as the same T. Both zeros are 0.
template <typename T>
std::string Decimal(long double value) {
  std::array<char, 32> text;
  const T number = value == 0 ? T{0} : static_cast<T>(value);
  return {text.begin(), std::to_chars(text.begin(), text.end(), number).ptr};
}

// `given` has all the finite numbers or a sample of them, in any order.
template <typename T>
NumberSummary SummaryOf(const Totals& totals,
                        std::vector<CountedNumber> given) {
  std::ranges::sort(given, {}, &CountedNumber::value);
  std::vector<CountedNumber> numbers;
  int64_t size = 0;
  for (const CountedNumber& number : given) {
    if (numbers.empty() || numbers.back().value != number.value)
      numbers.push_back({number.value, 0});
    numbers.back().count += number.count;
    size += number.count;
  }
  NumberSummary summary;
  v1::Distribution& distribution = summary.distribution;
  distribution.set_count(totals.count);
  distribution.set_not_finite(totals.not_finite);
  if (size == totals.count) summary.distinct = std::ssize(numbers);
  if (totals.count == 0) return summary;
  distribution.set_min(Decimal<T>(totals.least));
  distribution.set_max(Decimal<T>(totals.most));
  distribution.set_mean(static_cast<double>(
      std::clamp(totals.sum / totals.count, totals.least, totals.most)));
  AddSpread(numbers, totals.least, totals.most, std::is_integral_v<T>,
            distribution);

  std::vector<CountedNumber> common(kCommonValues);
  std::ranges::partial_sort_copy(
      numbers, common, [](const CountedNumber& a, const CountedNumber& b) {
        return a.count != b.count ? a.count > b.count : a.value < b.value;
      });
  // A number that a sample has only a few times may be there by chance.
  constexpr int64_t kLeastSampled = 16;
  for (const CountedNumber& number : common) {
    if (number.count < (summary.distinct ? 1 : kLeastSampled)) break;
    v1::ColumnStats::Common& entry = summary.common.emplace_back();
    entry.set_value(Decimal<T>(number.value));
    entry.set_count(ScaleCount(number.count, size, totals.count));
  }
  return summary;
}

// Counts each pattern of 8 or 16 bits, and decodes only the patterns, as T.
template <typename Bits, typename T>
class NarrowTally final : public NumberTally {
 public:
  explicit NarrowTally(T (*decode)(Bits)) : decode_(decode) {}

  void Add(std::string_view numbers) override {
    const size_t size = numbers.size() / sizeof(Bits);
    int64_t* const counts = counts_.data();
    size_t i = 0;
    for (; i + kLanes <= size; i += kLanes) {
      const auto some =
          Load<std::array<Bits, kLanes>>(numbers.data(), i / kLanes);
      for (size_t lane = 0; lane < kLanes; ++lane)
        ++counts[some[lane] * kLanes + lane];
    }
    for (; i < size; ++i) ++counts[Load<Bits>(numbers.data(), i) * kLanes];
  }

  NumberSummary Summarize() const override {
    Totals totals;
    std::vector<CountedNumber> numbers;
    for (size_t i = 0; i < counts_.size(); ++i) {
      if (counts_[i] == 0) continue;
      const CountedNumber number = {
          static_cast<long double>(decode_(static_cast<Bits>(i / kLanes))),
          counts_[i]};
      totals.Add(number);
      if (std::isfinite(number.value)) numbers.push_back(number);
    }
    return SummaryOf<T>(totals, std::move(numbers));
  }

 private:
  // Neighbouring bytes have separate counters, so that in a run of equal ones
  // each need not wait for the last.
  static constexpr size_t kLanes = sizeof(Bits) == 1 ? 8 : 1;

  T (*const decode_)(Bits);
  std::vector<int64_t> counts_ =
      std::vector<int64_t>(kLanes << (8 * sizeof(Bits)));
};

// Keeps one number from a random place in each stretch of `stride_` numbers,
// and doubles the stride whenever it has too many.
template <typename T>
class Sampler {
 public:
  void Add(const char* numbers, int64_t size) {
    for (; next_ < seen_ + size; Advance()) {
      kept_.push_back(Load<T>(numbers, next_ - seen_));
      if (std::ssize(kept_) > kMaxKeptNumbers) Halve();
    }
    seen_ += size;
  }

  const std::vector<T>& kept() const { return kept_; }

 private:
  // Returns a random number below `bound` that belongs to one stretch.
  int64_t Draw(uint64_t stretch, uint64_t bound) const {
    return HashKey({static_cast<uint64_t>(stride_), stretch}) % bound;
  }

  void Advance() {
    next_ = std::ssize(kept_) * stride_ +
            (stride_ == 1 ? 0 : Draw(kept_.size(), stride_));
  }

  // Keeps one number of each pair. The odd one at the end stays, and stands for
  // all of its longer stretch.
  void Halve() {
    const T last = kept_.back();
    const size_t half = kept_.size() / 2;
    stride_ *= 2;
    for (size_t i = 0; i < half; ++i) kept_[i] = kept_[2 * i + Draw(i, 2)];
    kept_.resize(half);
    kept_.push_back(last);
  }

  std::vector<T> kept_;
  int64_t stride_ = 1;
  int64_t seen_ = 0;
  // The place of the next number to keep.
  int64_t next_ = 0;
};

// Tallies numbers of 32 or 64 bits.
template <typename T>
class WideTally final : public NumberTally {
 public:
  explicit WideTally(bool count_each) : counting_(count_each) {}

  void Add(std::string_view numbers) override {
    for (size_t at = 0; at < numbers.size(); at += kBlock * sizeof(T)) {
      const std::string_view block = numbers.substr(at, kBlock * sizeof(T));
      const int64_t size = block.size() / sizeof(T);
      if (size >= kLanes && AddToTotals(block.data(), size)) {
        Keep(block.data(), size);
        continue;
      }
      finite_.clear();
      for (int64_t i = 0; i < size; ++i) {
        const T number = Load<T>(block.data(), i);
        totals_.Add({static_cast<long double>(number), 1});
        if (std::isfinite(number)) finite_.push_back(number);
      }
      Keep(AsBytes(finite_).data(), std::ssize(finite_));
    }
  }

  NumberSummary Summarize() const override {
    std::vector<CountedNumber> numbers;
    for (const auto& [number, count] : counts_)
      numbers.push_back({static_cast<long double>(number), count});
    if (!counting_) {
      for (const T number : sampler_.kept())
        numbers.push_back({static_cast<long double>(number), 1});
    }
    return SummaryOf<T>(totals_, std::move(numbers));
  }

 private:
  static constexpr int64_t kBlock = 4096;
  // The compiler gives each lane a part of a vector register.
  static constexpr int64_t kLanes = 8;
  using Sum =
      std::conditional_t<std::is_floating_point_v<T>, double,
                         std::conditional_t<sizeof(T) == 4, int64_t, __int128>>;

  // Adds nothing, and returns false, if the block's sum is not finite.
  bool AddToTotals(const char* block, int64_t size) {
    std::array<T, kLanes> least;
    least.fill(Load<T>(block));
    std::array<T, kLanes> most = least;
    std::array<Sum, kLanes> sums = {};
    auto take = [&](int64_t lane, T number) {
      least[lane] = number < least[lane] ? number : least[lane];
      most[lane] = number > most[lane] ? number : most[lane];
      sums[lane] += number;
    };
    int64_t i = 0;
    for (; i + kLanes <= size; i += kLanes) {
      for (int64_t lane = 0; lane < kLanes; ++lane)
        take(lane, Load<T>(block, i + lane));
    }
    for (; i < size; ++i) take(0, Load<T>(block, i));
    Sum sum = 0;
    for (const Sum part : sums) sum += part;
    if (!std::isfinite(static_cast<long double>(sum))) return false;
    totals_.count += size;
    totals_.sum += static_cast<long double>(sum);
    totals_.least =
        std::min<long double>(totals_.least, std::ranges::min(least));
    totals_.most = std::max<long double>(totals_.most, std::ranges::max(most));
    return true;
  }

  void Keep(const char* finite, int64_t size) {
    sampler_.Add(finite, size);
    for (int64_t i = 0; counting_ && i < size; ++i) {
      ++counts_[Load<T>(finite, i)];
      if (std::ssize(counts_) <= kMaxCountedValues) continue;
      counting_ = false;
      counts_ = absl::flat_hash_map<T, int64_t>();
    }
  }

  Totals totals_;
  Sampler<T> sampler_;
  bool counting_;
  absl::flat_hash_map<T, int64_t> counts_;
  std::vector<T> finite_;
};

template <typename Bits, typename Stored, typename T>
std::unique_ptr<NumberTally> MakeNarrow() {
  return std::make_unique<NarrowTally<Bits, T>>(
      [](Bits bits) { return static_cast<T>(std::bit_cast<Stored>(bits)); });
}

}  // namespace

std::unique_ptr<NumberTally> NumberTally::Make(v1::DType dtype,
                                               bool count_each) {
  switch (dtype) {
    case v1::DTYPE_INT8:
      return MakeNarrow<uint8_t, int8_t, int32_t>();
    case v1::DTYPE_INT16:
      return MakeNarrow<uint16_t, int16_t, int32_t>();
    case v1::DTYPE_UINT16:
      return MakeNarrow<uint16_t, uint16_t, int32_t>();
    case v1::DTYPE_FLOAT16:
      return MakeNarrow<uint16_t, _Float16, float>();
    case v1::DTYPE_BFLOAT16:
      return std::make_unique<NarrowTally<uint16_t, float>>([](uint16_t bits) {
        return std::bit_cast<float>(uint32_t{bits} << 16);
      });
    case v1::DTYPE_INT32:
      return std::make_unique<WideTally<int32_t>>(count_each);
    case v1::DTYPE_UINT32:
      return std::make_unique<WideTally<uint32_t>>(count_each);
    case v1::DTYPE_INT64:
      return std::make_unique<WideTally<int64_t>>(count_each);
    case v1::DTYPE_UINT64:
      return std::make_unique<WideTally<uint64_t>>(count_each);
    case v1::DTYPE_FLOAT32:
      return std::make_unique<WideTally<float>>(count_each);
    case v1::DTYPE_FLOAT64:
      return std::make_unique<WideTally<double>>(count_each);
    default:
      return MakeNarrow<uint8_t, uint8_t, int32_t>();
  }
}

}  // namespace croupier
