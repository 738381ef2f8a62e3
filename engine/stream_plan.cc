#include "engine/stream_plan.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_join.h"
#include "base/bytes.h"
#include "base/limits.h"
#include "base/status.h"
#include "engine/admission.h"
#include "samples/schema.h"
#include "sources/changed_order.h"

namespace croupier {
namespace {

// Returns the `wanted` columns of one part. Fields are matched by name, since
// parts may have them in different orders.
std::shared_ptr<const ColumnSet> ColumnsOf(const Source& part,
                                           const v1::Schema& wanted) {
  std::vector<int> fields;
  for (const v1::Field& field : wanted.fields())
    fields.push_back(FindField(part.schema(), field.name()).value_or(0));
  return std::make_shared<const ColumnSet>(part.schema(), HasLabels(wanted),
                                           wanted.timestamps(),
                                           wanted.weights(), fields);
}

// Large rows are worth a read each, and a server then reads only those that it
// deals. Smaller ones are read so only where their window cannot be held.
bool ReadsByRow(const Windows& part, int64_t room) {
  const PartitionedSource& source = *part.view.source;
  const auto& linked = source.facts().linked;
  if (!part.shuffle.enabled || !linked || !linked->reads_rows) return false;
  return source.MeanSampleBytes(*part.view.columns) >= kLargeRowBytes ||
         std::min(part.shuffle.window, part.layout.partitions()) >
             room / (source.LargestLikelyBytes(*part.view.columns) +
                     PartitionCache::Overhead(part.view));
}

}  // namespace

absl::StatusOr<StreamPlan> PlanStream(const PartitionCache& cache,
                                      OrderCache& orders,
                                      std::shared_ptr<const Source> source,
                                      std::shared_ptr<const ColumnSet> columns,
                                      const Deal& deal, int64_t batches,
                                      int64_t first_epoch,
                                      std::optional<Membership> pool) {
  const Seat& seat = deal.seat();
  const int64_t length = deal.start().length;
  if (source->schema().buckets() &&
      (std::min(seat.batch_size, length) > kMaxBucketsInBatch ||
       std::min(seat.batch_size * seat.world_size, length) > kMaxBucketsInStep))
    return OverLimit("the batch size of ", source->DisplayName(),
                     " counts buckets, and the limit is ", kMaxBucketsInBatch,
                     " for a rank and ", kMaxBucketsInStep, " for all ranks");
  CROUPIER_RETURN_IF_ERROR(CheckBatchBytes(
      std::min(seat.batch_size, CeilDiv(length, seat.world_size)) *
      source->MeanSampleBytes(*columns)));
  CROUPIER_ASSIGN_OR_RETURN(
      SourceOrder order,
      ChangedOrder(*source, orders, deal.start(), first_epoch));
  // The views depend on nothing else, so all of a mixture's streams share them.
  auto views = orders.Shared<std::vector<SourceView>>(
      absl::StrCat("views ", source->id(), " ", source->samples(), " ",
                   columns->id().Hex()),
      [&] {
        std::vector<SourceView> made;
        for (const SourceOrder::Part& part : order.parts())
          made.push_back(
              {part.source, part.source == source
                                ? columns
                                : ColumnsOf(*part.source, columns->schema())});
        return made;
      });
  const Membership place = pool.value_or(Membership());
  auto shares = orders.Shared<std::vector<Share>>(
      absl::StrCat("shares ", source->id(), " ", order.parts().size(), " ",
                   place.own, " ", absl::StrJoin(place.members, " ")),
      [&] {
        std::vector<Share> made;
        for (const SourceOrder::Part& part : order.parts())
          made.emplace_back(place.own, place.members, part.source->name());
        return made;
      });
  std::vector<Windows> windows;
  std::vector<bool> by_row;
  for (const SourceOrder::Part& part : order.parts()) {
    const Windows own = {(*views)[by_row.size()], part.layout, part.shuffle};
    by_row.push_back(ReadsByRow(own, WindowRoom(cache, place.full_size)));
    if (!by_row.back()) windows.push_back(own);
  }
  CROUPIER_RETURN_IF_ERROR(
      CheckWindowsFit(cache, *source, windows, place.full_size));
  return StreamPlan{std::move(source), std::move(columns), deal,
                    batches,           std::move(order),   std::move(views),
                    std::move(by_row), std::move(pool),    std::move(shares)};
}

}  // namespace croupier
