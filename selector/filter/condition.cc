#include "selector/filter/condition.h"

#include <cstring>
#include <utility>

namespace croupier::filter {
namespace {

bool IsEmpty(const Stretch& rows, const Mask& mask) {
  return std::memchr(mask.data(), 1, rows.count) == nullptr;
}

// Clears the flags of the rows that pass.
void Exclude(const Condition& condition, const Stretch& rows, Mask& mask) {
  Mask passed = mask;
  condition.Narrow(rows, passed);
  NarrowBy(rows.count, mask, [&](int64_t i) { return passed[i] == 0; });
}

}  // namespace

ConditionPtr Constant(bool passes) {
  return ConditionOf([passes](const Stretch& /*rows*/, Mask& mask) {
    if (!passes) mask.fill(0);
  });
}

ConditionPtr AllOf(std::vector<ConditionPtr> parts) {
  if (parts.size() == 1) return std::move(parts[0]);
  return ConditionOf(
      [parts = std::move(parts)](const Stretch& rows, Mask& mask) {
        for (const ConditionPtr& part : parts) {
          if (IsEmpty(rows, mask)) return;
          part->Narrow(rows, mask);
        }
      });
}

ConditionPtr AnyOf(std::vector<ConditionPtr> parts) {
  if (parts.size() == 1) return std::move(parts[0]);
  for (ConditionPtr& part : parts) part = Not(std::move(part));
  return Not(AllOf(std::move(parts)));
}

ConditionPtr Not(ConditionPtr condition) {
  return ConditionOf(
      [condition = std::move(condition)](const Stretch& rows, Mask& mask) {
        Exclude(*condition, rows, mask);
      });
}

ConditionPtr HasValue(int column) {
  return ConditionOf([column](const Stretch& rows, Mask& mask) {
    const char* nulls = rows.chunks[column].nulls + rows.first;
    NarrowBy(rows.count, mask, [nulls](int64_t i) { return nulls[i] == 0; });
  });
}

}  // namespace croupier::filter
