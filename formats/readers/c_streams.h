// Tables that a program holds, through Arrow's C stream interface.

#ifndef CROUPIER_FORMATS_READERS_C_STREAMS_H_
#define CROUPIER_FORMATS_READERS_C_STREAMS_H_

#include <arrow/c/abi.h>

#include <cstdint>
#include <functional>
#include <optional>

#include "absl/status/statusor.h"
#include "formats/input.h"

namespace croupier::ingest {

struct CStreams {
  // Returns the next stream, or null at the end, and starts over if `restart`
  // is set. The caller releases each stream and its batches before the next
  // call, and uses them on the calling thread only.
  std::function<absl::StatusOr<ArrowArrayStream*>(bool restart)> next;
  // Whether the streams can be had more than once. If not, their first batch
  // settles the types.
  bool repeatable = false;
  // If set, one batch with a row for each row of the streams. Its columns are
  // joined to theirs.
  ArrowArrayStream* beside = nullptr;
  // The number of rows, if the program knows it.
  std::optional<int64_t> rows;
};

// Opens the streams as one input, which the settings must outlive. The samples
// that it writes share no memory with the streams.
absl::StatusOr<Input> OpenCStreams(const Settings& settings,
                                   const CStreams& streams);

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_READERS_C_STREAMS_H_
