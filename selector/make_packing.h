#ifndef CROUPIER_SELECTOR_MAKE_PACKING_H_
#define CROUPIER_SELECTOR_MAKE_PACKING_H_

#include <functional>

#include "absl/status/statusor.h"
#include "proto/selector.pb.h"
#include "storage/store.h"

namespace croupier {

// These two check a request, and store the source that it describes. They read
// all of the parent's named fields, a few partitions at a time, and fail as
// soon as `cancelled` returns true.
absl::StatusOr<v1::PackResponse> MakePacks(
    Store& store, const v1::PackRequest& request,
    const std::function<bool()>& cancelled);
absl::StatusOr<v1::PackResponse> MakeBuckets(
    Store& store, const v1::BucketRequest& request,
    const std::function<bool()>& cancelled);

}  // namespace croupier

#endif  // CROUPIER_SELECTOR_MAKE_PACKING_H_
