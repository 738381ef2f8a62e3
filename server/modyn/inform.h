#ifndef CROUPIER_SERVER_MODYN_INFORM_H_
#define CROUPIER_SERVER_MODYN_INFORM_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "proto/modyn_selector.pb.h"
#include "selector/pipelines.h"

namespace croupier {

// Tells a pipeline of keys, and appends those that its dataset lacks. With
// `trigger` it then fires a trigger over all the samples that the pipeline has
// been told of. Returns how many triggers have fired. A repeat of the last call
// that had keys changes nothing, and nor does a key that the pipeline has. It
// must run on the pipeline's queue.
absl::StatusOr<int64_t> Inform(Store& store, Pipelines& pipelines,
                               const selector::DataInformRequest& request,
                               bool trigger,
                               const Pipelines::Cancelled& cancelled);

}  // namespace croupier

#endif  // CROUPIER_SERVER_MODYN_INFORM_H_
