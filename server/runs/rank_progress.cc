#include "server/runs/rank_progress.h"

#include <algorithm>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "base/limits.h"
#include "base/status.h"
#include "base/text.h"
#include "order/deal.h"
#include "server/runs/slowest.h"

namespace croupier {
namespace {

constexpr absl::Duration kMargin = absl::Milliseconds(500);
constexpr absl::Duration kSilent = absl::Seconds(5);
constexpr absl::Duration kRateSpan = absl::Seconds(10);
constexpr absl::Duration kForgotten = absl::Hours(1);
constexpr int kPageSize = 4096;
// Shares that rest on fewer seconds are shown, but single out no rank.
constexpr double kLeastTimedSeconds = 2;

}  // namespace

absl::Status RankProgress::Report(const v1::Progress& progress,
                                  absl::Time now) {
  CROUPIER_RETURN_IF_ERROR(CheckName("run name", progress.run()));
  CROUPIER_RETURN_IF_ERROR(CheckName("source name", progress.source()));
  const Seat seat = {progress.batch_size(), progress.world_size(),
                     progress.rank()};
  CROUPIER_RETURN_IF_ERROR(seat.Check());
  CROUPIER_ASSIGN_OR_RETURN(Cursor cursor, Cursor::Decode(progress.cursor()));
  // A change may be large, and each rank keeps several cursors.
  cursor.change = Change();

  absl::MutexLock lock(mutex_);
  Sweep(now);
  auto found = runs_.find(progress.run());
  const bool same_job = found != runs_.end() &&
                        found->second.world_size == seat.world_size &&
                        found->second.source == progress.source();
  // Ignore the closing report of a job that another job has replaced.
  if (found != runs_.end() && !same_job && progress.closed())
    return absl::OkStatus();
  if (!same_job || !found->second.ranks.contains(seat.rank)) {
    if (ranks_ >= kMaxReportingRanks) {
      return OverLimit("the server keeps track of ", kMaxReportingRanks,
                       " ranks at most");
    }
    ++ranks_;
  }
  Run& run = runs_[progress.run()];
  if (!same_job) run = {progress.source(), seat.world_size, now};
  run.last_heard = now;
  Note(progress, {now, cursor}, run.ranks[seat.rank]);
  return absl::OkStatus();
}

void RankProgress::Note(const v1::Progress& progress, const Mark& mark,
                        Rank& rank) {
  rank.batch_size = progress.batch_size();
  if (progress.transport() != v1::TRANSPORT_UNKNOWN)
    rank.transport = progress.transport();
  OpenReader updated = {mark};
  if (const auto known = rank.readers.find(progress.reader());
      known != rank.readers.end()) {
    updated.totals = known->second.totals;
  }
  rank.times.Add(progress.times(), updated.totals, mark.time);
  std::erase_if(rank.readers, [&](const auto& reader) {
    return reader.first == progress.reader() ||
           mark.time - reader.second.mark.time > kSilent;
  });
  Mark furthest = mark;
  for (const auto& [id, other] : rank.readers) {
    if (other.mark.cursor.global_step > furthest.cursor.global_step)
      furthest.cursor = other.mark.cursor;
  }
  if (!progress.closed() && std::ssize(rank.readers) < kMaxWorkers) {
    rank.readers[progress.reader()] = updated;
  }

  std::deque<Mark>& history = rank.history;
  if (!history.empty() &&
      furthest.cursor.global_step < history.back().cursor.global_step) {
    // One of several workers may close after another that got further.
    if (progress.closed()) return;
    history.clear();
  }
  if (history.size() > 1 &&
      history.back().time - history.end()[-2].time < kMargin) {
    history.pop_back();
  }
  history.push_back(furthest);
  while (history.size() > 2 && mark.time - history[1].time >= kRateSpan)
    history.pop_front();
}

void RankProgress::Describe(const Rank& rank, absl::Time now,
                            v1::RankInfo& info) {
  const Mark& first = rank.history.front();
  const Mark& last = rank.history.back();
  info.set_transport(rank.transport);
  info.set_epoch(last.cursor.epoch);
  info.set_position(last.cursor.position);
  info.set_samples(last.cursor.length);
  info.set_global_step(last.cursor.global_step);
  info.set_seconds_since_report(absl::ToDoubleSeconds(now - last.time));
  if (const std::optional<v1::TimeSplit> shares = rank.times.Shares())
    *info.mutable_time_shares() = *shares;
  if (rank.readers.empty()) {
    info.set_state(v1::RankInfo::CLOSED);
  } else if (now - last.time > kSilent) {
    info.set_state(v1::RankInfo::SILENT);
  } else if (last.time > first.time) {
    info.set_samples_per_second(static_cast<double>(last.cursor.global_step -
                                                    first.cursor.global_step) *
                                static_cast<double>(rank.batch_size) /
                                absl::ToDoubleSeconds(last.time - first.time));
  }
}

// Ranks report at different moments, so their last steps cannot be compared as
// they are. A rank is behind if another rank was already further on before it
// reported.
int64_t RankProgress::StepBehind(const Run& run, absl::Time now) {
  auto step = [](const auto& entry) {
    return entry.second.history.back().cursor.global_step;
  };
  const auto& slowest = *std::ranges::min_element(run.ranks, {}, step);
  const absl::Time heard = slowest.second.history.back().time;
  const bool stopped = slowest.second.readers.empty() || now - heard > kSilent;
  const absl::Time before = (stopped ? now : heard) - kMargin;
  for (const auto& [number, rank] : run.ranks) {
    for (const Mark& mark : rank.history) {
      if (mark.time <= before && mark.cursor.global_step > step(slowest))
        return step(slowest);
    }
  }
  return -1;
}

RankProgress::Standing RankProgress::Compare(const Run& run, absl::Time now) {
  const int64_t behind = StepBehind(run, now);
  std::vector<Pace> paces;
  for (const auto& [number, rank] : run.ranks) {
    const Mark& first = rank.history.front();
    const Mark& last = rank.history.back();
    // A rank that has just closed still counts, since it may be between epochs.
    if (now - last.time > kSilent) continue;
    Pace pace = {.rank = number,
                 .steps = static_cast<double>(last.cursor.global_step -
                                              first.cursor.global_step),
                 .seconds = absl::ToDoubleSeconds(last.time - first.time),
                 .behind = last.cursor.global_step == behind};
    if (rank.times.Total() >= kLeastTimedSeconds)
      pace.data_share = 1 - rank.times.Shares()->stepping();
    paces.push_back(pace);
  }
  return {behind, FindSlowest(paces)};
}

v1::RankInfo RankProgress::InfoOf(const std::string& name, const Run& run,
                                  const Standing& standing, int64_t number,
                                  absl::Time now) {
  v1::RankInfo info;
  info.set_run(name);
  info.set_source(run.source);
  info.set_rank(number);
  if (const auto rank = run.ranks.find(number); rank != run.ranks.end()) {
    Describe(rank->second, now, info);
    info.set_straggler(info.global_step() == standing.behind);
    info.set_slowest(number == standing.slowest);
  } else {
    info.set_state(v1::RankInfo::ABSENT);
    info.set_straggler(standing.behind < 0 &&
                       run.last_heard - run.first_heard > kSilent);
  }
  return info;
}

absl::Status RankProgress::List(const v1::ListRanksRequest& request,
                                absl::Time now,
                                v1::ListRanksResponse& response) {
  const std::pair<std::string_view, std::string_view> token =
      absl::StrSplit(request.page_token(), absl::MaxSplits(' ', 1));
  uint32_t first = 0;
  if (!request.page_token().empty() && !absl::SimpleAtoi(token.first, &first)) {
    return Invalid("the page token is damaged");
  }
  absl::MutexLock lock(mutex_);
  Sweep(now);
  for (auto it = runs_.lower_bound(
           std::max<std::string_view>(token.second, request.run()));
       it != runs_.end(); ++it, first = 0) {
    const auto& [name, run] = *it;
    if (!request.run().empty() && name != request.run()) break;
    const Standing standing = Compare(run, now);
    for (int64_t number = first; number < run.world_size; ++number) {
      if (response.ranks_size() == kPageSize) {
        response.set_next_page_token(absl::StrCat(number, " ", name));
        return absl::OkStatus();
      }
      *response.add_ranks() = InfoOf(name, run, standing, number, now);
    }
  }
  return absl::OkStatus();
}

std::vector<v1::RankInfo> RankProgress::ListActive(absl::Time now) const {
  std::vector<v1::RankInfo> active;
  absl::MutexLock lock(mutex_);
  for (const auto& [name, run] : runs_) {
    if (now - run.last_heard > kSilent) continue;
    const Standing standing = Compare(run, now);
    for (const auto& [number, rank] : run.ranks) {
      if (now - rank.history.back().time <= kSilent)
        active.push_back(InfoOf(name, run, standing, number, now));
    }
  }
  return active;
}

void RankProgress::Forget(std::string_view run) {
  absl::MutexLock lock(mutex_);
  runs_.erase(std::string(run));
}

void RankProgress::Sweep(absl::Time now) {
  if (now - swept_ < kRateSpan) return;
  swept_ = now;
  std::erase_if(runs_, [&](const auto& run) {
    return now - run.second.last_heard > kForgotten;
  });
  ranks_ = 0;
  for (const auto& [name, run] : runs_) ranks_ += std::ssize(run.ranks);
}

}  // namespace croupier
