// `./dev bench --crowd`: more jobs than the cache has windows for.

#include <iostream>
#include <thread>
#include <vector>

#include "absl/flags/flag.h"
#include "absl/flags/parse.h"
#include "absl/log/initialize.h"
#include "absl/time/clock.h"
#include "base/status.h"
#include "bench/series.h"
#include "demo/server_process.h"
#include "demo/synthetic.h"

ABSL_FLAG(std::string, server, "", "The path of croupier-server");
ABSL_FLAG(int, rounds, 5, "How often each figure is measured");

namespace croupier {
namespace {

constexpr int64_t kRecordBytes = 1000;
constexpr int64_t kSamples = 1'000'000;
constexpr int64_t kBatchSize = 1000;
// Each job reads four windows. The cache holds three windows at a time.
constexpr int64_t kSteps = 256;
constexpr int64_t kWindow = 64;

absl::Status ReadJob(const ServerProcess& server, uint64_t seed,
                     int64_t window) {
  CROUPIER_ASSIGN_OR_RETURN(const auto reader,
                            Client({.server = server.address()})
                                .Read({.source = "d",
                                       .batch_size = kBatchSize,
                                       .seed = seed,
                                       .window = window,
                                       .world_size = 1,
                                       .max_steps = kSteps}));
  while (true) {
    const auto batch = reader->Next();
    if (!batch.ok() || !batch->has_value()) return batch.status();
  }
}

// Returns the total rate of all the jobs, in bytes per second.
absl::StatusOr<double> Rate(const ServerProcess& server, int64_t jobs,
                            int64_t window) {
  static uint64_t seed = 0;
  std::vector<absl::Status> outcomes(jobs);
  const absl::Time start = absl::Now();
  {
    std::vector<std::jthread> threads(jobs);
    for (int64_t job = 0; job < jobs; ++job) {
      threads[job] = std::jthread([&, job, own = ++seed] {
        outcomes[job] = ReadJob(server, own, window);
      });
    }
  }
  for (const absl::Status& outcome : outcomes)
    CROUPIER_RETURN_IF_ERROR(outcome);
  return static_cast<double>(jobs * kSteps * kBatchSize * kRecordBytes) /
         absl::ToDoubleSeconds(absl::Now() - start);
}

absl::Status Run() {
  CROUPIER_RETURN_IF_ERROR(
      CheckRange("--rounds", absl::GetFlag(FLAGS_rounds), 1, 1000));
  CROUPIER_ASSIGN_OR_RETURN(
      const auto server,
      ServerProcess::Start(absl::GetFlag(FLAGS_server), {"--cache=260MiB"}));
  CROUPIER_RETURN_IF_ERROR(IngestSynthetic(
      Client({.server = server->address()}), "d", kSamples, kRecordBytes));
  std::cout << "Jobs with different seeds on a cache for 3 windows, against "
               "the same jobs with windows that fit\n";
  for (const int64_t jobs : {4, 8, 16}) {
    Series crowded;
    Series share;
    for (int round = 0; round < absl::GetFlag(FLAGS_rounds); ++round) {
      CROUPIER_ASSIGN_OR_RETURN(const double fitting,
                                Rate(*server, jobs, kWindow / jobs));
      CROUPIER_ASSIGN_OR_RETURN(const double rate,
                                Rate(*server, jobs, kWindow));
      crowded.Add(rate);
      share.Add(rate / fitting);
    }
    std::cout << "  " << jobs << " jobs, GB/s: " << crowded.Describe(1e9)
              << "\n    % of the limit: " << share.Describe(0.01) << '\n'
              << std::flush;
  }
  return absl::OkStatus();
}

}  // namespace
}  // namespace croupier

int main(int argc, char** argv) {
  absl::ParseCommandLine(argc, argv);
  absl::InitializeLog();
  const absl::Status status = croupier::Run();
  if (!status.ok()) std::cerr << "bench: " << status.message() << '\n';
  return status.ok() ? 0 : 1;
}
