// Files in memory, for processes to share. They have no name, so they do not
// count against /dev/shm, and vanish with their last descriptor and mapping.

#ifndef CROUPIER_BASE_SHARED_FILE_H_
#define CROUPIER_BASE_SHARED_FILE_H_

#include <cstdint>
#include <memory>

#include "absl/status/statusor.h"
#include "base/descriptor.h"

namespace croupier {

// Makes a file of zeros whose size nobody can change. Its pages take memory
// only once they are used.
absl::StatusOr<Descriptor> MakeSharedFile(int64_t bytes);

// Maps a file for reading and writing, until the result is destroyed. Fails
// unless the file has `bytes` and can never shrink, so that no use of the
// mapping can raise SIGBUS.
absl::StatusOr<std::shared_ptr<char>> MapSharedFile(const Descriptor& file,
                                                    int64_t bytes);

}  // namespace croupier

#endif  // CROUPIER_BASE_SHARED_FILE_H_
