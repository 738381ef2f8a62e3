// Matchers and macros for tests of code that returns absl::Status.

#ifndef CROUPIER_BASE_TESTING_H_
#define CROUPIER_BASE_TESTING_H_

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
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

// Fails and ends the test if `status` is an error. Unlike ASSERT, Must works in
// helper functions.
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

// Returns a temporary path that is unique to the running test.
inline std::string TestPath(std::string_view name) {
  const auto* test = testing::UnitTest::GetInstance()->current_test_info();
  std::string id = std::string(test->test_suite_name()) + "." + test->name();
  std::erase(id, '/');
  return testing::TempDir() + id + "." + std::string(name);
}

using Code = absl::StatusCode;

// Returns the total size of the files under a folder, which may be changing
// meanwhile.
inline int64_t FolderBytes(const std::string& folder) {
  uintmax_t bytes = 0;
  for (const auto& entry :
       std::filesystem::recursive_directory_iterator(folder)) {
    std::error_code gone;
    const uintmax_t size = entry.file_size(gone);
    if (!gone) bytes += size;
  }
  return static_cast<int64_t>(bytes);
}

// Inverts one byte of a file. A second call restores the byte.
inline void FlipByte(const std::string& path, int64_t offset) {
  std::fstream file(path);
  const auto byte = static_cast<char>(~file.seekg(offset).get());
  if (!file.seekp(offset).put(byte))
    throw std::runtime_error("cannot flip " + path);
}

inline std::string LargestFile(const std::string& folder) {
  std::pair<uintmax_t, std::string> largest;
  for (const auto& entry :
       std::filesystem::recursive_directory_iterator(folder)) {
    if (entry.is_regular_file())
      largest = std::max(largest, {entry.file_size(), entry.path()});
  }
  return largest.second;
}

}  // namespace croupier

#endif  // CROUPIER_BASE_TESTING_H_
