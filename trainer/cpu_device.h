#ifndef CROUPIER_TRAINER_CPU_DEVICE_H_
#define CROUPIER_TRAINER_CPU_DEVICE_H_

#include <memory>

#include "trainer/device.h"

namespace croupier {

// Returns a device that does each piece of work at once, on the calling thread.
// It is the reference for the CUDA results. `threads` sets OpenBLAS's number of
// threads for the whole process.
std::unique_ptr<Device> MakeCpuDevice(int threads = 1);

}  // namespace croupier

#endif  // CROUPIER_TRAINER_CPU_DEVICE_H_
