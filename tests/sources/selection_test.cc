// Selections as sources.

#include <numeric>
#include <random>
#include <set>

#include "tests/support/fixture.h"

namespace croupier {
namespace {

class SelectionTest : public ServiceTest {
 protected:
  static v1::SelectRequest Request(const std::string& name = "s") {
    v1::SelectRequest request;
    request.set_dataset("d");
    request.set_name(name);
    return request;
  }

  KeyList KeysOf(const std::string& source) const {
    if (Must(client_.Describe(source)).samples() == 0) return {};
    return RealKeys(
        Read({.source = source, .batch_size = 1000, .shuffle = false}));
  }
};

TEST_F(SelectionTest, RandomFiltersAgreeWithAModelAndStreamLikeADataset) {
  std::mt19937 random(2);
  Fill(600, 25, RichSchema(), 1000);
  for (int round = 0; round < 30; ++round) {
    v1::SelectRequest request = Request(absl::StrCat(round));
    auto sometimes = [&] { return random() % 3 == 0; };
    if (sometimes()) request.set_since(TimestampFor(1300 + random() % 400));
    if (sometimes()) request.set_until(TimestampFor(900 + random() % 400));
    const bool labelled = sometimes();
    for (int label = 0; labelled && label < 3; ++label)
      request.add_labels(absl::StrCat(label));
    for (int i = sometimes() ? 300 : 0; i > 0; --i)
      request.add_keys(1000 + random() % 600);
    for (int i = sometimes() ? 300 : 0; i > 0; --i)
      request.add_except_keys(900 + random() % 800);
    KeyList expected = Keys(1000, 600);
    std::erase_if(expected, [&](int64_t key) {
      return (request.has_since() && TimestampFor(key) < request.since()) ||
             (request.has_until() && TimestampFor(key) >= request.until()) ||
             (labelled && LabelFor(key) >= 3) ||
             (!request.keys().empty() &&
              std::ranges::count(request.keys(), key) == 0) ||
             std::ranges::count(request.except_keys(), key) > 0;
    });
    const bool limited = sometimes();
    if (limited) request.set_limit(40);
    const std::string name = Must(client_.Select(request)).selection().name();
    if (round % 10 == 0) Restart();
    const KeyList keys = KeysOf(name);
    EXPECT_EQ(keys.size(),
              std::min<size_t>(expected.size(), limited ? 40 : 600));
    EXPECT_TRUE(std::ranges::includes(expected, keys));
    EXPECT_THAT(Must(client_.Verify(name)).damage(), testing::IsEmpty());
    if (keys.size() < 13) continue;

    const std::vector<Batch> whole =
        Read({.source = name, .batch_size = 12, .window = 3});
    KeyList resumed = RealKeys({whole[0]});
    std::array<std::vector<Batch>, 3> ranks;
    for (int64_t rank = 0; rank < 3; ++rank) {
      ranks[rank] = Read({.source = name,
                          .batch_size = 4,
                          .cursor = whole[0].cursor(),
                          .rank = rank,
                          .world_size = 3,
                          .workers = 2});
    }
    for (size_t step = 0; step < ranks[0].size(); ++step) {
      for (const int64_t key :
           RealKeys({ranks[0][step], ranks[1][step], ranks[2][step]}))
        resumed.push_back(key);
    }
    EXPECT_EQ(resumed, RealKeys(whole));
    EXPECT_EQ(Sorted(resumed), keys);
    const SampleSet got = Must(client_.Get(name, resumed));
    EXPECT_TRUE(std::ranges::equal(got.keys(), resumed));
    ExpectMatchesKeys(got);
  }
}

TEST_F(SelectionTest, AllOfADatasetReadsNothingAndStaysAsItWas) {
  FillRange(int64_t{1} << 50, "huge");
  v1::SelectRequest huge = Request("all");
  huge.set_dataset("huge");
  EXPECT_EQ(Must(client_.Select(huge)).selection().samples(), int64_t{1} << 50);
  huge.set_name("few");
  huge.set_limit(5);
  EXPECT_TRUE(
      Fails(client_.Select(huge), Code::kResourceExhausted, "list the keys"));
  huge.add_keys(int64_t{1} << 40);
  Must(client_.Select(huge));
  EXPECT_EQ(KeysOf("few"), KeyList{int64_t{1} << 40});

  Fill(95, 10, RichSchema());
  const std::vector<Batch> before = Read({.batch_size = 10});
  Must(client_.Select(Request()));
  Fill(20, 10, RichSchema(), 95);
  Restart();
  EXPECT_EQ(RealKeys(Read({.source = "s", .batch_size = 10})),
            RealKeys(before));
  EXPECT_EQ(
      Read({.source = "s", .batch_size = 10, .cursor = before[4].cursor()})
          .size(),
      5U);
  EXPECT_TRUE(Fails(client_.Get("s", KeyList{95}), Code::kNotFound, "key 95"));
}

TEST_F(SelectionTest,
       TheSameSelectionOfGrownDataTakesTheOldCursorAndAnotherDoesNot) {
  Fill(95, 10, RichSchema());
  v1::SelectRequest request = Request();
  request.set_since(TimestampFor(94));
  request.set_ratio(0.5);
  Must(client_.Select(request));
  const std::string cursor =
      Read({.source = "s", .batch_size = 10})[0].cursor();
  Fill(50, 10, RichSchema(), 95);
  for (const uint64_t seed : {0, 1}) {
    request.set_name(absl::StrCat(seed));
    request.set_seed(seed);
    Must(client_.Select(request));
    EXPECT_EQ(
        Open({.source = request.name(), .batch_size = 10, .cursor = cursor})
            .ok(),
        seed == 0);
  }
  EXPECT_TRUE(Fails(Open({.batch_size = 10, .cursor = cursor}),
                    Code::kFailedPrecondition, "another source"));
}

TEST_F(SelectionTest, ListedWeightsReplaceTheDatasets) {
  for (const v1::Schema& schema : {RichSchema(), SchemaOf({TextField("t")})}) {
    Fill(30, 4, schema);
    v1::SelectRequest request = Request();
    for (const int64_t key : {21, 3, 9, 3}) {
      request.add_keys(key);
      request.add_weights(static_cast<float>(key) / 2);
    }
    Must(client_.Select(request));
    const Batch batch = *Must(
        Must(Open({.source = "s", .batch_size = 9, .shuffle = false}))->Next());
    EXPECT_THAT(batch.weights(), testing::ElementsAre(1.5, 4.5, 10.5));
    EXPECT_EQ(batch.field(0).bytes(2), ValueFor(schema.fields(0), 21));
    request.set_name("t");
    request.set_weights(3, 7);
    EXPECT_TRUE(Fails(client_.Select(request), Code::kInvalidArgument, "key 3",
                      "twice"));
    Must(client_.ForceDelete("d"));
  }
}

TEST_F(SelectionTest, ManyKeysAreSortedOnDiskAndNoPayloadIsCopied) {
  constexpr int64_t kSamples = 2'400'000;
  FillRange(kSamples);
  v1::SelectRequest request = Request();
  for (int64_t i = 0; i < kSamples / 2; ++i)
    request.add_keys(i * 2 * 7919 % kSamples);
  Must(client_.Select(request));
  EXPECT_LT(FolderBytes(options_.data), kSamples / 4);
  const KeyList keys = KeysOf("s");
  ASSERT_EQ(std::ssize(keys), kSamples / 2);
  EXPECT_EQ(std::accumulate(keys.begin(), keys.end(), int64_t{0}),
            kSamples / 2 * (kSamples / 2 - 1));
}

TEST_F(SelectionTest, ItNeverChangesAndHoldsOnToItsDataset) {
  Fill(100, 10);
  v1::SelectRequest request = Request();
  request.set_limit(50);
  request.set_request_id("once");
  Must(client_.Select(request));
  EXPECT_EQ(Must(client_.Select(request)).selection().samples(), 50);
  EXPECT_TRUE(Fails(client_.Select(Request()), Code::kAlreadyExists,
                    "selection \"s\""));
  EXPECT_TRUE(Fails(client_.Append({"s", SchemaOf({})},
                                   SamplesFor(SchemaOf({}), Keys(200, 1))),
                    Code::kFailedPrecondition, "cannot change"));
  EXPECT_TRUE(Fails(client_.Delete("d"), Code::kFailedPrecondition,
                    "selection \"s\"", "--force"));
  const auto reader =
      Must(Open({.source = "s", .batch_size = 50, .prefetch = 0, .epochs = 2}));
  Drain(*reader, 1);
  Must(client_.ForceDelete("d"));
  EXPECT_TRUE(Fails(reader->Next(), Code::kNotFound));
  Restart();
  EXPECT_THAT(Must(client_.List()), testing::IsEmpty());
}

}  // namespace
}  // namespace croupier
