#include "base/file_lock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>

#include "base/testing.h"

namespace {

enum class System : uint8_t { kLocal, kNetwork, kNoLocks };
System file_system = System::kLocal;

}  // namespace

// This takes the place of the C library's. On the network, each lock on a
// folder is as if on a host of its own.
extern "C" int flock(int fd, int operation) noexcept {
  struct stat status = {};
  fstat(fd, &status);
  if (file_system == System::kNetwork && S_ISDIR(status.st_mode)) return 0;
  const bool writes = (fcntl(fd, F_GETFL) & O_ACCMODE) != O_RDONLY;
  if (file_system == System::kNoLocks ||
      (file_system == System::kNetwork && (operation & LOCK_EX) != 0 &&
       !writes)) {
    errno = ENOLCK;
    return -1;
  }
  return static_cast<int>(syscall(SYS_flock, fd, operation));
}

namespace croupier {
namespace {

auto Take(const std::string& folder, FolderLock::Kind kind) {
  std::filesystem::create_directories(folder);
  return FolderLock::Take(folder, "the folder", kind);
}

TEST(FolderLockTest, AWriterExcludesEveryoneOnAnyHost) {
  for (const System system : {System::kLocal, System::kNetwork}) {
    file_system = system;
    const std::string folder = TestPath("locked");
    auto held = Must(Take(folder, FolderLock::kSole));
    EXPECT_TRUE(Fails(Take(folder, FolderLock::kSole), Code::kAborted));
    EXPECT_TRUE(Fails(Take(folder, FolderLock::kShared), Code::kAborted));
    held.reset();
    held = Must(Take(folder, FolderLock::kShared));
    EXPECT_TRUE(Take(folder, FolderLock::kShared).ok());
    EXPECT_TRUE(Fails(Take(folder, FolderLock::kSole), Code::kAborted));
  }
}

TEST(FolderLockTest, AReaderWritesNothing) {
  file_system = System::kLocal;
  const std::string folder = TestPath("read");
  const auto held = Must(Take(folder, FolderLock::kShared));
  EXPECT_TRUE(Fails(Take(folder, FolderLock::kSole), Code::kAborted));
  EXPECT_TRUE(std::filesystem::is_empty(folder));
}

TEST(FolderLockTest, WarnsWhereThereAreNoLocks) {
  file_system = System::kNoLocks;
  testing::internal::CaptureStderr();
  EXPECT_TRUE(Take(TestPath("unlocked"), FolderLock::kSole).ok());
  EXPECT_THAT(testing::internal::GetCapturedStderr(),
              testing::HasSubstr("the folder cannot be locked"));
}

}  // namespace
}  // namespace croupier
