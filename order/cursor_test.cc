#include "order/cursor.h"

#include "absl/crc/crc32c.h"
#include "absl/strings/escaping.h"
#include "base/bytes.h"
#include "base/testing.h"
#include "proto/cursor.pb.h"

namespace croupier {
namespace {

Cursor Example() {
  return {Fingerprint::Of("data"),
          5'000'000'000,
          {42, true, 256},
          3,
          4'500'000'000,
          1000,
          9000};
}

v1::CursorRecord ExampleRecord() {
  std::string bytes;
  EXPECT_TRUE(
      absl::WebSafeBase64Unescape(Example().Encode().substr(3), &bytes));
  v1::CursorRecord record;
  EXPECT_TRUE(record.ParseFromString(bytes.substr(0, bytes.size() - 4)));
  return record;
}

absl::StatusOr<Cursor> DecodeRecord(std::string bytes) {
  AppendValue(static_cast<uint32_t>(absl::ComputeCrc32c(bytes)), bytes);
  return Cursor::Decode("cr1" + absl::WebSafeBase64Escape(bytes));
}

// Users have saved strings like this one: never change it.
TEST(Cursor, Golden) {
  const std::string text =
      "cr1CAEaEMBEvkBzu3HxNAA2s_I6qG0ggOSX0BIoKjABOIACQANIgJri4RBQ6AdYqEa5R5om";
  EXPECT_EQ(Example().Encode(), text);
  EXPECT_EQ(Must(Cursor::Decode(text)), Example());
  EXPECT_EQ(Must(Cursor::Decode(text + "\r\n")), Example());
}

TEST(Cursor, EveryChangedCharacterAndEveryCutIsRefused) {
  const std::string text = Example().Encode();
  for (size_t i = 0; i < text.size(); ++i) {
    ASSERT_TRUE(Fails(Cursor::Decode(text.substr(0, i)), Code::kInvalidArgument,
                      "damaged"));
    for (char other = '!'; other <= '~'; ++other) {
      std::string changed = text;
      changed[i] = other;
      ASSERT_EQ(Cursor::Decode(changed).ok(), changed == text) << changed;
    }
  }
}

TEST(Cursor, RefusesWhatItDoesNotUnderstand) {
  v1::CursorRecord record = ExampleRecord();
  record.add_required_features("teleport");
  EXPECT_TRUE(Fails(DecodeRecord(record.SerializeAsString()),
                    Code::kUnimplemented, "teleport"));
  record = ExampleRecord();
  record.set_order_version(99);
  EXPECT_TRUE(Fails(DecodeRecord(record.SerializeAsString()),
                    Code::kUnimplemented, "99"));
}

TEST(Cursor, IgnoresAnOptionalUnknownField) {
  EXPECT_EQ(
      Must(DecodeRecord(ExampleRecord().SerializeAsString() + "\x78\x01")),
      Example());
}

TEST(Cursor, CarriesAChangeAsAFeatureThatEarlierReleasesRefuse) {
  Cursor cursor = Example();
  Change::Terms terms = {
      .epoch = cursor.epoch,
      .position = cursor.position,
      .sources = {{Fingerprint::Of("a"), 0.5, 7, 8, 9, 10, 11, {3, 4, 2}}},
      .dormant = {{Fingerprint::Of("b")}}};
  cursor.change = Change(terms);
  const Cursor read = Must(Cursor::Decode(cursor.Encode()));
  EXPECT_EQ(read, cursor);
  EXPECT_NE(read, Example());
  EXPECT_EQ(read.change->sources[0].cut, terms.sources[0].cut);
  std::string bytes;
  ASSERT_TRUE(absl::WebSafeBase64Unescape(cursor.Encode().substr(3), &bytes));
  EXPECT_THAT(bytes, testing::HasSubstr("change"));

  Must(cursor.CheckNotBeforeChange());
  --cursor.position;
  EXPECT_TRUE(Fails(cursor.CheckNotBeforeChange(), Code::kFailedPrecondition,
                    "cannot go back"));
  terms.sources[0].window = 0;
  cursor.change = Change(terms);
  EXPECT_TRUE(Fails(Cursor::Decode(cursor.Encode()), Code::kInvalidArgument,
                    "malformed"));
}

TEST(Cursor, TheLargestChangeFitsTheLimit) {
  const Change::Source largest = {
      .weight = 1,
      .share = 1,
      .seed = 1,
      .window = INT64_MAX,
      .pass = INT64_MAX,
      .draws = kMaxSamples,
      .cut = {kMaxPartitions, kMaxPartitions, kMaxPartitions}};
  Cursor cursor = Example();
  cursor.change = Change({.sources = std::vector(kMaxChangedSources, largest)});
  EXPECT_EQ(Must(Cursor::Decode(cursor.Encode())), cursor);
}

TEST(Cursor, RefusesImpossibleValues) {
  Cursor cursor = Example();
  cursor.position = cursor.length + 1;
  EXPECT_TRUE(Fails(Cursor::Decode(cursor.Encode()), Code::kInvalidArgument,
                    "position"));
}

}  // namespace
}  // namespace croupier
