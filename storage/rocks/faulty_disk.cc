#include "storage/rocks/faulty_disk.h"

#include <sys/stat.h>

#include <filesystem>
#include <map>

#include "absl/functional/function_ref.h"
#include "absl/synchronization/mutex.h"
#include "base/testing.h"
#include "rocksdb/file_system.h"
#include "storage/rocks/database.h"

namespace croupier {
namespace {

namespace fs = std::filesystem;
using Debug = rocksdb::IODebugContext;
using rocksdb::IOOptions;
using rocksdb::IOStatus;

ino_t Inode(const std::string& path) {
  struct stat status = {};
  stat(path.c_str(), &status);
  return status.st_ino;
}

// Gives `to` the files of `from`, and no others.
void LinkAll(const fs::path& from, const fs::path& to) {
  for (const auto& entry : fs::directory_iterator(to)) {
    if (entry.is_regular_file()) fs::remove(entry.path());
  }
  for (const auto& entry : fs::directory_iterator(from)) {
    if (entry.is_regular_file())
      fs::create_hard_link(entry.path(), to / entry.path().filename());
  }
}

}  // namespace

class FaultyDisk::FileSystem : public rocksdb::FileSystemWrapper {
 public:
  explicit FileSystem(const std::string& data)
      : FileSystemWrapper(rocksdb::FileSystem::Default()),
        live_(Database::PathIn(data)),
        durable_(data + ".durable") {
    fs::create_directories(durable_);
  }

  const char* Name() const override { return "FaultyDisk"; }

  IOStatus NewWritableFile(const std::string& path,
                           const rocksdb::FileOptions& options,
                           std::unique_ptr<rocksdb::FSWritableFile>* file,
                           Debug* debug) override {
    return Change([&] {
      IOStatus status = target()->NewWritableFile(path, options, file, debug);
      if (!status.ok()) return status;
      synced_[Inode(path)] = 0;
      *file = std::make_unique<File>(std::move(*file), *this, Inode(path));
      return status;
    });
  }

  IOStatus NewDirectory(const std::string& path, const IOOptions& options,
                        std::unique_ptr<rocksdb::FSDirectory>* folder,
                        Debug* debug) override {
    IOStatus status = target()->NewDirectory(path, options, folder, debug);
    if (status.ok() && fs::equivalent(path, live_)) {
      *folder = std::make_unique<Folder>(std::move(*folder), *this);
    }
    return status;
  }

  IOStatus RenameFile(const std::string& from, const std::string& to,
                      const IOOptions& options, Debug* debug) override {
    return Change(
        [&] { return target()->RenameFile(from, to, options, debug); });
  }

  IOStatus LinkFile(const std::string& from, const std::string& to,
                    const IOOptions& options, Debug* debug) override {
    return Change([&] { return target()->LinkFile(from, to, options, debug); });
  }

  IOStatus DeleteFile(const std::string& path, const IOOptions& options,
                      Debug* debug) override {
    return Change([&] { return target()->DeleteFile(path, options, debug); });
  }

  IOStatus GetFreeSpace(const std::string& /*path*/,
                        const IOOptions& /*options*/, uint64_t* bytes,
                        Debug* /*debug*/) override {
    absl::MutexLock lock(mutex_);
    *bytes = Free();
    return IOStatus::OK();
  }

 private:
  friend class FaultyDisk;

  // A file that only records its syncs, which is faster than making them.
  class File : public rocksdb::FSWritableFileOwnerWrapper {
   public:
    File(std::unique_ptr<rocksdb::FSWritableFile> file, FileSystem& disk,
         ino_t inode)
        : FSWritableFileOwnerWrapper(std::move(file)),
          disk_(disk),
          inode_(inode) {}

    IOStatus Append(const rocksdb::Slice& data, const IOOptions& options,
                    Debug* debug) override {
      return disk_.Change([&] {
        const size_t fits = std::min<size_t>(data.size(), disk_.Free());
        IOStatus status = target()->Append({data.data(), fits}, options, debug);
        return fits == data.size()
                   ? status
                   : IOStatus::NoSpace("No space left on device");
      });
    }

    IOStatus Append(const rocksdb::Slice& data, const IOOptions& options,
                    const rocksdb::DataVerificationInfo& /*info*/,
                    Debug* debug) override {
      return Append(data, options, debug);
    }

