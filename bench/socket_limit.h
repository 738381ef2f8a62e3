#ifndef CROUPIER_BENCH_SOCKET_LIMIT_H_
#define CROUPIER_BENCH_SOCKET_LIMIT_H_

#include <cstdint>

#include "absl/status/statusor.h"

namespace croupier {

// The bytes/s of a bare loopback TCP socket between two threads. Each reuses
// one buffer of `chunk` bytes, which so stays in the processor's cache.
absl::StatusOr<double> MeasureSocket(int64_t bytes, int64_t chunk);

}  // namespace croupier

#endif  // CROUPIER_BENCH_SOCKET_LIMIT_H_
