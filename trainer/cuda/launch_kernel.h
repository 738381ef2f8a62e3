#ifndef CROUPIER_TRAINER_CUDA_LAUNCH_KERNEL_H_
#define CROUPIER_TRAINER_CUDA_LAUNCH_KERNEL_H_

#include <cuda_runtime_api.h>

#include "trainer/kernels.h"

namespace croupier {

// Queues a kernel on a stream of the calling thread's current GPU.
cudaError_t LaunchKernel(const kernels::Kernel& kernel, cudaStream_t stream);

}  // namespace croupier

#endif  // CROUPIER_TRAINER_CUDA_LAUNCH_KERNEL_H_
