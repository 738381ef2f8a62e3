#ifndef CROUPIER_STORAGE_ROCKS_OPEN_OPTIONS_H_
#define CROUPIER_STORAGE_ROCKS_OPEN_OPTIONS_H_

namespace rocksdb {
class Env;
}

namespace croupier {

struct OpenOptions {
  // If this is set, the folder must exist. Nothing in it changes, and every
  // write fails with FAILED_PRECONDITION. Several readers may share it, but not
  // with a writer.
  bool read_only = false;
  // This is null except in tests, which replace the file system.
  rocksdb::Env* env = nullptr;
};

}  // namespace croupier

#endif  // CROUPIER_STORAGE_ROCKS_OPEN_OPTIONS_H_
