// Reading the samples that a SharedSamples message describes.

#ifndef CROUPIER_SAMPLES_SHARED_SAMPLES_H_
#define CROUPIER_SAMPLES_SHARED_SAMPLES_H_

#include <string_view>

#include "absl/status/statusor.h"
#include "proto/croupier.pb.h"
#include "samples/block.h"

namespace croupier {

// Returns views of the columns that `frame` places in `slot`. Fails with
// DATA_LOSS if one lies outside the slot, or is not aligned.
absl::StatusOr<SampleBuffers> BuffersIn(std::string_view slot,
                                        const v1::SharedSamples& frame);

// Returns a message that has a copy of the columns. Its values still point at
// `buffers`, and keep `memory` alive, unless `memory` is null.
v1::Samples ToMessage(const SampleBuffers& buffers,
                      const std::shared_ptr<const void>& memory = nullptr);

}  // namespace croupier

#endif  // CROUPIER_SAMPLES_SHARED_SAMPLES_H_
