// Stand-ins for the calls that the back end makes to CUDA, cuBLAS and NCCL, so
// that its own code runs in tests with no GPU. Ranks are threads.
//
// A stream's work runs as late as CUDA's rules allow, or as early, so a missing
// wait for an event changes the results.

#ifndef CROUPIER_TRAINER_CUDA_FAKE_H_
#define CROUPIER_TRAINER_CUDA_FAKE_H_

#include <atomic>
#include <cstdint>
#include <functional>

struct CUstream_st;

namespace croupier::fake {

struct Gpus {
  std::atomic<int> count = 2;
  std::atomic<int> nccl_version = 22903;
  // A bit for each Stream whose work runs early.
  std::atomic<unsigned> eager = 0;
  // From this all-reduce on, counted from 0, rank 1's values never reach the
  // other ranks.
  std::atomic<int64_t> cut_off_at = INT64_MAX;
  // Whether NCCL reports an error once rank 1 is cut off, or stays silent.
  std::atomic<bool> nccl_notices = false;
  // Whether the host's memory can be registered, and how often it has been.
  std::atomic<bool> can_register = true;
  std::atomic<int64_t> registrations = 0;

  // Counts the calls that allocate, free or wait for a stream.
  std::atomic<int64_t> blocking_calls = 0;
  // Counts the blocking calls that would never have returned on a real GPU.
  std::atomic<int64_t> hangs = 0;
};

Gpus& Machine();

// Queues work on a stream. `work` returns false if it cannot finish yet, and is
// then called again later. No two calls of any work overlap.
void Enqueue(CUstream_st* stream, std::function<bool()> work);

}  // namespace croupier::fake

#endif  // CROUPIER_TRAINER_CUDA_FAKE_H_
