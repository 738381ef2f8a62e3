// Mixtures as sources, and explain, replay and scores through the C++ client.

#include <cmath>
#include <map>
#include <random>
#include <set>

#include "client/score_reporter.h"
#include "tests/support/fixture.h"

namespace croupier {
namespace {

class MixtureTest : public ServiceTest {
 protected:
  // Source i is named by its number, and its keys start at i million.
  void Mix(const KeyList& sizes, const std::vector<double>& weights,
           int64_t samples, const v1::Schema& schema, int64_t partition_samples,
           bool shuffle_turns = false) {
    v1::MixRequest request;
    request.set_shuffle_turns(shuffle_turns);
    request.set_name("d");
    request.set_samples(samples);
    request.add_weightings()->mutable_weights()->Add(weights.begin(),
                                                     weights.end());
    for (int64_t i = 0; i < std::ssize(sizes); ++i) {
      request.add_sources(absl::StrCat(i));
      Fill(sizes[i], partition_samples, schema, i * kApart, absl::StrCat(i));
    }
    Must(client_.Mix(request));
  }

  // The ranks' batches, step by step.
  std::vector<Batch> ReadJob(ReaderOptions options) const {
    std::vector<std::vector<Batch>> ranks;
    for (int64_t rank = 0; rank < options.world_size; ++rank) {
      options.rank = rank;
      ranks.push_back(Read(options));
    }
    std::vector<Batch> all;
    for (size_t step = 0; step < ranks[0].size(); ++step) {
      for (const auto& batches : ranks) all.push_back(batches.at(step));
    }
    return all;
  }

