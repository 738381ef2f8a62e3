// Knowing a linked file again.

#ifndef CROUPIER_FORMATS_FILES_STAMPS_H_
#define CROUPIER_FORMATS_FILES_STAMPS_H_

#include "absl/status/statusor.h"
#include "formats/files/file.h"
#include "proto/locations.pb.h"

namespace croupier::ingest {

// Returns the file's name, size and time.
linked::Stamp StampOf(const File& file);

// Fails with FAILED_PRECONDITION, naming the file, if it has changed or gone. A
// check that passes after a read shows that the read gave the linked bytes.
absl::Status CheckUnchanged(const linked::Stamp& stamp);

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_FILES_STAMPS_H_
