#ifndef CROUPIER_TRAINER_CUDA_NCCL_COLLECTIVES_H_
#define CROUPIER_TRAINER_CUDA_NCCL_COLLECTIVES_H_

#include <cuda_runtime_api.h>

#include <memory>

#include "trainer/group/collectives.h"
#include "trainer/group/group.h"

namespace croupier {

// Connects the ranks through NCCL. Every rank must call this, on a thread that
// has chosen its GPU. Rank 0 hands out NCCL's id through the group. `shared`
// says that some ranks have the same GPU.
absl::StatusOr<std::unique_ptr<Collectives>> ConnectNccl(Group& group,
                                                         cudaStream_t stream,
                                                         bool shared);

}  // namespace croupier

#endif  // CROUPIER_TRAINER_CUDA_NCCL_COLLECTIVES_H_
