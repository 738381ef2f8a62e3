#include "engine/load_meter.h"

#include <algorithm>

#include "absl/time/clock.h"

namespace croupier {

void LoadMeter::Start() {
  absl::MutexLock lock(mutex_);
  ++totals_.started;
  ++totals_.under_way;
}

void LoadMeter::Finish(int64_t bytes) {
  const int64_t now = absl::ToUnixSeconds(absl::Now());
  absl::MutexLock lock(mutex_);
  --totals_.under_way;
  totals_.bytes += bytes;
  Second& second = seconds_[now % seconds_.size()];
  second = {now, bytes + (second.number == now ? second.bytes : 0)};
}

LoadMeter::Reading LoadMeter::Read() const {
  const int64_t now = absl::ToUnixSeconds(absl::Now());
  absl::MutexLock lock(mutex_);
  Reading reading = totals_;
  for (const auto [number, bytes] : seconds_) {
    if (now - number < std::ssize(seconds_))
      reading.busiest_second_bytes =
          std::max(reading.busiest_second_bytes, bytes);
  }
  return reading;
}

}  // namespace croupier
