#ifndef CROUPIER_FORMATS_READERS_TAR_H_
#define CROUPIER_FORMATS_READERS_TAR_H_

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "formats/files/input_file.h"

namespace croupier::ingest {

// A regular file in a tar archive.
struct TarEntry {
  std::string name;
  int64_t size = 0;
  // Where the contents lie in the archive. A sparse file has no such place.
  std::optional<int64_t> offset;
  // Reads the file's contents. May be called at most once.
  std::function<absl::StatusOr<std::string>()> read;
};

// Visits the regular files of a tar archive, while `visit` returns true.
// Refuses links, files past the limit for a sample, and an archive with no end
// mark.
absl::Status ReadTar(
    InputFile& file,
    absl::FunctionRef<absl::StatusOr<bool>(const TarEntry&)> visit);

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_READERS_TAR_H_
