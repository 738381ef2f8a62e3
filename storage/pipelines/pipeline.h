#ifndef CROUPIER_STORAGE_PIPELINES_PIPELINE_H_
#define CROUPIER_STORAGE_PIPELINES_PIPELINE_H_

#include <cstdint>
#include <string>

#include "base/text.h"
#include "sources/partition_table.h"
#include "storage/records.pb.h"

namespace croupier {

// A trigger that has fired. The struct is stored on disk byte for byte as it
// lies in memory.
struct Trigger {
  // How many of the dataset's samples had arrived.
  int64_t arrived = 0;
  // These two describe the selection that the trigger made.
  int64_t samples = 0;
  Fingerprint identity;
};
static_assert(sizeof(Trigger) == 32);

// A pipeline after some triggers. Like a dataset, it is handed out as const.
struct Pipeline {
  uint64_t id = 0;
  storage::PipelineRecord record;
  PagedTable<Trigger> triggers;

  // Returns the number of the first sample that arrived after the trigger
  // before `trigger`.
  int64_t Start(int64_t trigger) const {
    return trigger <= 0 ? 0 : triggers[trigger - 1].arrived;
  }

  // Returns the oldest trigger whose selection is kept. Empty selections do not
  // count towards the limit, or a gap in time would push out the others.
  int64_t oldest_kept() const {
    int64_t left = record.keep();
    for (int64_t trigger = triggers.size() - 1; left > 0 && trigger > 0;
         --trigger) {
      if (triggers[trigger].samples > 0) --left;
      if (left == 0) return trigger;
    }
    return 0;
  }

  std::string DisplayName() const { return "pipeline " + Quote(record.name()); }
};

}  // namespace croupier

#endif  // CROUPIER_STORAGE_PIPELINES_PIPELINE_H_
