#include "base/shared_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <cerrno>

namespace croupier {

absl::StatusOr<Descriptor> MakeSharedFile(int64_t bytes) {
  Descriptor file(memfd_create("croupier", MFD_CLOEXEC | MFD_ALLOW_SEALING));
  if (!file || ftruncate(file.get(), bytes) != 0 ||
      fcntl(file.get(), F_ADD_SEALS,
            F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0)
    return absl::ErrnoToStatus(errno, "cannot make shared memory");
  return file;
}

absl::StatusOr<std::shared_ptr<char>> MapSharedFile(const Descriptor& file,
                                                    int64_t bytes) {
  const int seals = fcntl(file.get(), F_GET_SEALS);
  struct stat facts = {};
  if (seals < 0 || (seals & F_SEAL_SHRINK) == 0 ||
      fstat(file.get(), &facts) != 0 || facts.st_size != bytes)
    return absl::InvalidArgumentError("the file is not sealed at that size");
  void* data =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
  if (data == MAP_FAILED)
    return absl::ErrnoToStatus(errno, "cannot map shared memory");
  return std::shared_ptr<char>(static_cast<char*>(data),
                               [bytes](char* data) { munmap(data, bytes); });
}

}  // namespace croupier
