// Knowing a file by its first bytes.

#ifndef CROUPIER_FORMATS_SIGNATURES_H_
#define CROUPIER_FORMATS_SIGNATURES_H_

#include <optional>
#include <string_view>

#include "absl/status/statusor.h"
#include "formats/input.h"

namespace croupier::ingest {

struct Signature {
  // What the file is, as in "a Parquet file".
  std::string_view what;
  // The format that reads such a file, if there is one.
  std::optional<Format> format;
  // Otherwise, what the user can do.
  std::string_view advice;
};

// Returns what the file's contents start like, if that is well known. Text is
// never taken for a binary format whose mark it happens to start with.
absl::StatusOr<std::optional<Signature>> SignatureOf(const File& file);

// Returns the error for a file that has the signature, and would be misread.
absl::Status Refusal(const Signature& signature);

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_SIGNATURES_H_
