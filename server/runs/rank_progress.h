#ifndef CROUPIER_SERVER_RUNS_RANK_PROGRESS_H_
#define CROUPIER_SERVER_RUNS_RANK_PROGRESS_H_

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "order/cursor.h"
#include "proto/croupier.pb.h"
#include "server/runs/time_window.h"

namespace croupier {

// Keeps the progress that the ranks of each run report. What a stream has sent
// is no measure of that, since buffers may hold a whole epoch of keys. The
// reports are kept only in memory, and no order depends on them. Thread-safe.
class RankProgress {
 public:
  absl::Status Report(const v1::Progress& progress, absl::Time now);

  absl::Status List(const v1::ListRanksRequest& request, absl::Time now,
                    v1::ListRanksResponse& response);

  // Returns the ranks that have reported in the last five seconds, in order of
  // run and rank.
  std::vector<v1::RankInfo> ListActive(absl::Time now) const;

  void Forget(std::string_view run);

 private:
  struct Mark {
    absl::Time time;
    Cursor cursor;
  };

  struct OpenReader {
    Mark mark;
    // The reader's entry for TimeWindow::Add.
    std::optional<TimeWindow::Seconds> totals;
  };

  struct Rank {
    int64_t batch_size = 0;
    v1::StreamTransport transport = v1::TRANSPORT_UNKNOWN;
    // The readers that have not closed, by id.
    std::map<uint64_t, OpenReader> readers;
    // The recent marks of whichever reader is furthest on. It is never empty.
    std::deque<Mark> history;
    TimeWindow times;
  };

  struct Run {
    std::string source;
    int64_t world_size = 0;
    absl::Time first_heard;
    absl::Time last_heard;
    std::map<int64_t, Rank> ranks;
  };

  // What comparing the ranks of a run has found.
  struct Standing {
    // The result of StepBehind.
    int64_t behind = -1;
    std::optional<int64_t> slowest;
  };

  static void Note(const v1::Progress& progress, const Mark& mark, Rank& rank);
  static void Describe(const Rank& rank, absl::Time now, v1::RankInfo& info);
  static Standing Compare(const Run& run, absl::Time now);
  static v1::RankInfo InfoOf(const std::string& name, const Run& run,
                             const Standing& standing, int64_t number,
                             absl::Time now);
  // Returns the step of the rank that is furthest behind, or -1 if no rank is
  // surely behind.
  static int64_t StepBehind(const Run& run, absl::Time now);
  void Sweep(absl::Time now) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  mutable absl::Mutex mutex_;
  std::map<std::string, Run, std::less<>> runs_ ABSL_GUARDED_BY(mutex_);
  // This is at least the number of ranks in `runs_`. Sweep makes it exact.
  int64_t ranks_ ABSL_GUARDED_BY(mutex_) = 0;
  absl::Time swept_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace croupier

#endif  // CROUPIER_SERVER_RUNS_RANK_PROGRESS_H_
