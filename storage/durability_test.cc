// A killed process loses nothing that it has written, synced or not. Only a
// file system that forgets can show a missing sync.

#include <sys/stat.h>

#include <filesystem>
#include <map>

#include "absl/synchronization/mutex.h"
#include "base/testing.h"
#include "rocksdb/file_system.h"
#include "samples/schema.h"
#include "samples/testing.h"
#include "storage/store.h"

namespace croupier {
namespace {

namespace fs = std::filesystem;
using rocksdb::IODebugContext;
using rocksdb::IOOptions;
using rocksdb::IOStatus;

// Remembers how much of each file has been synced. Files go by inode, since
// they get renamed and linked.
class ForgetfulFileSystem : public rocksdb::FileSystemWrapper {
 public:
  ForgetfulFileSystem() : FileSystemWrapper(rocksdb::FileSystem::Default()) {}
  const char* Name() const override { return "Forgetful"; }

  IOStatus NewWritableFile(const std::string& path,
                           const rocksdb::FileOptions& options,
                           std::unique_ptr<rocksdb::FSWritableFile>* file,
                           IODebugContext* debug) override {
    IOStatus status = target()->NewWritableFile(path, options, file, debug);
    if (status.ok())
      *file = std::make_unique<File>(std::move(*file), *this, Inode(path));
    return status;
  }

  // Copies a folder as a power cut would leave it.
  void CutPower(const fs::path& from, const fs::path& to) {
    absl::MutexLock lock(mutex_);
    fs::create_directories(to);
    for (const auto& entry : fs::directory_iterator(from)) {
      auto found = synced_.find(Inode(entry.path()));
      if (!entry.is_regular_file() || found == synced_.end()) continue;
      fs::copy(entry.path(), to);
      fs::resize_file(to / entry.path().filename(), found->second);
    }
  }

 private:
  class File : public rocksdb::FSWritableFileOwnerWrapper {
   public:
    File(std::unique_ptr<rocksdb::FSWritableFile> file,
         ForgetfulFileSystem& owner, ino_t inode)
        : FSWritableFileOwnerWrapper(std::move(file)),
          owner_(owner),
          inode_(inode) {
      owner_.SetSynced(inode_, 0);
    }

    IOStatus Sync(const IOOptions& options, IODebugContext* debug) override {
      owner_.SetSynced(inode_, GetFileSize(options, debug));
      return IOStatus::OK();
    }

   private:
    ForgetfulFileSystem& owner_;
    const ino_t inode_;
  };

  static ino_t Inode(const std::string& path) {
    struct stat status = {};
    stat(path.c_str(), &status);
    return status.st_ino;
  }

  void SetSynced(ino_t inode, uint64_t size) {
    absl::MutexLock lock(mutex_);
    synced_[inode] = size;
  }

  absl::Mutex mutex_;
  std::map<ino_t, uint64_t> synced_ ABSL_GUARDED_BY(mutex_);
};

TEST(Durability, AnAcknowledgedIngestSurvivesAPowerCut) {
  const v1::Schema schema =
      SchemaOf({TensorField("x", v1::DTYPE_UINT8, {10'000})});
  // One goes through the log, and one through staged files.
  for (int64_t count : {3, 1000}) {
    const std::string folder = TestPath(std::to_string(count));
    const auto file_system = std::make_shared<ForgetfulFileSystem>();
    const auto env = rocksdb::NewCompositeEnv(file_system);
    const auto store = Must(Store::Open(folder, env.get()));
    const auto ingest = Must(store->BeginIngest({"d", schema}));
    Must(ingest->Add(SamplesFor(schema, Keys(0, count))));
    Must(ingest->Commit());
    file_system->CutPower(folder + "/rocksdb", folder + "-after/rocksdb");

    const auto recovered = Must(Store::Open(folder + "-after"));
    const auto dataset = Must(recovered->catalog().Find("d"));
    EXPECT_EQ(dataset->samples, count);
    for (int64_t i = 0; i < dataset->partitions(); ++i) {
      EXPECT_TRUE(recovered->Read(*dataset, ColumnSet(schema), i).ok());
    }
  }
}

}  // namespace
}  // namespace croupier
