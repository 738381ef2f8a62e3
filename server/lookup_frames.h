#ifndef CROUPIER_SERVER_LOOKUP_FRAMES_H_
#define CROUPIER_SERVER_LOOKUP_FRAMES_H_

#include <memory>

#include "absl/status/statusor.h"
#include "proto/croupier.pb.h"
#include "server/framer.h"
#include "storage/store.h"

namespace croupier {

// The frames of a Get call. It fails before any is sent if a key is missing.
absl::StatusOr<std::unique_ptr<FrameSource<v1::GetResponse>>> MakeLookupFrames(
    const Store& store, PartitionCache& cache, const v1::GetRequest& request);

}  // namespace croupier

#endif  // CROUPIER_SERVER_LOOKUP_FRAMES_H_
