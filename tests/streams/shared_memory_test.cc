// Readers on shared memory: what they get, keep and give back.

#include <random>
#include <set>

#include "absl/time/clock.h"
#include "base/bytes.h"
#include "client/connection/mapped_segment.h"
#include "tests/support/fixture.h"

namespace croupier {
namespace {

constexpr int64_t kRecordBytes = 100'000;

v1::Schema Records() {
  return SchemaOf({TensorField("x", v1::DTYPE_UINT8, {kRecordBytes})});
}

std::string AllBytes(const Batch& batch) {
  std::string bytes =
      absl::StrCat(batch.cursor(), AsBytes(batch.keys()),
                   AsBytes(batch.labels()), AsBytes(batch.timestamps()),
                   AsBytes(batch.weights()), AsBytes(batch.sources()));
  for (int i = 0; i < batch.schema().fields_size(); ++i) {
    const FieldView field = batch.field(i);
    absl::StrAppend(&bytes, field.bytes(), AsBytes(field.offsets()),
                    AsBytes(field.nulls()));
  }
  return bytes;
}

class SharedMemoryTest : public ServiceTest {
 protected:
  void Reconnect(TransportChoice transport = TransportChoice::kAuto) {
    client_ = Client({.server = options_.listen[0], .transport = transport});
  }

  // Returns each batch's bytes, and keeps no batch, so that slots are reused.
  std::vector<std::string> BytesOf(const ReaderOptions& options,
                                   v1::StreamTransport expected) const {
    const auto reader = Must(Open(options));
    std::vector<std::string> all;
    while (const auto batch = Must(reader->Next())) {
      EXPECT_EQ(reader->transport(), expected);
      all.push_back(AllBytes(*batch));
    }
    return all;
  }

