// Converts an Arrow status to an Abseil status.

#ifndef CROUPIER_FORMATS_ARROW_STATUS_H_
#define CROUPIER_FORMATS_ARROW_STATUS_H_

#include <arrow/result.h>

#include "base/limits.h"
#include "base/status.h"
#include "base/text.h"

namespace croupier::ingest {

inline absl::Status FromArrow(const arrow::Status& status) {
  if (status.IsOutOfMemory()) {
    return OverLimit("decoding it would take more than the limit of ",
                     FormatBytes(kMaxDecodedBytes),
                     "; write it in smaller batches");
  }
  return status.ok() ? absl::OkStatus() : Invalid(status.message());
}

template <typename T>
absl::StatusOr<T> Unwrap(arrow::Result<T> result) {
  CROUPIER_RETURN_IF_ERROR(FromArrow(result.status()));
  return result.MoveValueUnsafe();
}

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_ARROW_STATUS_H_
