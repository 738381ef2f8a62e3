#ifndef CROUPIER_STORAGE_ROCKS_FAULTY_DISK_H_
#define CROUPIER_STORAGE_ROCKS_FAULTY_DISK_H_

#include <cstdint>
#include <memory>
#include <random>
#include <string>

#include "storage/rocks/open_options.h"

namespace croupier {

// A disk for tests, under one data folder. A killed process loses nothing that
// it has written, so only a file system that forgets can show a missing sync.
// Thread-safe.
class FaultyDisk {
 public:
  explicit FaultyDisk(const std::string& data);
  ~FaultyDisk();

  // Returns the environment to put in OpenOptions.
  rocksdb::Env* env() const { return env_.get(); }

  // Writes fail for lack of space where the folder would pass this size.
  void SetCapacity(int64_t bytes);

  // Makes one sync of a file fail with EIO, after `syncs` that succeed. A
  // negative number calls that off.
  void FailOneSyncAfter(int64_t syncs);

  // Makes the power fail after `changes` more changes to the disk. Every later
  // change then fails.
  void CutPowerAfter(int64_t changes);
  bool powered() const;

  // Leaves the folder with the entries that it had when it was last synced, and
  // each file with what was synced and a random part of the rest. Returns how
  // many bytes were lost. The store must be closed.
  int64_t RestorePower(std::mt19937_64& random);

 private:
  class FileSystem;

  std::shared_ptr<FileSystem> file_system_;
  std::unique_ptr<rocksdb::Env> env_;
};

}  // namespace croupier

#endif  // CROUPIER_STORAGE_ROCKS_FAULTY_DISK_H_
