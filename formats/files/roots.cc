#include "formats/files/roots.h"

#include <fcntl.h>

#include <filesystem>
#include <system_error>
#include <utility>

#include "absl/strings/str_split.h"
#include "base/status.h"
#include "base/text.h"

namespace croupier::ingest {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kScheme = "s3://";

thread_local const RootScope* current = nullptr;

}  // namespace

absl::StatusOr<Roots> Roots::Make(std::span<const std::string> roots) {
  Roots made;
  for (std::string root : roots) {
    if (!root.starts_with(kScheme)) {
      std::error_code error;
      const fs::path real = fs::canonical(root, error);
      if (error || !fs::is_directory(real, error))
        return Invalid("--link-root ", Quote(root), " is no folder");
      root = real;
    }
    made.roots_.push_back(root.ends_with('/') ? root : root + '/');
  }
  return made;
}

absl::Status Roots::Check(std::string_view name) const {
  const std::string closed = absl::StrCat(name, "/");
  for (const std::string& root : roots_) {
    if (closed.starts_with(root)) return absl::OkStatus();
  }
  return absl::PermissionDeniedError(
      roots_.empty()
          ? "the server reads no files, since it has no --link-root"
          : "it is not under a --link-root of the server, or a link leads out");
}

absl::StatusOr<Descriptor> Roots::Reach(const std::string& path) const {
  if (!path.starts_with('/') || path.find('\0') != std::string::npos)
    return Invalid("a server takes absolute paths and s3:// addresses only");
  Descriptor file(open(path.c_str(), O_PATH | O_CLOEXEC));
  const int cause = errno;
  std::error_code error;
  const fs::path real = file ? fs::read_symlink(PathOfDescriptor(file), error)
                             : fs::weakly_canonical(path, error);
  CROUPIER_RETURN_IF_ERROR(Check(
      (error && !file ? fs::path(path).lexically_normal() : real).native()));
  if (file) return file;
  return Error(cause == EACCES ? absl::StatusCode::kPermissionDenied
                               : absl::StatusCode::kNotFound,
               std::generic_category().message(cause));
}

absl::Status Roots::CheckAddress(std::string_view address) const {
  // Some stores and proxies resolve such parts.
  for (const std::string_view part :
       absl::StrSplit(address, absl::ByAnyChar("/\\"))) {
    if (part == ".." || part == ".")
      return absl::PermissionDeniedError("an address may have no . or .. part");
  }
  return Check(address);
}

RootScope::RootScope(const Roots& roots, std::function<bool()> cancelled)
    : roots_(roots),
      cancelled_(std::move(cancelled)),
      outer_(std::exchange(current, this)) {}

RootScope::~RootScope() { current = outer_; }

absl::StatusOr<const Roots*> RootScope::Current() {
  if (current == nullptr) return nullptr;
  if (current->cancelled_ && current->cancelled_())
    return absl::CancelledError("the call was cancelled");
  return &current->roots_;
}

std::string PathOfDescriptor(const Descriptor& descriptor) {
  return absl::StrCat("/proc/self/fd/", descriptor.get());
}

}  // namespace croupier::ingest
