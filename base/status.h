// Helpers for code that reports errors as absl::Status.

#ifndef CROUPIER_BASE_STATUS_H_
#define CROUPIER_BASE_STATUS_H_

#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"

#define CROUPIER_RETURN_IF_ERROR(expression)                                \
  do {                                                                      \
    if (absl::Status failure = (expression); !failure.ok()) return failure; \
  } while (false)

#define CROUPIER_PASTE_INNER(a, b) a##b
#define CROUPIER_PASTE(a, b) CROUPIER_PASTE_INNER(a, b)
// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define CROUPIER_ASSIGN_INNER(result, target, expression) \
  auto result = (expression);                             \
  if (!result.ok()) return std::move(result).status();    \
  target = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)
#define CROUPIER_ASSIGN_OR_RETURN(target, expression) \
  CROUPIER_ASSIGN_INNER(CROUPIER_PASTE(result_, __LINE__), target, expression)

namespace croupier {

// Returns an error whose message is the concatenation of `parts`.
template <typename... Parts>
absl::Status Error(absl::StatusCode code, const Parts&... parts) {
  return {code, absl::StrCat(parts...)};
}

template <typename... Parts>
absl::Status Invalid(const Parts&... parts) {
  return Error(absl::StatusCode::kInvalidArgument, parts...);
}

// Returns the error for a request that is well formed, but does not fit what is
// stored.
template <typename... Parts>
absl::Status Conflict(const Parts&... parts) {
  return Error(absl::StatusCode::kFailedPrecondition, parts...);
}

template <typename... Parts>
absl::Status OverLimit(const Parts&... parts) {
  return Error(absl::StatusCode::kResourceExhausted, parts...);
}

// Puts "context: " before an error's message, and keeps its code.
inline absl::Status Annotate(const absl::Status& status,
                             std::string_view context) {
  if (status.ok()) return status;
  return Error(status.code(), context, ": ", status.message());
}

template <typename T>
absl::StatusOr<T> Annotate(absl::StatusOr<T> result, std::string_view context) {
  if (result.ok()) return result;
  return Annotate(result.status(), context);
}

// Fails unless low <= value <= high.
inline absl::Status CheckRange(std::string_view what, int64_t value,
                               int64_t low, int64_t high) {
  if (value >= low && value <= high) return absl::OkStatus();
  return Invalid(what, " ", value, " is out of range: it must be from ", low,
                 " to ", high);
}

}  // namespace croupier

#endif  // CROUPIER_BASE_STATUS_H_
