#ifndef CROUPIER_ENGINE_LOAD_METER_H_
#define CROUPIER_ENGINE_LOAD_METER_H_

#include <array>
#include <cstdint>

#include "absl/base/thread_annotations.h"
#include "absl/synchronization/mutex.h"

namespace croupier {

// Counts a cache's loads. A pool's clients compare the servers' counts, to tell
// a slow disk from data that is cold everywhere. Thread-safe.
class LoadMeter {
 public:
  struct Reading {
    int64_t started = 0;
    int64_t under_way = 0;
    int64_t bytes = 0;
    // The most bytes that were loaded in one second of the last minute.
    int64_t busiest_second_bytes = 0;
  };

  void Start();
  void Finish(int64_t bytes);
  Reading Read() const;

 private:
  struct Second {
    int64_t number = 0;
    int64_t bytes = 0;
  };

  mutable absl::Mutex mutex_;
  Reading totals_ ABSL_GUARDED_BY(mutex_);
  std::array<Second, 60> seconds_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace croupier

#endif  // CROUPIER_ENGINE_LOAD_METER_H_
