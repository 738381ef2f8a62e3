// Matchers and macros for tests of code that returns absl::Status.

#ifndef CROUPIER_BASE_TESTING_H_
#define CROUPIER_BASE_TESTING_H_

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <stdexcept>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace croupier {

inline absl::Status StatusOf(const absl::Status& status) { return status; }

template <typename T>
absl::Status StatusOf(const absl::StatusOr<T>& result) {
  return result.status();
}

// Ends the test, as failed, on an error. Unlike ASSERT it works in helpers.
inline void Must(const absl::Status& status) {
  if (!status.ok()) throw std::runtime_error(status.ToString());
}

template <typename T>
T Must(absl::StatusOr<T> result) {
  Must(result.status());
  return *std::move(result);
}

// Whether `result` is an error with `code` whose message has all the `parts`.
template <typename Result, typename... Parts>
testing::AssertionResult Fails(const Result& result, absl::StatusCode code,
                               const Parts&... parts) {
  absl::Status status = StatusOf(result);
  if (status.code() == code &&
      ((status.message().find(parts) != std::string_view::npos) && ...)) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "the status is " << status.ToString();
}

// A path that is the running test's own.
inline std::string TestPath(std::string_view name) {
  const auto* test = testing::UnitTest::GetInstance()->current_test_info();
  std::string id = std::string(test->test_suite_name()) + "." + test->name();
  std::erase(id, '/');
  return testing::TempDir() + id + "." + std::string(name);
}

using Code = absl::StatusCode;

}  // namespace croupier

#endif  // CROUPIER_BASE_TESTING_H_
