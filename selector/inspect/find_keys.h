#ifndef CROUPIER_SELECTOR_INSPECT_FIND_KEYS_H_
#define CROUPIER_SELECTOR_INSPECT_FIND_KEYS_H_

#include <functional>

#include "absl/status/statusor.h"
#include "proto/curator.pb.h"
#include "storage/catalog.h"

namespace croupier {

// Finds samples by the values of a text field, in one pass over that field. A
// request with no ids reads nothing, and only learns which field holds them.
// Fails with NOT_FOUND for a missing id, and with FAILED_PRECONDITION for an id
// that two keys have. It blocks, and calls `cancelled` before each partition.
absl::StatusOr<v1::FoundKeys> FindKeys(const Catalog& catalog,
                                       const v1::FindKeysRequest& request,
                                       const std::function<bool()>& cancelled);

}  // namespace croupier

#endif  // CROUPIER_SELECTOR_INSPECT_FIND_KEYS_H_
