#ifndef CROUPIER_CLIENT_SCORE_REPORTER_H_
#define CROUPIER_CLIENT_SCORE_REPORTER_H_

#include <cstdint>
#include <future>
#include <span>
#include <string_view>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "client/client.h"

namespace croupier {

// Takes a training loop's scores, and sends them on another thread about once a
// second. It waits only if four million have piled up. Not thread-safe.
class ScoreReporter {
 public:
  ScoreReporter(Client client, std::string_view source,
                std::string_view name = "loss");
  // The destructor flushes, and drops any error.
  ~ScoreReporter() { Flush().IgnoreError(); }

  // Takes a score for each of the batch's samples. An error may be about scores
  // that were given earlier, which are then lost.
  absl::Status Report(const SampleSet& batch, std::span<const float> scores);

  // Returns once all the scores are stored.
  absl::Status Flush();

  // Returns how many scores were left out because they were not finite.
  int64_t skipped() const { return skipped_; }

 private:
  // Waits for the previous send to end, and starts to send the pending scores.
  absl::Status Send();

  const Client client_;
  v1::ScoreReport pending_;
  absl::Time sent_;
  // `sending_` reads this report.
  v1::ScoreReport sent_report_;
  std::future<absl::Status> sending_;
  // Whether `sending_` has scores that an earlier send gave up on.
  bool resending_ = false;
  int64_t skipped_ = 0;
};

}  // namespace croupier

#endif  // CROUPIER_CLIENT_SCORE_REPORTER_H_
