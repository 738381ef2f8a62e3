// Where the messages of an Arrow file or stream lie. Arrow's library tells
// neither that, nor a batch's length without reading the batch.

#ifndef CROUPIER_FORMATS_READERS_IPC_MESSAGES_H_
#define CROUPIER_FORMATS_READERS_IPC_MESSAGES_H_

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "formats/files/file.h"
#include "proto/locations.pb.h"

namespace croupier::ingest {

struct IpcBatch {
  linked::ArrowBatch place;
  int64_t rows = 0;
  // About the size of its buffers once they are decompressed.
  int64_t bytes = 0;
  // Whether each of the batch's arrays has nulls, parents before their
  // children.
  std::vector<bool> has_nulls;
  bool compressed = false;
};

// Where the arrays of a batch lie in its file, parents before their children.
struct IpcArrays {
  struct Node {
    int64_t length;
    int64_t nulls;
  };
  std::vector<Node> nodes;
  std::vector<linked::Range> buffers;
};

absl::StatusOr<IpcArrays> FindIpcArrays(const File& file,
                                        const linked::ArrowBatch& place);

// Lists the record batches, and reads only their metadata.
absl::StatusOr<std::vector<IpcBatch>> ListIpcBatches(const File& file);

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_READERS_IPC_MESSAGES_H_