    IOStatus Sync(const IOOptions& options, Debug* debug) override {
      return disk_.Change([&] {
        if (disk_.syncs_left_-- == 0)
          return IOStatus::IOError(std::generic_category().message(EIO));
        disk_.synced_[inode_] = GetFileSize(options, debug);
        return IOStatus::OK();
      });
    }

    IOStatus Fsync(const IOOptions& options, Debug* debug) override {
      return Sync(options, debug);
    }

   private:
    FileSystem& disk_;
    const ino_t inode_;
  };

  class Folder : public rocksdb::FSDirectoryWrapper {
   public:
    Folder(std::unique_ptr<rocksdb::FSDirectory> folder, FileSystem& disk)
        : FSDirectoryWrapper(std::move(folder)), disk_(disk) {}

    IOStatus Fsync(const IOOptions& /*options*/, Debug* /*debug*/) override {
      return disk_.Change([&] {
        LinkAll(disk_.live_, disk_.durable_);
        return IOStatus::OK();
      });
    }

    IOStatus FsyncWithDirOptions(
        const IOOptions& options, Debug* debug,
        const rocksdb::DirFsyncOptions& /*reason*/) override {
      return Fsync(options, debug);
    }

   private:
    FileSystem& disk_;
  };

  IOStatus Change(absl::FunctionRef<IOStatus()> change) {
    absl::MutexLock lock(mutex_);
    if (changes_left_ == 0) return IOStatus::IOError("the power has failed");
    --changes_left_;
    return change();
  }

  int64_t Free() const {
    return capacity_ == INT64_MAX
               ? capacity_
               : std::max<int64_t>(capacity_ - FolderBytes(live_), 0);
  }

  const std::string live_;
  // This folder has hard links to the files that `live_` had when it was last
  // synced.
  const std::string durable_;

  // Each change holds this mutex, which guards the members below.
  absl::Mutex mutex_;
  int64_t capacity_ = INT64_MAX;
  int64_t changes_left_ = INT64_MAX;
  int64_t syncs_left_ = -1;
  // The synced size of each file. It goes by inode, since files get renamed and
  // linked.
  std::map<ino_t, uint64_t> synced_;
};

FaultyDisk::FaultyDisk(const std::string& data)
    : file_system_(std::make_shared<FileSystem>(data)),
      env_(rocksdb::NewCompositeEnv(file_system_)) {}

FaultyDisk::~FaultyDisk() = default;

void FaultyDisk::SetCapacity(int64_t bytes) {
  absl::MutexLock lock(file_system_->mutex_);
  file_system_->capacity_ = bytes;
}

void FaultyDisk::FailOneSyncAfter(int64_t syncs) {
  absl::MutexLock lock(file_system_->mutex_);
  file_system_->syncs_left_ = syncs;
}

void FaultyDisk::CutPowerAfter(int64_t changes) {
  absl::MutexLock lock(file_system_->mutex_);
  file_system_->changes_left_ = std::min(file_system_->changes_left_, changes);
}

bool FaultyDisk::powered() const {
  absl::MutexLock lock(file_system_->mutex_);
  return file_system_->changes_left_ > 0;
}

int64_t FaultyDisk::RestorePower(std::mt19937_64& random) {
  FileSystem& disk = *file_system_;
  absl::MutexLock lock(disk.mutex_);
  const int64_t before = FolderBytes(disk.live_);
  // A folder's new entries may have reached the disk even without a sync.
  if (random() % 4 == 0) LinkAll(disk.live_, disk.durable_);
  LinkAll(disk.durable_, disk.live_);
  for (const auto& entry : fs::recursive_directory_iterator(disk.live_)) {
    const auto found = disk.synced_.find(Inode(entry.path()));
    if (!entry.is_regular_file() || found == disk.synced_.end()) continue;
    const uint64_t size = entry.file_size();
    uint64_t& kept = found->second = std::min(found->second, size);
    if (random() % 2 == 0) kept += random() % (size - kept + 1);
    fs::resize_file(entry.path(), kept);
  }
  disk.changes_left_ = INT64_MAX;
  return std::max<int64_t>(before - FolderBytes(disk.live_), 0);
}

}  // namespace croupier
