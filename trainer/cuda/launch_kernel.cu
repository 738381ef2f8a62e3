#include <cuda_runtime.h>

#include <algorithm>

#include "trainer/cuda/launch_kernel.h"

namespace croupier {
namespace {

constexpr int64_t kThreads = 256;
constexpr int64_t kMostBlocks = 1 << 16;

template <typename Kernel>
__global__ void ForEach(const Kernel kernel) {
  const int64_t threads = int64_t{gridDim.x} * blockDim.x;
  for (int64_t i = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
       i < kernel.size; i += threads) {
    kernel(i);
  }
}

template <typename Kernel>
cudaError_t Launch(Kernel kernel, cudaStream_t stream) {
  if (kernel.size == 0) return cudaSuccess;
  const int64_t blocks =
      std::min((kernel.size + kThreads - 1) / kThreads, kMostBlocks);
  void* arguments[] = {&kernel};
  return cudaLaunchKernel(ForEach<Kernel>, dim3(blocks), dim3(kThreads),
                          arguments, 0, stream);
}

}  // namespace

cudaError_t LaunchKernel(const kernels::Kernel& kernel, cudaStream_t stream) {
  return std::visit([stream](const auto& each) { return Launch(each, stream); },
                    kernel);
}

}  // namespace croupier
