#include "selector/filter/number_conditions.h"

#include <bit>
#include <cmath>
#include <limits>
#include <optional>
#include <type_traits>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "selector/filter/characters.h"

namespace croupier::filter {
namespace {

// Up to this many vectorised comparisons are faster than a lookup in a set.
constexpr size_t kMostUnhashed = 4;

template <typename T>
using Values = std::array<T, Stretch::kMostRows>;

// Calls `visit` with a zero of the type in which a dtype's values are compared.
template <typename Visit>
auto WithType(v1::DType dtype, Visit visit) {
  switch (dtype) {
    case v1::DTYPE_BOOL:
    case v1::DTYPE_UINT8:
      return visit(uint8_t{});
    case v1::DTYPE_INT8:
      return visit(int8_t{});
    case v1::DTYPE_INT16:
      return visit(int16_t{});
    case v1::DTYPE_UINT16:
      return visit(uint16_t{});
    case v1::DTYPE_INT32:
      return visit(int32_t{});
    case v1::DTYPE_UINT32:
      return visit(uint32_t{});
    case v1::DTYPE_INT64:
      return visit(int64_t{});
    case v1::DTYPE_UINT64:
      return visit(uint64_t{});
    case v1::DTYPE_FLOAT64:
      return visit(double{});
    default:
      return visit(float{});
  }
}

int64_t LengthOf(const Numbers& numbers, const Chunk& chunk, int64_t row) {
  const int64_t start = chunk.Offset(numbers.spec, row);
  const int64_t end = chunk.Offset(numbers.spec, row + 1);
  if (numbers.unit != Numbers::kCharacters) return (end - start) / numbers.unit;
  return CountCharacters({chunk.values + start, chunk.values + end});
}

// Returns the rows' numbers as an array of T that need not be aligned. They are
// put in `spare` unless the chunk has them in that form.
template <typename T>
const char* Read(const Numbers& numbers, const Stretch& rows,
                 Values<T>& spare) {
  const Chunk& chunk = rows.chunks[numbers.spec.id];
  auto fill = [&](auto value_of) {
    for (int64_t i = 0; i < rows.count; ++i)
      spare[i] = value_of(rows.first + i);
    return AsBytes(spare).data();
  };
  if constexpr (std::is_same_v<T, int64_t>) {
    if (numbers.unit != 0)
      return fill([&](int64_t row) { return LengthOf(numbers, chunk, row); });
    if (numbers.spec.id == ColumnSpec::kKeys && chunk.values == nullptr)
      return fill([&](int64_t row) { return chunk.first_key + row; });
  }
  // Only tensors with a shape have a RowWriter, so the values are in memory.
  if constexpr (std::is_same_v<T, float>) {
    if (numbers.dtype == v1::DTYPE_FLOAT16)
      return fill([&](int64_t row) {
        return static_cast<float>(Load<_Float16>(chunk.values, row));
      });
    if (numbers.dtype == v1::DTYPE_BFLOAT16)
      return fill([&](int64_t row) {
        return std::bit_cast<float>(uint32_t{Load<uint16_t>(chunk.values, row)}
                                    << 16);
      });
  }
  return chunk.values + rows.first * int64_t{sizeof(T)};
}

template <typename T>
constexpr T kLeast =
    std::is_integral_v<T> ? std::numeric_limits<T>::min()
                          : -std::numeric_limits<T>::infinity();

// The greatest T that is not above some number, if there is one.
template <typename T>
struct Floor {
  std::optional<T> value;
  // Whether it equals the number.
  bool exact = false;
};

template <typename T>
T Before(T value) {
  if constexpr (std::is_integral_v<T>) {
    return value - 1;
  } else {
    return std::nextafter(value, kLeast<T>);
  }
}

template <typename T>
Floor<T> FloorOf(const Number& number, v1::DType dtype) {
  constexpr T kMost = std::numeric_limits<T>::max();
  if constexpr (std::is_integral_v<T>) {
    const absl::int128 floor = number.Floor();
    if (floor < kLeast<T>) return {};
    if (floor > kMost) return {kMost};
    return {static_cast<T>(floor), number.IsWhole()};
  } else {
    const double wanted = number.RoundedTo(dtype);
    if (std::isfinite(wanted) && std::abs(wanted) > kMost)
      return {wanted > 0 ? kMost : kLeast<T>};
    const auto near = static_cast<T>(wanted);
    return {near > wanted ? Before(near) : near, near == wanted};
  }
}

// No NaN lies between two numbers.
template <typename T>
ConditionPtr Between(const Numbers& numbers, T low, T high) {
  return ConditionOf([=](const Stretch& rows, Mask& mask) {
    Values<T> spare;
    const char* values = Read(numbers, rows, spare);
    NarrowBy(rows.count, mask, [values, low, high](int64_t i) {
      const T value = Load<T>(values, i);
      return value >= low && value <= high;
    });
  });
}

template <typename T>
ConditionPtr CompareAs(const Numbers& left, Relation relation,
                       const Number& right) {
  if (std::isnan(right.RoundedTo(left.dtype))) {
    if (relation == Relation::kLessOrEqual) return Constant(true);
    ConditionPtr less =
        Between(left, kLeast<T>, std::numeric_limits<T>::infinity());
    return relation == Relation::kLess ? std::move(less) : Not(std::move(less));
  }
  const auto [floor, exact] = FloorOf<T>(right, left.dtype);
  if (!floor) return Constant(false);
  if (relation == Relation::kEqual)
    return exact ? Between(left, *floor, *floor) : Constant(false);
  if (relation == Relation::kLessOrEqual || !exact)
    return Between(left, kLeast<T>, *floor);
  return *floor == kLeast<T> ? Constant(false)
                             : Between(left, kLeast<T>, Before(*floor));
}

template <typename T>
ConditionPtr AmongAs(const Numbers& left, std::span<const Number> list) {
  absl::flat_hash_set<T> set;
  bool nan = false;
  for (const Number& number : list) {
    nan |= std::isnan(number.RoundedTo(left.dtype));
    if (const auto [floor, exact] = FloorOf<T>(number, left.dtype); exact)
      set.insert(*floor);
  }
  return ConditionOf(
      [left, nan, set = std::move(set)](const Stretch& rows, Mask& mask) {
        Values<T> spare;
        const char* values = Read(left, rows, spare);
        NarrowKeptBy(rows.count, mask, [&](int64_t i) {
          const T value = Load<T>(values, i);
          return std::isnan(value) ? nan : set.contains(value);
        });
      });
}

template <typename Common>
void Convert(const Numbers& numbers, const Stretch& rows, Values<Common>& out) {
  WithType(numbers.dtype, [&]<typename T>(T /*zero*/) {
    Values<T> spare;
    const char* values = Read(numbers, rows, spare);
    for (int64_t i = 0; i < rows.count; ++i)
      // NOLINTNEXTLINE(bugprone-signed-char-misuse): an int8 is a number.
      out[i] = static_cast<Common>(Load<T>(values, i));
  });
}

template <typename T>
std::strong_ordering Order(T one, T other) {
  if constexpr (std::is_floating_point_v<T>) {
    if (std::isnan(one) || std::isnan(other))
      return std::isnan(one) <=> std::isnan(other);
  }
  return (one > other) <=> (one < other);
}

template <typename Common>
ConditionPtr CompareIn(const Numbers& left, Relation relation,
                       const Numbers& right) {
  return ConditionOf([=](const Stretch& rows, Mask& mask) {
    Values<Common> one;
    Values<Common> other;
    Convert(left, rows, one);
    Convert(right, rows, other);
    NarrowBy(rows.count, mask, [&](int64_t i) {
      return Holds(relation, Order(one[i], other[i]));
    });
  });
}

}  // namespace

ConditionPtr Compare(const Numbers& left, Relation relation,
                     const Number& right) {
  return WithType(left.dtype, [&]<typename T>(T /*zero*/) {
    return CompareAs<T>(left, relation, right);
  });
}

ConditionPtr Compare(const Numbers& left, Relation relation,
                     const Numbers& right) {
  if (left.dtype == v1::DTYPE_FLOAT64 || right.dtype == v1::DTYPE_FLOAT64)
    return CompareIn<double>(left, relation, right);
  if (IsFloat(left.dtype) || IsFloat(right.dtype))
    return CompareIn<float>(left, relation, right);
  return CompareIn<absl::int128>(left, relation, right);
}

ConditionPtr Among(const Numbers& left, std::span<const Number> list) {
  if (list.size() > kMostUnhashed)
    return WithType(left.dtype, [&]<typename T>(T /*zero*/) {
      return AmongAs<T>(left, list);
    });
  std::vector<ConditionPtr> parts;
  for (const Number& number : list)
    parts.push_back(Compare(left, Relation::kEqual, number));
  return AnyOf(std::move(parts));
}

}  // namespace croupier::filter
