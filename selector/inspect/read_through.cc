#include "selector/inspect/read_through.h"

#include "base/limits.h"
#include "base/status.h"
#include "base/text.h"
#include "selector/lookahead.h"

namespace croupier {

absl::StatusOr<std::shared_ptr<const PartitionedSource>> FindReadable(
    const Catalog& catalog, std::string_view name) {
  if (!catalog.MeansPipeline(name)) return catalog.FindPartitioned(name);
  return Conflict(Quote(name),
                  " is a pipeline: name its dataset, or one of its selections, "
                  "as in ",
                  Quote(absl::StrCat(name, "/0")));
}

absl::Status ReadThrough(
    const PartitionedSource& source, const ColumnSet& columns,
    const std::function<bool()>& cancelled,
    absl::FunctionRef<absl::Status(const Partition&, int64_t rows)> visit) {
  if (source.samples() > kMaxScannedSamples) {
    return OverLimit("one call can look at ", kMaxScannedSamples,
                     " samples, and ", source.DisplayName(), " has ",
                     source.samples(), ": select some of them first");
  }
  Lookahead<std::shared_ptr<const Partition>> reads(
      source, 0, source.partitions(),
      [&](int64_t partition) { return source.Read(columns, partition); });
  for (int64_t partition = 0; partition < source.partitions(); ++partition) {
    if (cancelled()) return absl::CancelledError("the call was cancelled");
    const auto read = reads.Next();
    // A deletion is the cause of any failure that it leads to.
    CROUPIER_RETURN_IF_ERROR(source.CheckExists());
    CROUPIER_RETURN_IF_ERROR(read.status());
    CROUPIER_RETURN_IF_ERROR(visit(**read, source.Size(partition)));
  }
  return absl::OkStatus();
}

}  // namespace croupier
