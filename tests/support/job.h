// Training jobs whose ranks are threads, against the fixture's server.

#ifndef CROUPIER_TESTS_SUPPORT_JOB_H_
#define CROUPIER_TESTS_SUPPORT_JOB_H_

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "tests/support/fixture.h"
#include "trainer/train.h"

namespace croupier {

struct Job {
  TrainConfig config;
  int64_t ranks = 1;
  // Opens a rank's device. If it is left out, the ranks use the CPU.
  std::function<absl::StatusOr<std::unique_ptr<Device>>(int64_t rank)> open;
  std::function<void(int64_t rank, TrainConfig&, RankOptions&)> adjust;
  absl::Duration timeout = absl::Seconds(120);
  // Names the metrics file and the checkpoint folder. Without it there is no
  // checkpoint.
  std::string name;
};

struct JobResult {
  std::vector<absl::StatusOr<TrainOutcome>> outcomes;
  // These three are read from the metrics file, and are keyed by step.
  std::map<int64_t, double> losses;
  std::map<int64_t, double> rates;
  std::map<int64_t, double> accuracies;
  // For each rank, these have the size of each all-reduce, and how many other
  // meetings there were.
  std::vector<std::vector<int64_t>> sums;
  std::vector<int64_t> meetings;
};

// A fixture with the weighted source "d" of 203 samples, and "v" of 101.
class JobTest : public ServiceTest {
 protected:
  JobTest();

  // Returns a config for two epochs that logs a loss for each step. Under SGD,
  // unlike Adam, rounding stays small and a wrongly scaled gradient shows.
  static TrainConfig Config(int64_t batch_size, int64_t update_freq = 1);

  JobResult Try(const Job& job) const;
  // Runs the job, and expects every rank to succeed and to have made the same
  // all-reduces.
  JobResult Finish(const Job& job) const;
};

void ExpectSameCurves(const JobResult& result, const JobResult& expected,
                      double tolerance = 1e-4);

}  // namespace croupier

#endif  // CROUPIER_TESTS_SUPPORT_JOB_H_
