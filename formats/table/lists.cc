#include "formats/table/lists.h"

#include <arrow/extension/fixed_shape_tensor.h>

#include <algorithm>
#include <functional>
#include <numeric>

#include "formats/arrow_status.h"

namespace croupier::ingest {

bool IsList(const arrow::DataType& type) {
  return type.id() != arrow::Type::MAP &&
         (arrow::is_list_like(type.id()) || arrow::is_list_view(type.id()));
}

const std::vector<int64_t>* TensorShape(const arrow::DataType& type) {
  const auto* tensor =
      dynamic_cast<const arrow::extension::FixedShapeTensorType*>(&type);
  return tensor != nullptr ? &tensor->shape() : nullptr;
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
  while (!shape.empty() && array->null_count() < array->length()) {
    size_t used = 1;
    if (const std::vector<int64_t>* own = TensorShape(*array->type())) {
      if (!std::ranges::equal(*own, shape))
        return Invalid("its tensor has another shape");
      used = shape.size();
    }
    const int64_t extent = std::reduce(shape.begin(), shape.begin() + used,
                                       int64_t{1}, std::multiplies());
    shape = shape.subspan(used);
    CROUPIER_ASSIGN_OR_RETURN(array, Bare(array));
    CROUPIER_ASSIGN_OR_RETURN(const Items items, ItemsOf(*array));
    for (int64_t i = 0; i < array->length(); ++i) {
      if (items.lengths[i] == extent || array->IsNull(i)) continue;
      return Invalid("it has a list of ", items.lengths[i],
                     " where others have ", extent,
                     "; --text-column keeps such lists as JSON");
    }
    array = items.values;
    if (array->ComputeLogicalNullCount() > 0)
      return Invalid(
          "it has a null inside a list; --text-column keeps such lists as "
          "JSON");
  }
  if (!shape.empty()) return std::make_shared<arrow::NullArray>(0);
  return Bare(array);
}

absl::Status FindShape(ArrayPtr array, std::span<int64_t> shape) {
  for (int64_t& extent : shape) {
    if (TensorShape(*array->type()) != nullptr || !IsList(*Bare(array->type())))
      break;
    CROUPIER_ASSIGN_OR_RETURN(array, Bare(array));
    CROUPIER_ASSIGN_OR_RETURN(const Items items, ItemsOf(*array));
    const auto filled = std::ranges::find_if(items.lengths, std::identity());
    if (extent == 0 && filled != items.lengths.end()) extent = *filled;
    array = items.values;
  }
  return absl::OkStatus();
}

}  // namespace croupier::ingest
