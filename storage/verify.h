#ifndef CROUPIER_STORAGE_VERIFY_H_
#define CROUPIER_STORAGE_VERIFY_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "storage/store.h"

namespace croupier {

struct Findings {
  // A message for each fault. Each names the source.
  std::vector<std::string> damage;
  // The partition after the last that was checked.
  int64_t end = 0;
  // Whether partitions are left from `end` on.
  bool more = false;
};

// Checks partitions from `first` on, for about a second's work: their
// checksums, their hashes against the source's identity, and their keys against
// the index. It reads the disk and no cache. If `first` is 0, it checks the
// source's other records too. For a selection it checks the lists of rows, and
// not the samples. With `linked_files`, it reads the files of a linked dataset
// too.
absl::StatusOr<Findings> VerifySome(const Store& store, const Source& source,
                                    int64_t first, bool linked_files = true);

// Checks every source and run, and fails with DATA_LOSS at the first fault. It
// reads no linked file, since a backup holds none.
absl::Status VerifyAll(Store& store, absl::FunctionRef<bool()> cancelled);

}  // namespace croupier

#endif  // CROUPIER_STORAGE_VERIFY_H_
