#ifndef CROUPIER_SELECTOR_INSPECT_DESCRIBE_VALUES_H_
#define CROUPIER_SELECTOR_INSPECT_DESCRIBE_VALUES_H_

#include <functional>

#include "absl/status/statusor.h"
#include "proto/curator.pb.h"
#include "storage/catalog.h"

namespace croupier {

// Reads a source's columns, and sums up each of them. Its memory is bounded,
// and the answer fits a message of 4 MiB. docs/reference/inspect.md says what
// is exact. It blocks, and calls `cancelled` before each partition.
absl::StatusOr<v1::ValueStats> DescribeValues(
    const Catalog& catalog, const v1::DescribeValuesRequest& request,
    const std::function<bool()>& cancelled);

}  // namespace croupier

#endif  // CROUPIER_SELECTOR_INSPECT_DESCRIBE_VALUES_H_
