// Users' text: checking names, and quoting it in messages.

#ifndef CROUPIER_BASE_TEXT_H_
#define CROUPIER_BASE_TEXT_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/status.h"

namespace croupier {

bool IsUtf8(std::string_view text);

// Returns `text` in quotes, escaped, and cut short if it is long.
std::string Quote(std::string_view text);

// Like Quote, but a long path loses its start, so that the file's name shows.
std::string QuotePath(std::string_view path);

// A name is 1 to kMaxNameBytes bytes of UTF-8 with no control characters.
// `what` says what it names, as in "dataset name".
absl::Status CheckName(std::string_view what, std::string_view name);

// Formats a size for people to read, as in "1.5 MiB".
std::string FormatBytes(int64_t bytes);

}  // namespace croupier

#endif  // CROUPIER_BASE_TEXT_H_
