// The files of a data folder, as a primary and its replicas name and read them.

#ifndef CROUPIER_STORAGE_REPLICA_FILES_H_
#define CROUPIER_STORAGE_REPLICA_FILES_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "base/limits.h"
#include "proto/replica.pb.h"

namespace croupier {

inline constexpr int64_t kMostFilePieceBytes = 2 * kMiB;

// Returns RocksDB's name for a file. Any kind but a table's or a log's gives a
// manifest's name.
std::string FileName(v1::FolderFile::Kind kind, uint64_t number);
inline std::string FileName(const v1::FolderFile& file) {
  return FileName(file.kind(), file.number());
}

// Returns whether two listings of one session have the same length of a file.
inline bool SameLength(const v1::FolderFile& a, const v1::FolderFile& b) {
  return a.number() == b.number() && a.bytes() == b.bytes();
}

// Reads exactly `bytes` bytes. Fails with NOT_FOUND if there is no such file,
// and with OUT_OF_RANGE if it is too short.
absl::StatusOr<std::string> ReadPiece(const std::string& path, int64_t offset,
                                      int64_t bytes);

// Returns a hash of a table's size and its end. That holds the ids of the
// session that wrote the table, so no two tables have the same stamp.
absl::StatusOr<std::string> StampOf(const std::string& path, int64_t bytes);

}  // namespace croupier

#endif  // CROUPIER_STORAGE_REPLICA_FILES_H_
