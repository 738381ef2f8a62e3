#include "trainer/cuda_loader.h"

#include <dlfcn.h>

#include "base/status.h"

namespace croupier {
namespace {

// The driver is asked directly, so that a machine with no GPU needs no other
// CUDA library.
absl::Status FindGpu() {
  void* driver = dlopen("libcuda.so.1", RTLD_LAZY);
  if (driver == nullptr)
    return absl::NotFoundError(
        "there is no GPU: NVIDIA's driver is not installed");
  // 34 is CUDA_ERROR_STUB_LIBRARY, and 100 is CUDA_ERROR_NO_DEVICE.
  const int result =
      reinterpret_cast<int (*)(unsigned)>(dlsym(driver, "cuInit"))(0);
  if (result != 34 && result != 100) return absl::OkStatus();
  return absl::NotFoundError(
      "there is no GPU: NVIDIA's driver sees none (see CUDA_VISIBLE_DEVICES)");
}

}  // namespace

absl::StatusOr<std::unique_ptr<Device>> OpenCudaDevice(int64_t number) {
  CROUPIER_RETURN_IF_ERROR(FindGpu());
  void* library = dlopen("libcroupier_cuda.so", RTLD_NOW);
  if (library == nullptr) {
    return Conflict(
        "there is a GPU, but the CUDA back end does not load: ", dlerror(),
        "; build it with `./dev build --cuda`, put CUDA 13's libraries and "
        "NCCL "
        "on LD_LIBRARY_PATH, or pass --device cpu");
  }
  const auto open = reinterpret_cast<decltype(&CroupierOpenCuda)>(
      dlsym(library, "CroupierOpenCuda"));
  if (open == nullptr)
    return Conflict(
        "libcroupier_cuda.so is not this release's: build it with `./dev build "
        "--cuda`");
  absl::StatusOr<std::unique_ptr<Device>> device;
  open(number, &device);
  return device;
}

}  // namespace croupier
