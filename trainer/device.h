// What the trainer needs from a processor. The interface follows CUDA's model,
// so that the code that orders work between streams is written once, above the
// interface, and runs in tests with no GPU.

#ifndef CROUPIER_TRAINER_DEVICE_H_
#define CROUPIER_TRAINER_DEVICE_H_

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "trainer/kernels.h"

namespace croupier {

class Collectives;
class Group;

// Work runs in order within a stream. Only events order it between streams.
enum class Stream : uint8_t { kCopy, kCompute, kCollective };
inline constexpr int kStreams = 3;

// A point in a stream. An event that was never recorded counts as reached.
class Event {
 public:
  virtual ~Event() = default;
};

// A matrix product: out (rows x columns) = left (rows x inner) x right (inner x
// columns). With `add`, the product is added to `out`. All matrices are
// row-major, and a transposed one is stored the other way round. No extent may
// be 0.
struct Product {
  int64_t rows;
  int64_t columns;
  int64_t inner;
  const float* left;
  const float* right;
  float* out;
  bool left_transposed = false;
  bool right_transposed = false;
  bool add = false;
};

enum class Memory : uint8_t { kDevice, kPinned };

// Thread-safe, except that one thread at a time uses a stream. The calls that
// return nothing only queue work, and Reached reports their errors. The device
// must outlive its memory and events.
class Device {
 public:
  virtual ~Device() = default;

  // "cpu" or "cuda".
  virtual std::string kind() const = 0;
  // Returns a name for people to read. No two GPUs have the same name.
  virtual std::string name() const = 0;

  // Returns zeroed memory. Allocating and freeing may wait for the whole
  // device.
  virtual absl::StatusOr<std::shared_ptr<void>> Allocate(Memory memory,
                                                         int64_t bytes) = 0;
  virtual absl::StatusOr<std::unique_ptr<Event>> MakeEvent() = 0;

  // `to` and `from` must each be device memory or pinned memory.
  virtual void Copy(Stream stream, void* to, const void* from,
                    int64_t bytes) = 0;
  virtual void Launch(Stream stream, const kernels::Kernel& kernel) = 0;
  // Queues a matrix product on the compute stream.
  virtual void Multiply(const Product& product) = 0;

  virtual void Record(Stream stream, Event& event) = 0;
  // Holds the stream's later work until the event, as last recorded, is
  // reached.
  virtual void Wait(Stream stream, Event& event) = 0;
  virtual absl::StatusOr<bool> Reached(Event& event) = 0;

  // Returns the cudaStream_t, for kernels and libraries of your own, or null on
  // the CPU.
  virtual void* Native(Stream) { return nullptr; }

  // Sets up the device's own all-reduce. Every rank must call this. `shared`
  // says that some ranks have the same GPU.
  virtual absl::StatusOr<std::unique_ptr<Collectives>> Connect(Group& group,
                                                               bool shared) = 0;

  // Makes the host's memory count as pinned, until the result is destroyed.
  // Returns null if the device cannot. Both ends may wait for the whole device.
  virtual std::shared_ptr<void> Register(std::string_view /*memory*/) {
    return nullptr;
  }
};

template <typename T>
absl::StatusOr<std::shared_ptr<T[]>> Allocate(Device& device, int64_t count,
                                              Memory memory = Memory::kDevice) {
  auto bytes = device.Allocate(memory, count * int64_t{sizeof(T)});
  if (!bytes.ok()) return bytes.status();
  return std::shared_ptr<T[]>(*bytes, static_cast<T*>(bytes->get()));
}

}  // namespace croupier

#endif  // CROUPIER_TRAINER_DEVICE_H_
