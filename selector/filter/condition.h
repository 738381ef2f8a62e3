// What a filter is compiled to, and the conditions that join others.

#ifndef CROUPIER_SELECTOR_FILTER_CONDITION_H_
#define CROUPIER_SELECTOR_FILTER_CONDITION_H_

#include <array>
#include <compare>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "samples/partition.h"
#include "selector/filter/parser.h"

namespace croupier::filter {

// Consecutive rows of a partition, few enough to stay in the processor's cache.
struct Stretch {
  static constexpr int64_t kMostRows = 1024;

  // The partition's chunks, by the ids of their columns.
  std::span<const Chunk> chunks;
  int64_t first = 0;
  int64_t count = 0;
  // The number of rows in the whole partition.
  int64_t size = 0;
};

// A 1 for each row of a stretch that is still kept, and otherwise a 0.
using Mask = std::array<uint8_t, Stretch::kMostRows>;

// A test that each row passes or fails. It has no third answer, since the
// compiler spells out what a null does.
class Condition {
 public:
  virtual ~Condition() = default;

  // Clears the flags of the rows that fail. Any thread may call it.
  virtual void Narrow(const Stretch& rows, Mask& mask) const = 0;
};

using ConditionPtr = std::unique_ptr<const Condition>;

ConditionPtr Constant(bool passes);
ConditionPtr AllOf(std::vector<ConditionPtr> parts);
ConditionPtr AnyOf(std::vector<ConditionPtr> parts);
ConditionPtr Not(ConditionPtr condition);
// Passes the rows in which a nullable column has a value.
ConditionPtr HasValue(int column);

// Makes a condition of a function that does what Narrow does.
template <typename Function>
ConditionPtr ConditionOf(Function narrow) {
  class Made final : public Condition {
   public:
    explicit Made(Function narrow) : narrow_(std::move(narrow)) {}
    void Narrow(const Stretch& rows, Mask& mask) const override {
      narrow_(rows, mask);
    }

   private:
    const Function narrow_;
  };
  return std::make_unique<Made>(std::move(narrow));
}

// Clears the flags of the rows for whose index `test` is false. The loop has no
// branch, and is vectorised if `test` is simple and captures by value.
template <typename Test>
void NarrowBy(int64_t count, Mask& mask, Test test) {
  uint8_t* __restrict flags = mask.data();
  for (int64_t i = 0; i < count; ++i) flags[i] &= test(i) ? 1 : 0;
}

// Does the same, but spares a costly test the rows that have failed already.
template <typename Test>
void NarrowKeptBy(int64_t count, Mask& mask, Test test) {
  for (int64_t i = 0; i < count; ++i) {
    if (mask[i] != 0) mask[i] = test(i) ? 1 : 0;
  }
}

inline bool Holds(Relation relation, std::strong_ordering order) {
  return relation == Relation::kEqual  ? std::is_eq(order)
         : relation == Relation::kLess ? std::is_lt(order)
                                       : std::is_lteq(order);
}

}  // namespace croupier::filter

#endif  // CROUPIER_SELECTOR_FILTER_CONDITION_H_
