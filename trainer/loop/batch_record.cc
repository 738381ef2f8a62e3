#include "trainer/loop/batch_record.h"

#include <nlohmann/json.hpp>

#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "base/bytes.h"
#include "base/fingerprint.h"
#include "base/status.h"
#include "base/text.h"

namespace croupier {

absl::StatusOr<BatchRecord> BatchRecord::Open(std::string_view path,
                                              Topology topology) {
  BatchRecord record;
  if (path.empty()) return record;
  if (topology.world_size > 1 && !absl::StrContains(path, "{rank}")) {
    return Invalid("each rank needs its own --record: put {rank} in the name");
  }
  record.topology_ = topology;
  record.path_ =
      absl::StrReplaceAll(path, {{"{rank}", absl::StrCat(topology.rank)}});
  record.file_.open(record.path_, std::ios::app);
  CROUPIER_RETURN_IF_ERROR(record.Check());
  return record;
}

absl::Status BatchRecord::Add(const Batch& batch) {
  if (path_.empty()) return absl::OkStatus();
  Fingerprint hash =
      Fingerprint::Of(AsBytes(batch.labels())).Then(AsBytes(batch.weights()));
  for (int i = 0; i < batch.schema().fields_size(); ++i)
    hash = hash.Then(batch.field(i).bytes());
  const nlohmann::ordered_json line = {
      {"epoch", batch.epoch()}, {"global_step", batch.global_step()},
      {"rank", topology_.rank}, {"world_size", topology_.world_size},
      {"keys", batch.keys()},   {"padding", batch.padding()},
      {"hash", hash.Hex()}};
  file_ << line.dump() + '\n' << std::flush;
  return Check();
}

absl::Status BatchRecord::Check() const {
  if (file_) return absl::OkStatus();
  return absl::ErrnoToStatus(errno, "cannot write the record " + Quote(path_));
}

}  // namespace croupier
