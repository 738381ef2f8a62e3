#include "demo/drill.h"

#include <algorithm>
#include <memory>
#include <ranges>
#include <utility>
#include <vector>

#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "base/status.h"
#include "client/client.h"

namespace croupier {
namespace {

constexpr int64_t kGlobalBatch = 384;
constexpr int64_t kEpochs = 2;

// For each epoch, each step's keys without padding.
using History = std::vector<std::vector<std::vector<int64_t>>>;

absl::Status Failed(std::string_view what) {
  return Error(absl::StatusCode::kDataLoss, "check failed: ", what);
}

// Ranks that take each step together, as a gradient sync makes them.
class Job {
 public:
  static absl::StatusOr<Job> Start(const std::string& server,
                                   ReaderOptions options, int64_t ranks) {
    Job job;
    options.batch_size = kGlobalBatch / ranks;
    options.world_size = ranks;
    for (int64_t rank = 0; rank < ranks; ++rank) {
      options.rank = rank;
      CROUPIER_ASSIGN_OR_RETURN(job.ranks_.emplace_back(),
                                Client({.server = server}).Read(options));
    }
    return job;
  }

  absl::Status Train(int64_t steps, SampleCheck check, History& history) {
    for (int64_t step = 0; step < steps; ++step) {
      std::vector<int64_t> keys;
      for (const auto& rank : ranks_) {
        CROUPIER_ASSIGN_OR_RETURN(const std::optional<Batch> batch,
                                  rank->Next());
        if (!batch) return Failed("a rank ran out of steps");
        const FieldView field = batch->field(0);
        for (int64_t i = 0; i < batch->size(); ++i) {
          const int64_t key = batch->keys()[i];
          if (!check(key, batch->labels()[i], field.bytes(i))) {
            return Failed(
                absl::StrCat("key ", key, " came with another's data"));
          }
          if (i < batch->size() - batch->padding()) keys.push_back(key);
        }
        if (rank->cursor() != cursor())
          return Failed("the ranks' cursors differ");
      }
      history[ranks_[0]->epoch()].push_back(std::move(keys));
    }
    return absl::OkStatus();
  }

  absl::Status CheckEnded() {
    for (const auto& rank : ranks_) {
      CROUPIER_ASSIGN_OR_RETURN(const std::optional<Batch> batch, rank->Next());
      if (batch) return Failed("a rank has a step too many");
    }
    return absl::OkStatus();
  }

  const Reader& first() const { return *ranks_[0]; }
  std::string cursor() const { return first().cursor(); }

 private:
  std::vector<std::unique_ptr<Reader>> ranks_;
};

absl::Status CheckEpochs(const History& history, int64_t samples) {
  for (const auto& epoch : history) {
    std::vector<int64_t> keys;
    std::ranges::copy(epoch | std::views::join, std::back_inserter(keys));
    std::ranges::sort(keys);
    if (!std::ranges::equal(keys, std::views::iota(int64_t{0}, samples))) {
      return Failed("an epoch lost or repeated a key");
    }
  }
  return history[0] == history[1] ? Failed("both epochs have one order")
                                  : absl::OkStatus();
}

}  // namespace

absl::Status RunDrill(ServerProcess& server, const std::string& dataset,
                      SampleCheck check, std::ostream& log) {
  ReaderOptions options = {.source = dataset, .workers = 2, .epochs = kEpochs};
  History undisturbed(kEpochs);
  const absl::Time start = absl::Now();
  CROUPIER_ASSIGN_OR_RETURN(Job job, Job::Start(server.address(), options, 2));
  const int64_t samples = job.first().samples();
  const int64_t steps = kEpochs * job.first().steps();
  CROUPIER_RETURN_IF_ERROR(job.Train(steps, check, undisturbed));
  CROUPIER_RETURN_IF_ERROR(job.CheckEnded());
  log << absl::StrFormat(
      "Streamed %d epochs (%d steps) to 2 ranks x 2 workers at %.0f samples/s, "
      "checks included.\n",
      kEpochs, steps,
      static_cast<double>(kEpochs * samples) /
          absl::ToDoubleSeconds(absl::Now() - start));

  History resumed(kEpochs);
  const int64_t midway = steps * 2 / 5;
  CROUPIER_ASSIGN_OR_RETURN(job, Job::Start(server.address(), options, 2));
  CROUPIER_RETURN_IF_ERROR(job.Train(midway, check, resumed));
  server.Kill();
  options.cursor = job.cursor();
  job = Job();
  log << "Ran the job again, and killed the server (kill -9) after " << midway
      << " steps. The checkpoint is\n  " << *options.cursor << '\n';

  CROUPIER_RETURN_IF_ERROR(server.Restart());
  CROUPIER_ASSIGN_OR_RETURN(job, Job::Start(server.address(), options, 3));
  CROUPIER_RETURN_IF_ERROR(job.Train(steps - midway, check, resumed));
  CROUPIER_RETURN_IF_ERROR(job.CheckEnded());
  log << "Restarted the server, and took the other " << steps - midway
      << " steps on 3 ranks.\n";

  CROUPIER_RETURN_IF_ERROR(CheckEpochs(undisturbed, samples));
  if (resumed != undisturbed)
    return Failed("the resumed job has other batches");
  log << "Checked:\n"
      << "  ok  each epoch has each of the " << samples
      << " keys once, in a new order\n"
      << "  ok  every label and payload belongs to its key\n"
      << "  ok  all ranks take the same steps and hold the same cursor\n"
      << "  ok  the resumed job has the undisturbed job's global batches\n";
  return absl::OkStatus();
}

}  // namespace croupier
