// Confining the reading of files to some folders and prefixes.

#ifndef CROUPIER_FORMATS_FILES_ROOTS_H_
#define CROUPIER_FORMATS_FILES_ROOTS_H_

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "base/descriptor.h"

namespace croupier::ingest {

// The folders and the S3 prefixes under which a server may read. Thread-safe.
class Roots {
 public:
  // Takes folders, which must exist, and s3://BUCKET/PREFIX addresses. A bare
  // s3:// stands for every bucket.
  static absl::StatusOr<Roots> Make(std::span<const std::string> roots);

  // Returns a descriptor that only names the file (O_PATH). It is the file
  // itself that is checked, so no link can be changed between the check and a
  // use of the descriptor. Fails with PERMISSION_DENIED if the file is outside
  // the roots, whether or not it exists.
  absl::StatusOr<Descriptor> Reach(const std::string& path) const;

  absl::Status CheckAddress(std::string_view address) const;

 private:
  absl::Status Check(std::string_view name) const;

  // Each root ends in a slash, and no folder has a link in its path.
  std::vector<std::string> roots_;
};

// While a RootScope lives, the functions of file.h reach only what is under its
// roots on this thread, take no pipe, and fail once `cancelled` returns true.
class RootScope {
 public:
  explicit RootScope(const Roots& roots,
                     std::function<bool()> cancelled = nullptr);
  RootScope(const RootScope&) = delete;
  RootScope& operator=(const RootScope&) = delete;
  ~RootScope();

  // Returns this thread's roots, or null if it may read anything.
  static absl::StatusOr<const Roots*> Current();

 private:
  const Roots& roots_;
  const std::function<bool()> cancelled_;
  const RootScope* const outer_;
};

// Returns a path that leads to a descriptor's file.
std::string PathOfDescriptor(const Descriptor& descriptor);

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_FILES_ROOTS_H_
