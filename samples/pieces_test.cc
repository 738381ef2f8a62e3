#include "samples/pieces.h"

#include "base/limits.h"
#include "base/testing.h"
#include "samples/schema.h"
#include "samples/testing.h"

namespace croupier {
namespace {

TEST(Pieces, RunsAndPiecesJoinToTheOriginal) {
  const v1::Schema schema = RichSchema();
  const v1::Samples samples = SamplesFor(schema, Keys(-20, 60));
  for (int64_t limit : {1, 7, 100, 200, 1000, 100'000}) {
    v1::Samples whole;
    for (SampleCutter cutter(schema, samples); !cutter.done();) {
      v1::Samples run = cutter.Take(9, limit);
      ASSERT_LE(PayloadBytes(run), limit);
      ASSERT_TRUE(CheckShape(schema, run).ok());
      if (run.count() > 0) {
        Join(run, whole);
        continue;
      }
      run = cutter.Take(1, kMaxSampleBytes);
      int64_t offset = 0;
      do {
        Join(CutPiece(run, limit, offset), whole);
      } while (whole.more());
    }
    EXPECT_EQ(whole.SerializeAsString(), samples.SerializeAsString()) << limit;
  }
}

TEST(Pieces, TheCountMayComeAfterTheColumns) {
  v1::Samples first;
  first.add_keys(100);
  first.set_more(true);
  v1::Samples second;
  second.set_count(1);
  v1::Samples whole;
  Join(first, whole);
  Join(second, whole);
  EXPECT_THAT(whole.keys(), testing::ElementsAre(100));
  EXPECT_EQ(whole.count(), 1);
}

TEST(Pieces, EveryMessageFitsGrpcsLimit) {
  const v1::Schema schema =
      SchemaOf({TensorField("x", v1::DTYPE_UINT8, {5 * kMiB})});
  const v1::Samples samples = SamplesFor(schema, Keys(0, 2));
  v1::Samples whole;
  Must(ForEachMessage(schema, samples, [&](v1::Samples piece) {
    EXPECT_LT(piece.ByteSizeLong(), 4U << 20);
    Join(std::move(piece), whole);
    return absl::OkStatus();
  }));
  EXPECT_TRUE(whole.SerializeAsString() == samples.SerializeAsString());
}

TEST(CheckShape, NamesTheColumnOfTheWrongSize) {
  const v1::Schema schema = RichSchema();
  auto check = [&](auto change) {
    v1::Samples samples = SamplesFor(schema, Keys(0, 5));
    change(samples);
    return CheckShape(schema, samples);
  };
  constexpr Code kInvalid = Code::kInvalidArgument;
  EXPECT_TRUE(check([](auto& s) { s.clear_keys(); }).ok());
  EXPECT_TRUE(Fails(check([](auto& s) { s.add_keys(1); }), kInvalid, "6 keys"));
  EXPECT_TRUE(Fails(check([](auto& s) { s.set_count(-1); }), kInvalid, "-1"));
  EXPECT_TRUE(
      Fails(check([](auto& s) { s.clear_labels(); }), kInvalid, "0 labels"));
  EXPECT_TRUE(Fails(check([](auto& s) { s.mutable_fields(0)->clear_values(); }),
                    kInvalid, "image", "0 bytes"));
  EXPECT_TRUE(
      Fails(check([](auto& s) { s.mutable_fields(1)->set_lengths(0, ~0U); }),
            Code::kResourceExhausted, "tokens", "limit"));
}

}  // namespace
}  // namespace croupier
