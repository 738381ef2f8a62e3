#ifndef CROUPIER_BENCH_SOCKET_LIMIT_H_
#define CROUPIER_BENCH_SOCKET_LIMIT_H_

#include <cstdint>

#include "absl/status/statusor.h"

namespace croupier {

// Returns the bytes/s of a bare loopback TCP socket between two threads, at the
// best of three write sizes. Each thread reuses one buffer, which therefore
// stays in the processor's cache.
absl::StatusOr<double> MeasureSocket(int64_t bytes);

}  // namespace croupier

#endif  // CROUPIER_BENCH_SOCKET_LIMIT_H_