  bool AllIsFreed() const {
    const absl::Time deadline = absl::Now() + absl::Minutes(1);
    while (Stats().shared_memory_bytes() > 0 && absl::Now() < deadline)
      absl::SleepFor(absl::Milliseconds(2));
    return Stats().shared_memory_bytes() == 0;
  }
};

TEST_F(SharedMemoryTest, BothTransportsGiveTheSameBytes) {
  Fill(30'000, 700, RichSchema());
  Fill(100, 0, RichSchema(), 50'000, "other");
  // These lengths vary so much that some batches overflow a slot.
  Fill(300, 0, SchemaOf({RowsField("x", v1::DTYPE_UINT8, {30'000})}), 0,
       "uneven");
  FillRange(3'000'000, "range");
  v1::MixRequest mix;
  mix.set_name("mixed");
  mix.add_sources("d");
  mix.add_sources("other");
  mix.add_weightings()->mutable_weights()->Resize(2, 0.5);
  mix.set_samples(100'000);
  Must(client_.Mix(mix));
  std::mt19937 random(16);
  auto upto = [&](int64_t most) {
    return 1 + static_cast<int64_t>(random() % most);
  };
  for (const auto& [source, batch_size] : {std::pair("d", 9000),
                                           {"mixed", 60'000},
                                           {"uneven", 12},
                                           {"range", 2'500'000}}) {
    for (int round = 0; round < 6; ++round) {
      const ReaderOptions options = {
          .source = source,
          .batch_size = round == 0 ? batch_size : upto(batch_size),
          .tail = static_cast<Tail>(round % 3),
          .seed = random(),
          .position = upto(100),
          .rank = 0,
          .world_size = round == 0 ? 1 : upto(3),
          .workers = upto(3),
          .prefetch = round * round * round,
          .epochs = 2};
      SCOPED_TRACE(absl::StrCat(source, " in round ", round));
      Reconnect(TransportChoice::kGrpc);
      const auto expected = BytesOf(options, v1::TRANSPORT_GRPC);
      Reconnect();
      ASSERT_FALSE(expected.empty());
      ASSERT_TRUE(BytesOf(options, v1::TRANSPORT_SHARED_MEMORY) == expected);
    }
  }
}

TEST_F(SharedMemoryTest, KeptBatchesOutliveTheirSlotsTheReaderAndTheServer) {
  Fill(400, 0, Records());
  const std::vector<Batch> kept = Read({.batch_size = 10, .epochs = 2});
  Read({.batch_size = 10, .seed = 1});
  client_ = Client();
  server_.reset();
  EXPECT_FALSE(kept.front().slot().bytes.empty());
  EXPECT_TRUE(kept.back().slot().bytes.empty());
  for (const Batch& batch : kept) ExpectMatchesKeys(batch);
}

TEST_F(SharedMemoryTest, OneSegmentServesEveryEpochAndReaderOfAClient) {
  Fill(200, 0, Records());
  std::set<const void*> segments;
  std::optional<Batch> last;
  for (int pass = 0; pass < 3; ++pass) {
    const auto reader = Must(Open({.batch_size = 10, .epochs = 3}));
    while (const auto batch = Must(reader->Next())) {
      ASSERT_FALSE(batch->slot().bytes.empty());
      segments.insert(batch->slot().mapping.get());
      last = batch;
    }
  }
  EXPECT_EQ(segments.size(), 1U);
  EXPECT_EQ(Stats().shared_streams(), 0);
  EXPECT_GT(Stats().shared_memory_bytes(), 0);
  Reconnect();
  EXPECT_TRUE(AllIsFreed());
}

TEST_F(SharedMemoryTest, PastTheBudgetStreamsUseGrpcAndIdleSegmentsMakeWay) {
  options_.shared_memory_bytes = 15 * kMiB;
  Restart();
  Fill(400, 0, Records());
  const ReaderOptions options = {.batch_size = 10};
  const Client first = client_;
  const auto reader = Must(Open(options));
  EXPECT_EQ(Stats().shared_streams(), 1);
  Reconnect();
  const auto expected = BytesOf(options, v1::TRANSPORT_GRPC);
  const std::vector<Batch> kept = Drain(*reader);
  // The first stream's call ends a moment after its last frame.
  while (Stats().open_streams() > 0) absl::SleepFor(absl::Milliseconds(2));
  while (Must(Open(options))->transport() == v1::TRANSPORT_GRPC) continue;
  EXPECT_LE(Stats().shared_memory_bytes(), 15 * kMiB);
  ASSERT_TRUE(AllIsFreed());
  client_ = first;
  EXPECT_TRUE(BytesOf(options, v1::TRANSPORT_SHARED_MEMORY) == expected);
  for (const Batch& batch : kept) ExpectMatchesKeys(batch);
}

TEST_F(SharedMemoryTest, AProcessThatKeepsTooManySegmentsUsesGrpc) {
  Fill(10);
  std::vector<Batch> kept;
  for (int i = 0; i <= MappedSegment::kMost; ++i) {
    Reconnect();
    kept.push_back(Read({.batch_size = 5}).at(0));
  }
  EXPECT_FALSE(kept.end()[-2].slot().bytes.empty());
  EXPECT_TRUE(kept.back().slot().bytes.empty());
  kept.clear();
  EXPECT_EQ(BytesOf({.batch_size = 5}, v1::TRANSPORT_SHARED_MEMORY).size(), 2U);
}

TEST_F(SharedMemoryTest, ASampleLargerThanASlotArrivesWhole) {
  AppendOptions options = {"d", SchemaOf({BytesField("x")})};
  v1::Samples samples;
  samples.set_count(1000);
  std::string large(9 * kMiB, 0);
  for (size_t i = 0; i < large.size(); ++i)
    large[i] = static_cast<char>(i % 251);
  v1::Column& column = *samples.add_fields();
  column.set_values(large);
  column.mutable_lengths()->Resize(1000, 0);
  column.set_lengths(500, large.size());
  samples.mutable_labels()->Resize(1000, 0);
  Must(client_.Append(options, samples));
  const auto reader = Must(Open({.batch_size = 7, .tail = Tail::kExact}));
  std::string read;
  while (const auto batch = Must(reader->Next()))
    read += batch->field(0).bytes();
  EXPECT_EQ(reader->transport(), v1::TRANSPORT_SHARED_MEMORY);
  EXPECT_TRUE(read == large);
}

}  // namespace
}  // namespace croupier
