#include "formats/table/lists.h"

#include <utility>

#include "formats/arrow_status.h"

namespace croupier::ingest {
namespace {

// Like ItemsOf, but where the type fixes the lists' length, `lengths` has that
// one entry. An image may have a list for each pixel.
absl::StatusOr<Items> ItemsInBrief(const arrow::Array& lists) {
  if (lists.type_id() != arrow::Type::FIXED_SIZE_LIST) return ItemsOf(lists);
  const auto& fixed = static_cast<const arrow::FixedSizeListArray&>(lists);
  Items items = {.lengths = {fixed.value_length()}};
  CROUPIER_ASSIGN_OR_RETURN(items.values, Unwrap(fixed.Flatten(Pool())));
  return items;
}

}  // namespace

bool IsList(const arrow::DataType& type) {
  return type.id() != arrow::Type::MAP &&
         (arrow::is_list_like(type.id()) || arrow::is_list_view(type.id()));
}

absl::StatusOr<Items> ItemsOf(const arrow::Array& lists) {
  if (!IsList(*lists.type()))
    return Invalid("it is ", lists.type()->ToString(), " where a list is due");
  return VisitList(lists, [](const auto& typed) -> absl::StatusOr<Items> {
    Items items = {.lengths = std::vector<int64_t>(typed.length())};
    for (int64_t i = 0; i < typed.length(); ++i)
      items.lengths[i] = typed.IsNull(i) ? 0 : typed.value_length(i);
    CROUPIER_ASSIGN_OR_RETURN(items.values, Unwrap(typed.Flatten(Pool())));
    return items;
  });
}

absl::StatusOr<ArrayPtr> Elements(ArrayPtr array,
                                  std::span<const int64_t> shape) {
  for (const int64_t extent : shape) {
    CROUPIER_ASSIGN_OR_RETURN(array, Bare(array));
    if (array->null_count() == array->length())
      return std::make_shared<arrow::NullArray>(0);
    CROUPIER_ASSIGN_OR_RETURN(const Items items, ItemsInBrief(*array));
    const bool brief = std::ssize(items.lengths) < array->length();
    for (int64_t i = 0; i < std::ssize(items.lengths); ++i) {
      if (items.lengths[i] == extent || (!brief && array->IsNull(i))) continue;
      return Invalid("it has a list of ", items.lengths[i],
                     " where the field has ", extent);
    }
    array = items.values;
    if (array->ComputeLogicalNullCount() > 0) return NullInsideList();
  }
  return Bare(array);
}

absl::StatusOr<Shapes> ShapesOf(ArrayPtr array) {
  Shapes shapes;
  CROUPIER_ASSIGN_OR_RETURN(array, Bare(array));
  // How many of `array`'s entries each value has.
  std::vector<int64_t> counts(array->length(), 1);
  while (IsList(*array->type())) {
    CROUPIER_ASSIGN_OR_RETURN(const Items items, ItemsInBrief(*array));
    const bool outermost = shapes.extents.empty();
    const bool brief = array->type_id() == arrow::Type::FIXED_SIZE_LIST;
    std::vector<int64_t>& extents =
        shapes.extents.emplace_back(counts.size(), kUnseen);
    for (size_t row = 0, at = 0; row < counts.size(); ++row) {
      const int64_t lists = std::exchange(counts[row], 0);
      if (outermost && array->IsNull(static_cast<int64_t>(row))) {
        ++at;
      } else if (brief) {
        extents[row] = items.lengths[0];
        counts[row] = lists * extents[row];
      } else {
        for (const size_t end = at + lists; at < end; ++at) {
          extents[row] = JoinExtents(extents[row], items.lengths[at]);
          counts[row] += items.lengths[at];
        }
      }
    }
    CROUPIER_ASSIGN_OR_RETURN(array, Bare(items.values));
    shapes.null_inside = array->null_count() > 0;
    if (shapes.null_inside) break;
  }
  shapes.elements = array;
  return shapes;
}

absl::Status NullInsideList() {
  return Invalid(
      "it has a null inside a list; --text-column keeps such lists as JSON");
}

}  // namespace croupier::ingest
