#include <cblas.h>
#include <cublas_v2.h>
#include <cuda_runtime_api.h>

#include <cstdlib>
#include <cstring>
#include <deque>
#include <mutex>
#include <set>
#include <utility>

#include "trainer/cuda/fake.h"
#include "trainer/cuda/launch_kernel.h"
#include "trainer/device.h"

struct CUstream_st {
  int gpu = 0;
  int role = 0;
  std::deque<std::function<bool()>> queue;
  int64_t done = 0;
  bool running = false;

  int64_t queued() const { return done + std::ssize(queue); }

  // Returns whether the first `count` pieces of work have ended.
  bool RunTo(int64_t count) {
    if (std::exchange(running, true)) return done >= count;
    for (; done < count && queue.front()(); ++done) queue.pop_front();
    running = false;
    return done >= count;
  }
};

struct CUevent_st {
  cudaStream_t stream = nullptr;
  int64_t count = 0;

  bool Reach() const { return stream == nullptr || stream->RunTo(count); }
};

struct cublasContext {
  cudaStream_t stream = nullptr;
};

namespace croupier {
namespace {

std::mutex mutex;
std::set<cudaStream_t> streams;
thread_local int current_gpu = 0;
thread_local int streams_made = 0;

cudaError_t Queue(cudaStream_t stream, std::function<void()> work) {
  if (stream->gpu != current_gpu) return cudaErrorInvalidResourceHandle;
  fake::Enqueue(stream, [work = std::move(work)] {
    work();
    return true;
  });
  return cudaSuccess;
}

cudaError_t Allocate(void** data, size_t size) {
  ++fake::Machine().blocking_calls;
  // Fresh memory is filled with bytes that read as NaN floats.
  *data = std::memset(std::malloc(size), 0xff, size);
  return cudaSuccess;
}

// Like cudaFree, first waits for all the work on the GPU.
cudaError_t Free(void* data) {
  ++fake::Machine().blocking_calls;
  const std::scoped_lock lock(mutex);
  for (cudaStream_t stream : streams) {
    if (stream->gpu != current_gpu || stream->RunTo(stream->queued())) continue;
    ++fake::Machine().hangs;
    stream->done = stream->queued();
    stream->queue.clear();
  }
  std::free(data);
  return cudaSuccess;
}

}  // namespace

fake::Gpus& fake::Machine() {
  static Gpus gpus;
  return gpus;
}

void fake::Enqueue(cudaStream_t stream, std::function<bool()> work) {
  const std::scoped_lock lock(mutex);
  stream->queue.push_back(std::move(work));
  if ((Machine().eager >> stream->role & 1) != 0)
    stream->RunTo(stream->queued());
}

cudaError_t LaunchKernel(const kernels::Kernel& kernel, cudaStream_t stream) {
  // The indices run backwards, since a kernel must not rely on their order.
  auto run = [](const auto& each) {
    for (int64_t i = each.size; i-- > 0;) each(i);
  };
  return Queue(stream, [=] { std::visit(run, kernel); });
}

extern "C" {

const char* cudaGetErrorString(cudaError_t) { return "a fake error"; }

cudaError_t cudaGetDeviceCount(int* count) {
  *count = fake::Machine().count;
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int gpu) {
  current_gpu = gpu;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int gpu) {
  properties->uuid.bytes[0] = static_cast<char>(gpu);
  return cudaSuccess;
}

cudaError_t cudaMalloc(void** data, size_t size) {
  return Allocate(data, size);
}
cudaError_t cudaMallocHost(void** data, size_t size) {
  return Allocate(data, size);
}
cudaError_t cudaFree(void* data) { return Free(data); }
cudaError_t cudaFreeHost(void* data) { return Free(data); }

cudaError_t cudaHostRegister(void*, size_t, unsigned) {
  if (!fake::Machine().can_register) return cudaErrorNotSupported;
  ++fake::Machine().registrations;
  return cudaSuccess;
}
cudaError_t cudaHostUnregister(void*) { return Free(nullptr); }
cudaError_t cudaGetLastError() { return cudaSuccess; }

cudaError_t cudaMemsetAsync(void* data, int value, size_t size,
                            cudaStream_t stream) {
  return Queue(stream, [=] { std::memset(data, value, size); });
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t size,
                            cudaMemcpyKind, cudaStream_t stream) {
  return Queue(stream, [=] { std::memcpy(to, from, size); });
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned) {
  const std::scoped_lock lock(mutex);
  streams.insert(*stream =
                     new CUstream_st{current_gpu, streams_made++ % kStreams});
  return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  const std::scoped_lock lock(mutex);
  streams.erase(stream);
  delete stream;
  return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  ++fake::Machine().blocking_calls;
  const std::scoped_lock lock(mutex);
  if (!stream->RunTo(stream->queued())) ++fake::Machine().hangs;
  return cudaSuccess;
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event,
                                unsigned) {
  std::unique_lock lock(mutex);
  const CUevent_st recorded = *event;
  lock.unlock();
  fake::Enqueue(stream, [recorded] { return recorded.Reach(); });
  return cudaSuccess;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned) {
  *event = new CUevent_st;
  return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  delete event;
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  const std::scoped_lock lock(mutex);
  *event = {stream, stream->queued()};
  return cudaSuccess;
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
  const std::scoped_lock lock(mutex);
  return event->Reach() ? cudaSuccess : cudaErrorNotReady;
}

const char* cublasGetStatusString(cublasStatus_t) { return "a fake error"; }

cublasStatus_t cublasCreate(cublasHandle_t* handle) {
  *handle = new cublasContext;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy(cublasHandle_t handle) {
  delete handle;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream) {
  handle->stream = stream;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetWorkspace(cublasHandle_t, void*, size_t) {
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSgemm(cublasHandle_t handle, cublasOperation_t op_a,
                           cublasOperation_t op_b, int m, int n, int k,
                           const float* alpha, const float* a, int lda,
                           const float* b, int ldb, const float* beta, float* c,
                           int ldc) {
  auto op = [](cublasOperation_t given) {
    return given == CUBLAS_OP_N ? CblasNoTrans : CblasTrans;
  };
  const cudaError_t error =
      Queue(handle->stream, [=, alpha = *alpha, beta = *beta] {
        cblas_sgemm(CblasColMajor, op(op_a), op(op_b), m, n, k, alpha, a, lda,
                    b, ldb, beta, c, ldc);
      });
  return error == cudaSuccess ? CUBLAS_STATUS_SUCCESS
                              : CUBLAS_STATUS_EXECUTION_FAILED;
}

}  // extern "C"
}  // namespace croupier
