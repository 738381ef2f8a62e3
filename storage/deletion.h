// Functions that delete sources and pipelines, together with what depends on
// them. Each function returns the ids of the sources that have gone, once their
// space is free. A repeated `request_id` succeeds, and deletes nothing more.

#ifndef CROUPIER_STORAGE_DELETION_H_
#define CROUPIER_STORAGE_DELETION_H_

#include <cstdint>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "storage/store.h"

namespace croupier {

// Fails with ABORTED while the source has an ingest. Fails with
// FAILED_PRECONDITION if selections, pipelines or mixtures use it, unless
// `force` is set, which deletes them too.
absl::StatusOr<std::vector<uint64_t>> DeleteSource(
    Store& store, std::string_view name, bool force = false,
    std::string_view request_id = "");

// Deletes the pipeline's selections too. Fails with FAILED_PRECONDITION if a
// mixture uses one of them.
absl::StatusOr<std::vector<uint64_t>> DeletePipeline(
    Store& store, std::string_view name, std::string_view request_id = "");

}  // namespace croupier

#endif  // CROUPIER_STORAGE_DELETION_H_
