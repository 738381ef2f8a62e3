#ifndef CROUPIER_TRAINER_CUDA_LOADER_H_
#define CROUPIER_TRAINER_CUDA_LOADER_H_

#include <cstdint>
#include <memory>

#include "trainer/device.h"

namespace croupier {

// The GPU of this number, counted round the GPUs that the process can see.
// NOT_FOUND means that there is none; any other error, that there is one which
// cannot be used. The back end is loaded now, from libcroupier_cuda.so, so that
// a program runs on the CPU where CUDA's libraries are absent.
absl::StatusOr<std::unique_ptr<Device>> OpenCudaDevice(int64_t number);

// That library's one entry. It and the program come from one build.
extern "C" void CroupierOpenCuda(
    int64_t number, absl::StatusOr<std::unique_ptr<Device>>* device);

}  // namespace croupier

#endif  // CROUPIER_TRAINER_CUDA_LOADER_H_
