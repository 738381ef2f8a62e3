#include "storage/scores/score_log.h"

#include <gtest/gtest.h>

#include <cmath>
#include <map>
#include <random>

#include "base/testing.h"
#include "samples/partitioning.h"
#include "sources/range.h"
#include "storage/rocks/database.h"
#include "storage/rocks/keys.h"

namespace croupier {
namespace {

class ScoreLogTest : public testing::Test {
 protected:
  void Put(std::string_view name, std::vector<ScoreLog::Score> scores) {
    ScoreLog::Report report = {dataset_, std::move(scores)};
    Must(log_.Put(name, {&report, 1}));
  }

  const std::unique_ptr<Database> database_ =
      Must(Database::Open(TestPath("data")));
  const std::shared_ptr<const Source> dataset_ = std::make_shared<Range>(
      Source::Facts{.id = 1, .name = "d", .rule = Must(ResolveRule({}))});
  ScoreLog log_{*database_};
};

TEST_F(ScoreLogTest, TheLatestScoreCountsAndFragmentsAreMerged) {
  constexpr int64_t kSamples = 10'000;
  std::mt19937_64 random(1);
  std::map<int64_t, float> latest;
  for (int report = 0; report < 200; ++report) {
    std::vector<ScoreLog::Score> scores(random() % 2000);
    for (auto& [sample, score] : scores) {
      sample = static_cast<int64_t>(random() % (kSamples / 2)) * 2;
      latest[sample] = score = static_cast<float>(random() % 1000) - 500;
    }
    Put("loss", scores);
  }
  const auto reader = Must(log_.Read(*dataset_, "loss"));
  for (int64_t sample = 0; sample < kSamples; ++sample) {
    const float score = Must(reader->Of(sample));
    ASSERT_TRUE(latest.contains(sample) ? score == latest[sample]
                                        : std::isnan(score))
        << sample;
  }
  int fragments = 0;
  Must(database_->Scan(keys::Scores(dataset_->id()), [&](auto, auto) {
    ++fragments;
    return absl::OkStatus();
  }));
  EXPECT_LT(fragments, 100);
}

TEST_F(ScoreLogTest, AReaderKeepsWhatItFirstSawAndNamesStayApart) {
  Put("a", {{7, 1}});
  Put("ab", {{7, 2}});
  const auto reader = Must(log_.Read(*dataset_, "a"));
  Put("a", {{7, 3}});
  Must(log_.Delete(*dataset_, "a"));
  EXPECT_EQ(Must(reader->Of(7)), 1);
  EXPECT_EQ(Must(log_.List(*dataset_, "", 9)), std::vector<std::string>{"ab"});
  EXPECT_TRUE(
      Fails(log_.Read(*dataset_, "a"), Code::kNotFound, "it has \"ab\""));
}

}  // namespace
}  // namespace croupier
