#ifndef CROUPIER_TRAINER_CUDA_LOADER_H_
#define CROUPIER_TRAINER_CUDA_LOADER_H_

#include <cstdint>
#include <memory>

#include "trainer/device.h"

namespace croupier {

// Opens GPU `number`, modulo the number of GPUs that the process can see.
// NOT_FOUND means that there is no GPU; any other error means that there is one
// but it cannot be used. The back end is loaded only now, from
// libcroupier_cuda.so, so that a program runs on the CPU where CUDA's libraries
// are absent.
absl::StatusOr<std::unique_ptr<Device>> OpenCudaDevice(int64_t number);

// The only entry point of libcroupier_cuda.so. The library and the program must
// come from the same build.
extern "C" void CroupierOpenCuda(
    int64_t number, absl::StatusOr<std::unique_ptr<Device>>* device);

}  // namespace croupier

#endif  // CROUPIER_TRAINER_CUDA_LOADER_H_
