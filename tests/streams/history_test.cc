// A run's history against a model, over random resumes, rollbacks, skips, new
// topologies, growth and restarts.

#include <map>
#include <optional>
#include <random>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "absl/strings/str_cat.h"
#include "tests/support/fixture.h"

namespace croupier {
namespace {

// Each rank's keys in one step.
using Step = std::vector<KeyList>;

class HistoryTest : public ServiceTest {
 protected:
  int64_t Draw(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(random_() % (high - low + 1));
  }

  void Begin(uint64_t seed) {
    random_.seed(seed);
    name_ = absl::StrCat("job", seed);
    samples_ = Draw(30, 90);
    follow_ = Draw(0, 1) == 1;
    Fill(samples_, 7, SchemaOf({}), 0, name_);
    checkpoints_ = {std::nullopt};
    trained_.clear();
    job_ = {.source = name_, .run = name_, .follow = follow_};
    ChooseTopology();
  }

  // There are few topologies, so that jobs often come back to an earlier one.
  // Some have equal global batches.
  void ChooseTopology() {
    job_.batch_size = 2 * Draw(1, 2);
    job_.world_size = Draw(1, 2);
    job_.tail = Draw(0, 3) == 0 ? Tail::kExact : Tail::kPad;
  }

  // Runs the ranks in lockstep from a checkpoint, and perhaps jumps first.
  void Train() {
    ReaderOptions job = job_;
    job.cursor = checkpoints_[Draw(0, std::ssize(checkpoints_) - 1)];
    if (Draw(0, 3) == 0) {
      job.cursor = Must(client_.Skip(job, Draw(1, 12)));
      checkpoints_.push_back(job.cursor);
    }
    job.epochs = 0;
    job.workers = Draw(1, 2);
    job.prefetch = 4 * Draw(0, 1);
    std::vector<std::unique_ptr<Reader>> ranks(job.world_size.value_or(1));
    // Any rank may be the first to start.
    for (int64_t i = 0, first = Draw(0, 1); i < std::ssize(ranks); ++i) {
      job.rank = (first + i) % std::ssize(ranks);
      ranks[(first + i) % ranks.size()] = Must(Open(job));
    }
    for (int64_t left = Draw(1, 30); left > 0; --left) {
      Step step;
      int64_t number = 0;
      for (const auto& rank : ranks) {
        const Batch batch = Drain(*rank, 1).at(0);
        step.emplace_back(batch.keys().begin(), batch.keys().end());
        number = batch.global_step();
      }
      trained_[number] = step;
      if (Draw(0, 14) == 0) checkpoints_.emplace_back(ranks[0]->cursor());
    }
  }

  void CheckReplay() {
    // The run's calls take turns, so this one waits for the last reports.
    Must(client_.ListLegs(name_));
    for (const auto& [number, expected] : trained_) {
      Step step;
      const v1::FoundStep found = Must(
          client_.Replay({name_, number}, [&](int64_t, const Batch& batch) {
            step.emplace_back(batch.keys().begin(), batch.keys().end());
            return absl::OkStatus();
          }));
      ASSERT_EQ(step, expected) << "step " << number;
      ASSERT_FALSE(found.unreported()) << "step " << number;
    }
  }

  void CheckExplain(int64_t key) {
    using Place = std::tuple<int64_t, int64_t, int64_t>;
    std::set<Place> expected;
    for (const auto& [number, step] : trained_) {
      for (int64_t rank = 0; rank < std::ssize(step); ++rank) {
        for (int64_t index = 0; index < std::ssize(step[rank]); ++index) {
          if (step[rank][index] == key) expected.emplace(number, rank, index);
        }
      }
    }
    std::set<Place> found;
    const v1::Explanation answer = Must(client_.ExplainRun(name_, key));
    for (const v1::Occurrence& one : answer.occurrences()) {
      if (!one.replaced())
        found.emplace(one.global_step(), one.rank(), one.index());
    }
    ASSERT_EQ(found, expected) << "key " << key;
  }

  std::mt19937_64 random_{0};
  std::string name_;
  int64_t samples_ = 0;
  bool follow_ = false;
  ReaderOptions job_;
  std::vector<std::optional<std::string>> checkpoints_;
  // The model: what the job had last in each global step.
  std::map<int64_t, Step> trained_;
};

TEST_F(HistoryTest, ReplayAndExplainGiveWhatTheJobLastTrainedOn) {
  const char* many = std::getenv("CROUPIER_STRESS_SEED");
  const uint64_t first = many == nullptr ? 0 : std::strtoull(many, nullptr, 10);
  for (uint64_t seed = first; seed < first + (many == nullptr ? 60 : 1000);
       ++seed) {
    SCOPED_TRACE(seed);
    Begin(seed);
    for (int jobs = 0; jobs < 10; ++jobs) {
      if (Draw(0, 2) == 0) ChooseTopology();
      if (Draw(0, 39) == 0) Restart();
      if (jobs > 0 && Draw(0, 4) == 0) {
        Fill(11, 0, SchemaOf({}), samples_, name_);
        samples_ += 11;
      }
      Train();
    }
    ASSERT_NO_FATAL_FAILURE(CheckReplay());
    for (int64_t key = 0; key < 30; key += 3)
      ASSERT_NO_FATAL_FAILURE(CheckExplain(key));
  }
}

}  // namespace

}  // namespace croupier
