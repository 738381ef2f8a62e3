#ifndef CROUPIER_BASE_SMALL_FILE_H_
#define CROUPIER_BASE_SMALL_FILE_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace croupier {

// Reads a text file, without its byte-order mark. Error messages refer to the
// file by the words in `file`.
absl::StatusOr<std::string> ReadSmallFile(const std::string& path,
                                          std::string_view file,
                                          int64_t most_bytes);

}  // namespace croupier

#endif  // CROUPIER_BASE_SMALL_FILE_H_