  static constexpr int64_t kApart = 1'000'000;
};

// The parameter says whether the turns are shuffled.
class TurnsTest : public MixtureTest,
                  public ::testing::WithParamInterface<bool> {};
INSTANTIATE_TEST_SUITE_P(PlainAndShuffled, TurnsTest, ::testing::Bool());

TEST_P(TurnsTest, WarnsARankThatMissesASource) {
  Mix({50, 50}, {1, 1}, 100, SchemaOf({}), 10, GetParam());
  ReaderOptions options = {.batch_size = 1, .rank = 1, .world_size = 2};
  std::set<int64_t> seen;
  for (const int64_t key : RealKeys(Read(options))) seen.insert(key / kApart);
  EXPECT_EQ(seen.size(), GetParam() ? 2 : 1);
  EXPECT_EQ(Must(Open(options))->notes().size(), GetParam() ? 0 : 1);
  options.batch_size = 2;
  EXPECT_TRUE(Must(Open(options))->notes().empty());
}

TEST_P(TurnsTest, HasOneOrderAtAnyTopologyAndExplainsIt) {
  Mix({200, 3, 57, 1}, {5, 2, 3, 0.5}, 301, RichSchema(), 10, GetParam());
  std::mt19937 random(1);
  auto upto = [&](int64_t most) {
    return 1 + static_cast<int64_t>(random() % most);
  };
  for (int round = 0; round < 25; ++round) {
    ReaderOptions options = {.source = "d",
                             .batch_size = 301,
                             .seed = random(),
                             .epoch = upto(5) - 1,
                             .shuffle = round % 5 > 0,
                             .window = upto(30)};
    const KeyList order = RealKeys(Read(options));
    options.batch_size = upto(20);
    options.world_size = upto(5);
    options.workers = upto(3);
    const std::vector<Batch> batches = ReadJob(options);
    ASSERT_EQ(RealKeys(batches), order);
    for (const Batch& batch : batches) {
      for (int64_t i = 0; i < batch.size(); ++i)
        ASSERT_EQ(batch.sources()[i], batch.keys()[i] / kApart);
    }

    const int64_t key = order[upto(301) - 1];
    const v1::Explanation answer = Must(client_.Explain(options, key));
    ASSERT_EQ(answer.occurrences_size(), std::ranges::count(order, key));
    for (const v1::Occurrence& one : answer.occurrences()) {
      EXPECT_EQ(order.at(one.position()), key);
      EXPECT_EQ(one.source(), key / kApart);
      EXPECT_EQ(
          batches.at(one.step() * options.world_size.value_or(1) + one.rank())
              .keys()[one.index()],
          key);
    }

    const Batch& saved = batches[upto(std::ssize(batches) / 2) - 1];
    const int64_t position = Must(Cursor::Decode(saved.cursor())).position;
    if (round % 8 == 0) Restart();
    EXPECT_EQ(RealKeys(ReadJob({.batch_size = upto(9),
                                .cursor = saved.cursor(),
                                .world_size = upto(4)})),
              KeyList(order.begin() + position, order.end()));
  }
}

TEST_P(TurnsTest, ASourceGivesAllItsSamplesBeforeItRepeatsOne) {
  const KeyList sizes = {130, 17, 1000};
  Mix(sizes, {1, 1, 1}, 100, SchemaOf({}), 10, GetParam());
  // A mixture keeps the lengths that its sources had when it was made.
  Fill(50, 10, SchemaOf({}), 500, "0");
  Restart();
  std::map<int64_t, KeyList> drawn;
  for (const int64_t key : RealKeys(Read({.batch_size = 7, .epochs = 61})))
    drawn[key / kApart].push_back(key);
  for (const auto& [source, keys] : drawn) {
    const int64_t size = sizes[source];
    std::set<KeyList> passes;
    for (auto pass = keys.begin(); keys.end() - pass >= size; pass += size) {
      ASSERT_EQ(Sorted({pass, pass + size}), Keys(source * kApart, size));
      EXPECT_TRUE(passes.emplace(pass, pass + size).second);
    }
    EXPECT_GE(passes.size(), 2);
  }
}

TEST_P(TurnsTest, ACrowdedCacheGivesTheSameOrder) {
  Mix({3000, 2000, 5}, {3, 2, 1}, 9000,
      SchemaOf({TensorField("x", v1::DTYPE_UINT8, {1000})}), 100, GetParam());
  std::vector<KeyList> expected(4);
  for (uint64_t seed = 0; seed < 4; ++seed)
    expected[seed] =
        RealKeys(Read({.batch_size = 50, .seed = seed, .window = 20}));
  options_.cache_bytes = 4 * kMiB;
  Restart();
  EXPECT_TRUE(Fails(Open({.batch_size = 50}), Code::kResourceExhausted,
                    "mixture", "--window"));
  std::vector<std::unique_ptr<Reader>> readers(4);
  for (uint64_t seed = 0; seed < 4; ++seed)
    readers[seed] = Must(Open({.batch_size = 50, .seed = seed, .window = 20}));
  for (size_t seed = 0; seed < 4; ++seed)
    EXPECT_EQ(RealKeys(Drain(*readers[seed])), expected[seed]);
}

TEST_F(MixtureTest, SamplesLargerThanAFrameKeepTheirSources) {
  Mix({3, 2}, {1, 1}, 6,
      SchemaOf({TensorField("x", v1::DTYPE_UINT8, {3 * kMiB})}), 1);
  options_.cache_bytes = 12 * kMiB;
  Restart();
  const std::vector<Batch> batches = Read({.batch_size = 6});
  for (int i = 0; i < 6; ++i)
    EXPECT_EQ(batches.at(0).sources()[i], batches[0].keys()[i] / kApart);
}

TEST_F(MixtureTest, ReportedScoresReachEachSourcesDataset) {
  Mix({40, 40}, {1, 1}, 80, SchemaOf({}), 0);
  ScoreReporter reporter(client_, "d");
  for (const Batch& batch : Read({.batch_size = 8})) {
    std::vector<float> scores(batch.keys().begin(), batch.keys().end());
    std::ranges::replace(scores, 7, NAN);
    Must(reporter.Report(batch, scores));
  }
  Must(reporter.Flush());
  EXPECT_EQ(reporter.skipped(), 1);
  const KeyList keys = Keys(kApart, 40);
  EXPECT_EQ(Must(client_.GetScores("1", "loss", keys)),
            std::vector<float>(keys.begin(), keys.end()));
  EXPECT_TRUE(std::isnan(Must(client_.GetScores("0", "loss", KeyList{7}))[0]));

  ScoreReporter wrong(client_, "0");
  Must(wrong.Report(Must(client_.Get("1", keys)), std::vector<float>(40)));
  EXPECT_TRUE(Fails(wrong.Flush(), Code::kNotFound, "key 1000000"));
}

TEST_F(MixtureTest, ARunsHistoryAgreesWithWhatItsRanksGot) {
  Fill(103, 10, SchemaOf({}));
  std::mt19937 random(2);
  auto upto = [&](int64_t most) {
    return 1 + static_cast<int64_t>(random() % most);
  };
  ReaderOptions options = {.source = "d", .epochs = 0, .run = "job"};
  std::map<int64_t, std::vector<KeyList>> steps;
  std::map<int64_t, std::set<KeyList>> places;
  for (int start = 0; start < 12; ++start) {
    options.batch_size = upto(9);
    options.world_size = upto(4);
    options.workers = upto(3);
    options.tail = static_cast<Tail>(upto(4) - 1);
    options.max_steps = upto(25);
    if (start % 3 == 2) options.cursor = Must(client_.Skip(options, upto(30)));
    for (const Batch& batch : ReadJob(options)) {
      std::vector<KeyList>& ranks = steps[batch.global_step()];
      for (int64_t i = 0; i < batch.size(); ++i)
        places[batch.keys()[i]].insert(
            {batch.global_step(), std::ssize(ranks), i});
      ranks.emplace_back(batch.keys().begin(), batch.keys().end());
      options.cursor = batch.cursor();
    }
  }
  Restart();
  for (int64_t step = 0; step <= steps.rbegin()->first + 1; ++step) {
    std::vector<KeyList> ranks;
    const auto found =
        client_.Replay({"job", step}, [&](int64_t, const Batch& batch) {
          ranks.emplace_back(batch.keys().begin(), batch.keys().end());
          return absl::OkStatus();
        });
    // The step after the last may have been prefetched.
    if (step > steps.rbegin()->first && found.ok() && found->unreported())
      continue;
    ASSERT_EQ(found.ok(), steps.contains(step)) << step;
    EXPECT_TRUE(!found.ok() || (ranks == steps[step] && !found->unreported()))
        << step;
  }
  for (int64_t key = 0; key < 103; ++key) {
    std::set<KeyList> explained;
    const v1::Explanation answer = Must(client_.ExplainRun("job", key));
    for (const v1::Occurrence& one : answer.occurrences())
      explained.insert({one.global_step(), one.rank(), one.index()});
    ASSERT_EQ(explained, places[key]) << key;
  }
}

}  // namespace
}  // namespace croupier
