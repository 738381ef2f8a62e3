// The Device of one GPU: each call is one of CUDA's or cuBLAS's.

#include <cublas_v2.h>
#include <cuda_runtime_api.h>

#include <array>
#include <cstring>

#include "absl/strings/escaping.h"
#include "absl/synchronization/mutex.h"
#include "base/limits.h"
#include "base/status.h"
#include "base/text.h"
#include "trainer/cuda/launch_kernel.h"
#include "trainer/cuda/nccl_collectives.h"
#include "trainer/cuda_loader.h"

namespace croupier {
namespace {

// The workspace size that NVIDIA advises for Hopper. Given its own workspace,
// cuBLAS allocates nothing during a step.
constexpr int64_t kWorkspaceBytes = 32 * kMiB;

absl::Status ToStatus(cudaError_t error) {
  if (error == cudaSuccess) return absl::OkStatus();
  return Error(error == cudaErrorMemoryAllocation
                   ? absl::StatusCode::kResourceExhausted
                   : absl::StatusCode::kInternal,
               "CUDA: ", cudaGetErrorString(error));
}

absl::Status ToStatus(cublasStatus_t status) {
  if (status == CUBLAS_STATUS_SUCCESS) return absl::OkStatus();
  return Error(absl::StatusCode::kInternal,
               "cuBLAS: ", cublasGetStatusString(status));
}

struct CudaEvent final : Event {
  ~CudaEvent() override {
    if (event != nullptr) cudaEventDestroy(event);
  }

  cudaEvent_t event = nullptr;
};

cudaEvent_t Unwrap(Event& event) {
  return static_cast<CudaEvent&>(event).event;
}

class CudaDevice final : public Device {
 public:
  ~CudaDevice() override {
    if (blas_ != nullptr) cublasDestroy(blas_);
    workspace_.reset();
    for (cudaStream_t stream : streams_) {
      if (stream != nullptr) cudaStreamDestroy(stream);
    }
  }

  absl::Status Open(int64_t number) {
    int count = 0;
    CROUPIER_RETURN_IF_ERROR(ToStatus(cudaGetDeviceCount(&count)));
    if (count == 0) return absl::NotFoundError("there is no GPU");
    number_ = static_cast<int>(number % count);
    CROUPIER_RETURN_IF_ERROR(ToStatus(cudaSetDevice(number_)));
    cudaDeviceProp properties = {};
    CROUPIER_RETURN_IF_ERROR(
        ToStatus(cudaGetDeviceProperties(&properties, number_)));
    name_ =
        absl::StrCat(properties.name, " (",
                     absl::BytesToHexString({properties.uuid.bytes,
                                             sizeof(properties.uuid.bytes)}),
                     ")");
    for (cudaStream_t& stream : streams_) {
      // The streams are non-blocking, so that no other library's work on the
      // default stream holds them up.
      CROUPIER_RETURN_IF_ERROR(
          ToStatus(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking)));
    }
    CROUPIER_ASSIGN_OR_RETURN(workspace_,
                              Allocate(Memory::kDevice, kWorkspaceBytes));
    CROUPIER_RETURN_IF_ERROR(ToStatus(cublasCreate(&blas_)));
    // The stream must be set first, since setting it resets the workspace.
    CROUPIER_RETURN_IF_ERROR(
        ToStatus(cublasSetStream(blas_, Use(Stream::kCompute))));
    return ToStatus(
        cublasSetWorkspace(blas_, workspace_.get(), kWorkspaceBytes));
  }

  std::string kind() const override { return "cuda"; }
  std::string name() const override { return name_; }

  absl::StatusOr<std::shared_ptr<void>> Allocate(Memory memory,
                                                 int64_t bytes) override {
    cudaStream_t stream = Use(Stream::kCompute);
    const bool pinned = memory == Memory::kPinned;
    const size_t size = std::max<int64_t>(bytes, 1);
    void* data = nullptr;
    CROUPIER_RETURN_IF_ERROR(
        Annotate(ToStatus(pinned ? cudaMallocHost(&data, size)
                                 : cudaMalloc(&data, size)),
                 "cannot allocate " + FormatBytes(bytes)));
    std::shared_ptr<void> owned(data, pinned ? cudaFreeHost : cudaFree);
    if (pinned) {
      std::memset(data, 0, size);
    } else {
      CROUPIER_RETURN_IF_ERROR(
          ToStatus(cudaMemsetAsync(data, 0, size, stream)));
      CROUPIER_RETURN_IF_ERROR(ToStatus(cudaStreamSynchronize(stream)));
    }
    return owned;
  }

