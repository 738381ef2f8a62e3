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

// Returns the shape if `type` is Arrow's tensor type, and otherwise null.
const std::vector<int64_t>* TensorShape(const arrow::DataType& type);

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

// Fills the extents that are 0 from the first value that shows them.
absl::Status FindShape(ArrayPtr array, std::span<int64_t> shape);

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_TABLE_LISTS_H_
