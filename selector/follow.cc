#include "selector/follow.h"

#include "base/grpc_status.h"
#include "base/names.h"
#include "base/status.h"

namespace croupier {
namespace {

// Returns whether any trigger has made a selection with this identity. The
// search goes back from `near`, since the match is most often the trigger just
// before it.
bool HasMade(const Pipeline& pipeline, const Fingerprint& identity,
             int64_t near) {
  const int64_t count = pipeline.triggers.size();
  for (int64_t back = 0; back < count; ++back) {
    if (pipeline.triggers[(std::min(near, count - 1) - back + count) % count]
            .identity == identity)
      return true;
  }
  return false;
}

}  // namespace

absl::Status CheckFired(const Pipeline& pipeline, int64_t trigger) {
  CROUPIER_RETURN_IF_ERROR(CheckRange("trigger", trigger, 0, INT64_MAX));
  if (trigger < pipeline.triggers.size()) return absl::OkStatus();
  absl::Status status =
      Error(absl::StatusCode::kOutOfRange, "trigger ", trigger, " of ",
            pipeline.DisplayName(), " has not fired yet");
  status.SetPayload(kNotYet, absl::Cord());
  return status;
}

absl::StatusOr<std::shared_ptr<const PartitionedSource>> FindSelection(
    const Store& store, const Pipeline& pipeline, int64_t trigger) {
  CROUPIER_RETURN_IF_ERROR(CheckFired(pipeline, trigger));
  auto selection = store.catalog().FindPartitioned(
      SelectionName(pipeline.record.name(), trigger));
  if (selection.ok() &&
      (*selection)->identity() == pipeline.triggers[trigger].identity)
    return selection;
  return Error(
      absl::StatusCode::kNotFound, "the selection of trigger ", trigger, " of ",
      pipeline.DisplayName(),
      pipeline.record.keep() == 0
          ? " has been deleted"
          : absl::StrCat(" has expired, or been deleted: the pipeline keeps ",
                         pipeline.record.keep()));
}

absl::StatusOr<std::shared_ptr<const PartitionedSource>> Follow(
    const Store& store, const Pipeline& pipeline, bool from_cursor,
    bool from_oldest, Cursor& start) {
  const int64_t epochs = pipeline.record.epochs();
  int64_t trigger = start.epoch / epochs;
  // A replica that lacks the trigger would not know the cursor either.
  if (store.read_only())
    CROUPIER_RETURN_IF_ERROR(CheckFired(pipeline, trigger));
  if (from_cursor && !HasMade(pipeline, start.identity, trigger)) {
    return Conflict(
        "the cursor belongs to another source: ", pipeline.DisplayName(),
        " has made no selection with the identity ", start.identity.Hex());
  }
  if (from_oldest) {
    trigger = pipeline.oldest_kept();
    while (absl::IsNotFound(FindSelection(store, pipeline, trigger).status()))
      ++trigger;
  }
  while (trigger < pipeline.triggers.size() &&
         pipeline.triggers[trigger].samples == 0)
    ++trigger;
  CROUPIER_ASSIGN_OR_RETURN(auto selection,
                            FindSelection(store, pipeline, trigger));
  if (from_cursor && start.position > 0 &&
      start.identity != selection->identity()) {
    return Conflict("the cursor belongs to another source than ",
                    selection->DisplayName(), ", which is epoch ", start.epoch);
  }
  start.epoch = std::max(start.epoch, trigger * epochs);
  start.identity = selection->identity();
  start.length = selection->length();
  return selection;
}

}  // namespace croupier