  absl::StatusOr<std::unique_ptr<Event>> MakeEvent() override {
    Use(Stream::kCompute);
    auto made = std::make_unique<CudaEvent>();
    CROUPIER_RETURN_IF_ERROR(ToStatus(
        cudaEventCreateWithFlags(&made->event, cudaEventDisableTiming)));
    return made;
  }

  std::shared_ptr<void> Register(std::string_view memory) override {
    Use(Stream::kCopy);
    void* data = const_cast<char*>(memory.data());
    if (cudaHostRegister(data, memory.size(), cudaHostRegisterDefault) ==
        cudaSuccess)
      return {data, cudaHostUnregister};
    // The error would otherwise be taken for the next kernel's.
    cudaGetLastError();
    return nullptr;
  }

  void Copy(Stream stream, void* to, const void* from, int64_t bytes) override {
    Note(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, Use(stream)));
  }

  void Launch(Stream stream, const kernels::Kernel& kernel) override {
    Note(LaunchKernel(kernel, Use(stream)));
  }

  // cuBLAS is column-major, and so sees each matrix transposed: it is asked for
  // out' = right' x left'.
  void Multiply(const Product& p) override {
    Use(Stream::kCompute);
    const float one = 1;
    const float kept = p.add ? 1 : 0;
    Note(cublasSgemm(
        blas_, p.right_transposed ? CUBLAS_OP_T : CUBLAS_OP_N,
        p.left_transposed ? CUBLAS_OP_T : CUBLAS_OP_N, p.columns, p.rows,
        p.inner, &one, p.right, p.right_transposed ? p.inner : p.columns,
        p.left, p.left_transposed ? p.rows : p.inner, &kept, p.out, p.columns));
  }

  void Record(Stream stream, Event& event) override {
    Note(cudaEventRecord(Unwrap(event), Use(stream)));
  }

  void Wait(Stream stream, Event& event) override {
    Note(cudaStreamWaitEvent(Use(stream), Unwrap(event), 0));
  }

  absl::StatusOr<bool> Reached(Event& event) override {
    Use(Stream::kCompute);
    const cudaError_t state = cudaEventQuery(Unwrap(event));
    if (state != cudaErrorNotReady) Note(state);
    absl::MutexLock lock(mutex_);
    CROUPIER_RETURN_IF_ERROR(failure_);
    return state == cudaSuccess;
  }

  void* Native(Stream stream) override { return Use(stream); }

  absl::StatusOr<std::unique_ptr<Collectives>> Connect(Group& group,
                                                       bool shared) override {
    return ConnectNccl(group, Use(Stream::kCollective), shared);
  }

 private:
  // Makes this GPU current and returns the stream. Every call needs this, since
  // each thread has its own current GPU.
  cudaStream_t Use(Stream stream) {
    Note(cudaSetDevice(number_));
    return streams_[static_cast<int>(stream)];
  }

  template <typename Result>
  void Note(Result result) {
    if (const absl::Status status = ToStatus(result); !status.ok()) {
      absl::MutexLock lock(mutex_);
      failure_.Update(status);
    }
  }

  int number_ = 0;
  std::string name_;
  std::array<cudaStream_t, kStreams> streams_ = {};
  cublasHandle_t blas_ = nullptr;
  std::shared_ptr<void> workspace_;

  absl::Mutex mutex_;
  absl::Status failure_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace

void CroupierOpenCuda(int64_t number,
                      absl::StatusOr<std::unique_ptr<Device>>* device) {
  auto opened = std::make_unique<CudaDevice>();
  if (const absl::Status status = opened->Open(number); !status.ok()) {
    *device = status;
  } else {
    *device = std::move(opened);
  }
}

}  // namespace croupier
