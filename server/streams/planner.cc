#include "server/streams/planner.h"

#include <algorithm>
#include <optional>
#include <random>
#include <utility>

#include "absl/time/clock.h"
#include "base/limits.h"
#include "base/names.h"
#include "base/status.h"
#include "base/text.h"
#include "order/request.h"
#include "selector/follow.h"
#include "selector/reweight.h"
#include "sources/requested_columns.h"

namespace croupier {
namespace {

storage::RunRecord RecordOf(const v1::StreamRequest& request,
                            const Cursor& start) {
  storage::RunRecord record;
  record.set_run(request.run());
  record.set_epoch(start.epoch);
  record.set_source(request.source());
  record.set_identity(start.identity.bytes());
  record.set_length(start.length);
  record.set_seed(start.shuffle.seed);
  record.set_shuffle(start.shuffle.enabled);
  record.set_window(start.shuffle.window);
  return record;
}

// Returns the source's own identity at `length`, if a job that has `identity`
// can go on in it. `owner` says what has that identity.
absl::StatusOr<Fingerprint> TakeOver(const Source& source,
                                     const Fingerprint& identity,
                                     int64_t length, std::string_view owner) {
  if (length <= source.samples()) {
    CROUPIER_ASSIGN_OR_RETURN(const Fingerprint own, source.IdentityAt(length));
    if (own == identity) return own;
    CROUPIER_ASSIGN_OR_RETURN(const auto all, source.IdentitiesAt(length));
    if (std::ranges::count(all, identity) > 0) return own;
  }
  return Conflict(owner, " belongs to another source: it has the identity ",
                  identity.Hex(), " with ", length, " samples, but ",
                  source.DisplayName(), " has the identity ",
                  source.identity().Hex(), " with ", source.samples(),
                  " samples",
                  source.schema().sources() && owner == "the cursor"
                      ? "; to go on from there, carry the job over"
                      : "");
}

// The id 0 stands for a server that has no pools.
uint64_t NewServerId() {
  std::random_device random;
  return std::uniform_int_distribution<uint64_t>(1)(random);
}

constexpr int64_t kMostMembers = 1024;

// A call that reads no sample must accept any window that a pool could stream.
v1::StreamRequest ForAnyPool(v1::StreamRequest request) {
  request.mutable_pool()->set_full_size(kMostMembers);
  return request;
}

absl::StatusOr<std::optional<Membership>> MembershipOf(
    const v1::StreamRequest& request, uint64_t own) {
  if (!request.has_pool()) return std::nullopt;
  const v1::PoolRequest& pool = request.pool();
  std::vector<uint64_t> members(pool.members().begin(), pool.members().end());
  members.push_back(own);
  std::ranges::sort(members);
  members.erase(std::ranges::unique(members).begin(), members.end());
  const int64_t full_size = std::max(pool.full_size(), std::ssize(members));
  CROUPIER_RETURN_IF_ERROR(
      CheckRange("number of servers in a pool", full_size, 1, kMostMembers));
  return Membership{own, std::move(members), full_size};
}

}  // namespace

Planner::Planner(Store& store, const PartitionCache& cache)
    : store_(store),
      cache_(cache),
      server_id_(NewServerId()),
      history_(store.runs()) {}

// A job that knows its length goes on while the disk is full.
absl::Status Planner::NewEpochs::Outcome(const absl::Status& stored) const {
  return absl::IsResourceExhausted(stored) && !pinned ? absl::OkStatus()
                                                      : stored;
}

absl::StatusOr<StreamPlan> Planner::Plan(const v1::StreamRequest& request) {
  NewEpochs unused;
  return Plan(ForAnyPool(request), unused);
}

absl::StatusOr<Planner::Opened> Planner::Open(
    const v1::StreamRequest& request) {
  NewEpochs epochs;
  CROUPIER_ASSIGN_OR_RETURN(StreamPlan plan, Plan(request, epochs));
  if (plan.source->schema().buckets() && !request.takes_buckets())
    return Conflict(plan.source->DisplayName(),
                    " is dealt in buckets, which need a newer client");
  if (!Records(request)) return Opened{std::move(plan)};
  const auto leg = history_.Open(request, plan.deal, epochs.records);
  CROUPIER_RETURN_IF_ERROR(epochs.Outcome(leg.status()));
  return Opened{std::move(plan), leg.value_or(std::nullopt)};
}

absl::StatusOr<Cursor> Planner::Skip(v1::StreamRequest request, int64_t steps) {
  CROUPIER_RETURN_IF_ERROR(
      CheckRange("number of steps to skip", steps, 1, kMaxGlobalStep));
  request = ForAnyPool(std::move(request));
  request.mutable_columns()->Clear();
  NewEpochs epochs;
  CROUPIER_ASSIGN_OR_RETURN(const StreamPlan first, Plan(request, epochs));
  Deal deal = first.deal;
  // These sources settle each epoch's length when it is reached.
  const bool varies = request.follow() || NamesPipeline(request.source());
  request.clear_epoch();
  for (int64_t passed = 0; varies && steps > deal.steps(); ++passed) {
    if (passed == kMaxSkippedEpochs)
      return OverLimit("a skip can pass ", kMaxSkippedEpochs,
                       " epochs of a source that grows");
    steps -= deal.steps();
    request.set_cursor(deal.After(deal.steps()).Encode());
    CROUPIER_ASSIGN_OR_RETURN(const StreamPlan next, Plan(request, epochs));
    deal = next.deal;
  }
  CROUPIER_ASSIGN_OR_RETURN(Cursor to, deal.Skip(steps));
  if (Records(request))
    CROUPIER_RETURN_IF_ERROR(
        epochs.Outcome(history_.Skip(request, first.deal, to, epochs.records)));
  return to;
}

// The step's source may have been deleted, and its name given to one that
// accepts its cursors and has other values.
absl::Status Planner::FindStep(const v1::FindStepRequest& request,
                               v1::FoundStep& found) const {
  CROUPIER_RETURN_IF_ERROR(history_.Find(request, found));
  const v1::StreamRequest& stream = found.stream();
  CROUPIER_ASSIGN_OR_RETURN(const Cursor then, Cursor::Decode(stream.cursor()));
  Cursor now = then;
  // The stream reports any other fault.
  if (!FindSource(stream.source(), &now).ok() || now == then)
    return absl::OkStatus();
  return Conflict("the source ", Quote(stream.source()),
                  " has been made again with other values since step ",
                  request.global_step(), " of run ", Quote(request.run()));
}

absl::StatusOr<v1::CursorInfo> Planner::Reweight(
    const v1::ReweightRequest& request) {
  CROUPIER_ASSIGN_OR_RETURN(Cursor before, Cursor::Decode(request.cursor()));
  if (!request.carry_over() && request.weights().empty())
    return Invalid("give a weight for at least one source");
  CROUPIER_ASSIGN_OR_RETURN(
      const auto source,
      FindFixed(request.source(), request.carry_over() ? nullptr : &before));
  Cursor after = before;
  std::vector<std::string> notes;
  if (request.carry_over()) {
    CROUPIER_ASSIGN_OR_RETURN(after, CarryOver(store_.catalog(), *source,
                                               orders_, after, request, notes));
  }
  if (!request.weights().empty()) {
    CROUPIER_ASSIGN_OR_RETURN(
        after, croupier::Reweight(*source, orders_, after, request));
  }
  CROUPIER_ASSIGN_OR_RETURN(v1::CursorInfo info,
                            croupier::DescribeCursor(*source, orders_, after));
  info.mutable_notes()->Add(notes.begin(), notes.end());
  if (!request.run().empty() && after != before)
    CROUPIER_RETURN_IF_ERROR(
        agreement_.Check(request, before, after, absl::Now()));
  return info;
}

absl::StatusOr<v1::CursorInfo> Planner::DescribeCursor(
    const v1::DescribeCursorRequest& request) {
  CROUPIER_ASSIGN_OR_RETURN(Cursor cursor, Cursor::Decode(request.cursor()));
  CROUPIER_ASSIGN_OR_RETURN(const auto source,
                            FindFixed(request.source(), &cursor));
  return croupier::DescribeCursor(*source, orders_, cursor);
}

absl::StatusOr<std::shared_ptr<const Source>> Planner::FindFixed(
    std::string_view name, Cursor* cursor) const {
  if (store_.catalog().MeansPipeline(name))
    return Conflict(Quote(name), " is a pipeline: name one of its selections");
  return FindSource(name, cursor);
}

absl::StatusOr<StreamPlan> Planner::Plan(const v1::StreamRequest& request,
                                         NewEpochs& epochs) {
  CROUPIER_ASSIGN_OR_RETURN(const Seat seat, SeatOf(request));
  CROUPIER_ASSIGN_OR_RETURN(const Start asked, StartOf(request));
  CROUPIER_ASSIGN_OR_RETURN(Cursor start, asked.Resolve());
  CROUPIER_RETURN_IF_ERROR(
      CheckRange("max steps", request.max_steps(), 0, INT64_MAX));
  if (!v1::StreamRequest::Record_IsValid(request.record()))
    return Invalid("the kind of record ", request.record(), " is unknown");
  CROUPIER_ASSIGN_OR_RETURN(auto pool, MembershipOf(request, server_id_));
  const bool in_run = !request.run().empty();
  if (in_run) CROUPIER_RETURN_IF_ERROR(CheckName("run name", request.run()));
  if (request.follow() && !in_run) {
    return Invalid("follow needs a run (--run), through which the ranks agree");
  }

  const std::string_view name = request.source();
  const bool of_pipeline = store_.catalog().MeansPipeline(name);
  if (start.change && (of_pipeline || request.follow()))
    return Conflict(
        "a job whose weights or sources have changed keeps its sources' "
        "lengths, and so cannot follow");
  // For a pipeline, this is the first of the epochs that read the same
  // selection.
  int64_t first_epoch = 0;
  CROUPIER_ASSIGN_OR_RETURN(
      const auto source,
      of_pipeline ? FollowPipeline(request, start, first_epoch)
                  : FindSource(name, asked.cursor ? &start : nullptr));
  // The length is bound if a pipeline's trigger or the cursor fixes it. A
  // cursor does, unless the job follows its dataset and is between two epochs.
  const bool bound =
      of_pipeline ||
      (asked.cursor && !(request.follow() && start.position == 0));
  if (!bound) {
    start.identity = source->identity();
    start.length = source->length();
  }
  if (!asked.cursor && !asked.window)
    start.shuffle.window = source->default_window();
  bool recorded = true;
  if (Records(request)) {
    CROUPIER_ASSIGN_OR_RETURN(
        recorded,
        JoinRun(request, of_pipeline ? nullptr : source.get(), bound, start));
  } else if (in_run && !bound) {
    // The replica's copy of the run may be out of date.
    return Conflict(
        "this server is a read-only replica: run ", Quote(request.run()),
        " needs the primary to pin the length of epoch ", start.epoch);
  }

  CROUPIER_ASSIGN_OR_RETURN(const Deal deal, asked.cursor
                                                 ? Deal::Resume(start, seat)
                                                 : Deal::Seek(start, seat));
  CROUPIER_ASSIGN_OR_RETURN(auto columns, RequestedColumns(*source, request));
  const int64_t batches =
      request.header_only() ? 0 : deal.Batches(request.max_steps());
  CROUPIER_ASSIGN_OR_RETURN(
      StreamPlan plan, PlanStream(cache_, orders_, source, std::move(columns),
                                  deal, batches, first_epoch, std::move(pool)));
  if (!recorded) {
    epochs.records.push_back(RecordOf(request, plan.deal.start()));
    epochs.pinned |= !bound;
  }
  return plan;
}

absl::StatusOr<std::shared_ptr<const Source>> Planner::FollowPipeline(
    const v1::StreamRequest& request, Cursor& start,
    int64_t& first_epoch) const {
  CROUPIER_ASSIGN_OR_RETURN(
      const auto pipeline,
      store_.catalog().FindPipeline(
          request.source().substr(kPipelinePrefix.size())));
  bool from_oldest = !request.has_cursor() && start.epoch == 0;
  if (from_oldest && !request.run().empty()) {
    // A selection may expire between the starts of two ranks.
    CROUPIER_ASSIGN_OR_RETURN(const auto first,
                              store_.runs().Nearest(request.run(), 0));
    if (first && first->source() == request.source()) {
      from_oldest = false;
      start.epoch = first->epoch();
    }
  }
  auto selection =
      Follow(store_, *pipeline, request.has_cursor(), from_oldest, start);
  first_epoch = start.epoch - start.epoch % pipeline->record.epochs();
  return selection;
}

absl::StatusOr<std::shared_ptr<const Source>> Planner::FindSource(
    std::string_view name, Cursor* cursor) const {
  const auto source = store_.catalog().Find(name);
  absl::Status status = source.status();
  if (source.ok() && cursor != nullptr && store_.read_only() &&
      cursor->length > (*source)->samples()) {
    status = Conflict("the cursor has ", cursor->length, " samples, and ",
                      (*source)->DisplayName(), " has ", (*source)->samples());
  } else if (source.ok() && cursor != nullptr) {
    const absl::StatusOr<Fingerprint> own =
        TakeOver(**source, cursor->identity, cursor->length, "the cursor");
    cursor->identity = own.value_or(cursor->identity);
    status = own.status();
  }
  if (status.ok()) return *source;
  const bool lacking =
      absl::IsNotFound(status) || absl::IsFailedPrecondition(status);
  if (!lacking || !store_.read_only()) return status;
  return Annotate(status,
                  "this replica lacks the data, and may be behind its primary");
}

absl::StatusOr<bool> Planner::JoinRun(const v1::StreamRequest& request,
                                      const Source* source, bool bound,
                                      Cursor& start) {
  CROUPIER_ASSIGN_OR_RETURN(const std::optional<storage::RunRecord> record,
                            store_.runs().Nearest(request.run(), start.epoch));
  if (!record) return false;

  const std::string run = "run " + Quote(request.run());
  const Fingerprint recorded =
      Fingerprint::FromBytes(record->identity()).value_or(Fingerprint());
  const absl::StatusOr<Fingerprint> identity =
      source == nullptr ? recorded
                        : TakeOver(*source, recorded, record->length(), run);
  // A run may move on to an annotation of its source, and then stays there.
  const bool moves = identity.ok() && *identity != recorded;
  if (record->source() != request.source() && !moves) {
    return Conflict("this rank has the source ", Quote(request.source()),
                    ", but ", run, " has the source ", Quote(record->source()));
  }
  const Shuffle shuffle = {record->seed(), record->shuffle(), record->window()};
  // The default may have changed as linked data has grown.
  if (!request.has_cursor() && !request.has_window() && source != nullptr &&
      std::ranges::any_of(source->Parts(), [](const auto& part) {
        return part->facts().linked.has_value();
      }))
    start.shuffle.window = shuffle.window;
  if (start.shuffle != shuffle) {
    return Conflict("this rank has ",
                    start.shuffle.Contradiction(shuffle, run));
  }
  const bool reached = record->epoch() == start.epoch;
  if (source == nullptr) return reached;
  CROUPIER_RETURN_IF_ERROR(identity.status());

  if (!reached && request.follow()) return false;
  if (bound && start.length != record->length()) {
    return Conflict("the cursor has a length of ", start.length,
                    " samples, but ", run, " has pinned ", record->length(),
                    " for epoch ", start.epoch);
  }
  start.identity = *identity;
  start.length = record->length();
  return reached && !moves;
}

}  // namespace croupier
