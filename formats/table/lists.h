// Arrow's nested lists as tensors.

#ifndef CROUPIER_FORMATS_TABLE_LISTS_H_
#define CROUPIER_FORMATS_TABLE_LISTS_H_

#include <arrow/array.h>

#include <cstdint>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "formats/table/columns.h"

namespace croupier::ingest {

// Returns whether the type is any of Arrow's kinds of list, other than a map.
bool IsList(const arrow::DataType& type);

// Calls `visit` with the array cast to its concrete class. The array must be a
// list or a map.
template <typename Visit>
auto VisitList(const arrow::Array& array, Visit visit) {
  switch (array.type_id()) {
    case arrow::Type::LARGE_LIST:
      return visit(static_cast<const arrow::LargeListArray&>(array));
    case arrow::Type::FIXED_SIZE_LIST:
      return visit(static_cast<const arrow::FixedSizeListArray&>(array));
    case arrow::Type::LIST_VIEW:
      return visit(static_cast<const arrow::ListViewArray&>(array));
    case arrow::Type::LARGE_LIST_VIEW:
      return visit(static_cast<const arrow::LargeListViewArray&>(array));
    default:
      return visit(static_cast<const arrow::ListArray&>(array));
  }
}

// The items of the lists that are not null, end to end, and the length of each
// list.
struct Items {
  ArrayPtr values;
  std::vector<int64_t> lengths;
};
absl::StatusOr<Items> ItemsOf(const arrow::Array& lists);

// Returns the elements of the values that are not null, end to end. Each such
// value must have `shape`.
absl::StatusOr<ArrayPtr> Elements(ArrayPtr array,
                                  std::span<const int64_t> shape);

// Stand-ins for an extent that no value has shown, and for one that differs
// between values.
inline constexpr int64_t kUnseen = -1;
inline constexpr int64_t kVaries = -2;

// Returns the extent that covers both.
inline int64_t JoinExtents(int64_t one, int64_t other) {
  if (one == kUnseen || one == other) return other;
  return other == kUnseen ? one : kVaries;
}

// Nested lists, taken as an array of its own shape for each value.
struct Shapes {
  // For each depth, each value's extent. Unless the type states it, it is
  // kUnseen for a null and below an empty list, and kVaries where the value's
  // lists differ in length.
  std::vector<std::vector<int64_t>> extents;
  // The innermost items of the values that are not null, end to end.
  ArrayPtr elements;
  bool null_inside = false;
};
absl::StatusOr<Shapes> ShapesOf(ArrayPtr array);

// Returns the error for a list with a null in it.
absl::Status NullInsideList();

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_TABLE_LISTS_H_
