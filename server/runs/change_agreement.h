#ifndef CROUPIER_SERVER_RUNS_CHANGE_AGREEMENT_H_
#define CROUPIER_SERVER_RUNS_CHANGE_AGREEMENT_H_

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <tuple>

#include "absl/base/thread_annotations.h"
#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "order/cursor.h"
#include "proto/history.pb.h"

namespace croupier {

// Checks that the ranks of a run change their weights alike. The ranks of a job
// reach a step within minutes of each other, so the changes are kept only for a
// while, and only in memory. No order depends on them. Thread-safe.
class ChangeAgreement {
 public:
  // Fails if another rank has made a different change from the weights that
  // `before` has. A rank that asks twice has gone back to a checkpoint, and
  // then its new change is the one that the others must make.
  absl::Status Check(const v1::ReweightRequest& request, const Cursor& before,
                     const Cursor& after, absl::Time now);

 private:
  struct Made {
    absl::Time time;
    Fingerprint change;
    int64_t global_step = 0;
    std::set<int64_t> ranks;
  };

  absl::Mutex mutex_;
  // The key has the run, its world size, and the order before the change.
  std::map<std::tuple<std::string, int64_t, std::string>, Made> made_
      ABSL_GUARDED_BY(mutex_);
};

}  // namespace croupier

#endif  // CROUPIER_SERVER_RUNS_CHANGE_AGREEMENT_H_
