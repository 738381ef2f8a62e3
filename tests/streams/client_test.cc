// The client library against a server that answers, refuses, or goes away.

#include <thread>

#include "absl/time/clock.h"
#include "client/connection/connection.h"
#include "client/interrupt.h"
#include "tests/support/fixture.h"

namespace croupier {
namespace {

using ClientTest = ServiceTest;

TEST_F(ClientTest, ViewsAreTypedAndOutliveTheReader) {
  Fill(50, 0, RichSchema());
  const Batch batch = Read({.batch_size = 8}).at(3);
  const FieldView audio = Must(batch.field("audio"));
  ASSERT_EQ(audio.offsets().size(), 9U);
  EXPECT_EQ(audio.offsets().front(), 0);
  EXPECT_EQ(std::ssize(Must(audio.values<int16_t>())),
            2 * audio.offsets().back());
  EXPECT_EQ(Must(Must(batch.field("image")).values<uint8_t>()).size(), 8U * 15);
  EXPECT_TRUE(
      Fails(audio.values<uint16_t>(), Code::kInvalidArgument, "int16[*, 2]"));
  EXPECT_TRUE(Fails(batch.field("video"), Code::kNotFound, "\"image\""));
}

TEST_F(ClientTest, OnlyTheColumnsAskedForAreSent) {
  Fill(50, 0, RichSchema());
  v1::Columns columns;
  columns.set_weights(true);
  columns.add_fields("score");
  columns.add_fields("image");
  const Batch batch = Read({.batch_size = 8, .columns = columns}).at(0);
  EXPECT_TRUE(batch.labels().empty());
  EXPECT_EQ(batch.weights().size(), 8U);
  ASSERT_EQ(batch.schema().fields_size(), 2);
  EXPECT_EQ(batch.schema().fields(0).name(), "score");
  columns.add_fields("video");
  EXPECT_TRUE(Fails(Open({.batch_size = 8, .columns = columns}),
                    Code::kNotFound, "video"));
}

TEST_F(ClientTest, CreatesListsDescribesAndDeletes) {
  EXPECT_EQ(Must(client_.CreateDataset("d", RichSchema())).samples(), 0);
  EXPECT_TRUE(client_.CreateDataset("d", RichSchema()).ok());
  EXPECT_TRUE(
      Fails(Open({.batch_size = 1}), Code::kFailedPrecondition, "no steps"));
  Fill(7, 0, RichSchema());
  EXPECT_TRUE(
      Fails(client_.CreateDataset("d", RichSchema()), Code::kAlreadyExists));
  EXPECT_EQ(Must(client_.Describe("d")).schema().fields_size(), 6);
  EXPECT_TRUE(Fails(client_.Get("d", KeyList{3, 7}), Code::kNotFound, "key 7"));
  EXPECT_EQ(Must(client_.Get("d", {})).size(), 0);
  Must(client_.Delete("d"));
  EXPECT_TRUE(Fails(client_.Describe("d"), Code::kNotFound, "\"d\""));
  for (int i = 0; i < 1001; ++i)
    Must(client_.CreateDataset(std::to_string(i), {}));
  EXPECT_EQ(Must(client_.List()).size(), 1001U);
}

TEST_F(ClientTest, AStreamEndsClearlyWhenItsDatasetIsDeleted) {
  FillRange(int64_t{1} << 40);
  const auto reader = Must(Open({.batch_size = 1000}));
  Must(client_.Delete("d"));
  absl::Status status;
  while (status.ok()) status = reader->Next().status();
  EXPECT_TRUE(Fails(status, Code::kNotFound, "deleted"));
}

TEST_F(ClientTest, ResumesAfterRestartsWithNothingLostOrRepeated) {
  FillRange(6'000'000);
  const ReaderOptions options = {
      .batch_size = 5000, .workers = 3, .columns = v1::Columns()};
  const KeyList expected = RealKeys(Read(options));
  const auto reader = Must(Open(options));
  std::vector<Batch> batches;
  for (int64_t steps : {100, 301, 2000}) {
    Restart();
    std::ranges::move(Drain(*reader, steps), std::back_inserter(batches));
  }
  EXPECT_TRUE(RealKeys(batches) == expected);
}

TEST_F(ClientTest, GivesUpOnALostServerAndKeepsItsPlace) {
  FillRange(int64_t{1} << 40);
  client_ = Client({options_.listen[0], absl::Milliseconds(200)});
  const auto reader = Must(Open({.batch_size = 1000}));
  server_.reset();
  int64_t steps = 0;
  while (reader->Next().ok()) ++steps;
  EXPECT_TRUE(
      Fails(reader->Next(), Code::kUnavailable, options_.listen[0], "200ms"));
  Restart();
  EXPECT_EQ(
      Read({.batch_size = 1000, .cursor = reader->cursor(), .max_steps = 1})[0]
          .step(),
      steps);
}

TEST_F(ClientTest, CancelEndsAWaitForTheServer) {
  FillRange(int64_t{1} << 40);
  client_ = Client({options_.listen[0], absl::InfiniteDuration()});
  const auto reader = Must(Open({.batch_size = 100'000, .prefetch = 0}));
  server_.reset();
  const std::jthread canceller([&] {
    absl::SleepFor(absl::Milliseconds(300));
    reader->Cancel();
  });
  absl::Status status;
  while (status.ok()) status = reader->Next().status();
  EXPECT_TRUE(Fails(status, Code::kCancelled));
}

TEST_F(ClientTest, AnInterruptEndsAWaitForTheServer) {
  FillRange(int64_t{1} << 40);
  client_ = Client({options_.listen[0], absl::InfiniteDuration()});
  const auto reader = Must(Open({.batch_size = 100'000}));
  server_.reset();
  int asked = 0;
  const InterruptScope scope([&] { return ++asked == 3; });
  absl::Status status;
  while (status.ok()) status = reader->Next().status();
  EXPECT_TRUE(Fails(status, Code::kCancelled, "interrupted"));
  EXPECT_TRUE(Fails(client_.List(), Code::kCancelled, "interrupted"));
  EXPECT_EQ(asked, 3);
}

TEST_F(ClientTest, AnAppendStartsOverAfterABrokenConnection) {
  const Client client = client_;
  for (bool repeatable : {false, true}) {
    int tries = 0;
    const auto receipt = client.Append(
        {.dataset = "d", .schema = RichSchema(), .repeatable = repeatable},
        [&](Appender& appender) {
          absl::Status status =
              appender.Write(SamplesFor(RichSchema(), Keys(0, 10)));
          if (++tries == 1) Restart();
          return status;
        });
    EXPECT_EQ(tries, repeatable ? 2 : 1);
    EXPECT_EQ(receipt.ok(), repeatable);
    EXPECT_EQ(client.Describe("d").ok(), repeatable);
  }
  EXPECT_EQ(Must(client.Describe("d")).samples(), 10);
}

TEST_F(ClientTest, AWriterThatFailsOrOverlooksAnErrorStoresNothing) {
  const v1::Samples good = SamplesFor(RichSchema(), Keys(0, 10));
  EXPECT_TRUE(Fails(client_.Append({"d", RichSchema()},
                                   [&](Appender& appender) {
                                     Must(appender.Write(good));
                                     return absl::UnavailableError("my disk");
                                   }),
                    Code::kUnavailable, "my disk"));
  EXPECT_TRUE(Fails(
      client_.Append({"d", RichSchema()},
                     [&](Appender& appender) {
                       appender.Write(SamplesFor({}, Keys(0, 1))).IgnoreError();
                       return absl::OkStatus();
                     }),
      Code::kInvalidArgument, "labels"));
  EXPECT_TRUE(Must(client_.List()).empty());
}

TEST_F(ClientTest, AppendsToOneDatasetTakeTurns) {
  {
    std::array<std::jthread, 6> writers;
    for (int64_t i = 0; i < 6; ++i) {
      writers[i] =
          std::jthread([this, i] { Fill(500, 64, RichSchema(), 500 * i); });
    }
  }
  EXPECT_EQ(Sorted(RealKeys(Read({.batch_size = 100}))), Keys(0, 3000));
}

// Sends requests that the library never sends, but a generated client might.
TEST_F(ClientTest, TheServerChecksRequestsItself) {
  Fill(10);
  Connection connection({.server = options_.listen[0]});
  auto stream = [&](auto change) {
    v1::StreamRequest request;
    request.set_source("d");
    request.set_batch_size(2);
    change(request);
    const auto call = connection.Start("Stream");
    call->WriteLast(request);
    for (v1::StreamResponse frame; call->Read(frame);) continue;
    return call->Finish();
  };
  constexpr Code kInvalid = Code::kInvalidArgument;
  EXPECT_TRUE(stream([](auto&) {}).ok());
  EXPECT_TRUE(Fails(stream([](auto& r) { r.set_batch_size(0); }), kInvalid,
                    "batch size 0"));
  EXPECT_TRUE(
      Fails(stream([](auto& r) { r.set_rank(1); }), kInvalid, "rank 1"));
  EXPECT_TRUE(
      Fails(stream([](auto& r) { r.set_workers(0); }), kInvalid, "workers 0"));
  EXPECT_TRUE(
      Fails(stream([](auto& r) { r.set_cursor("x"); }), kInvalid, "damaged"));
  EXPECT_TRUE(Fails(stream([](auto& r) { r.set_tail(v1::Tail{9}); }), kInvalid,
                    "tail"));
  EXPECT_TRUE(
      Fails(stream([](auto& r) { r.set_source(std::string(999, 'x')); }),
            kInvalid, "too long"));

  v1::AppendRequest begin;
  begin.mutable_begin()->set_dataset("d");
  v1::AppendRequest samples;
  *samples.mutable_samples() = SamplesFor(SchemaOf({}), Keys(10, 5));
  const auto call = connection.Start("Append");
  call->Write(begin);
  call->WriteLast(samples);
  for (v1::AppendResponse response; call->Read(response);) continue;
  EXPECT_TRUE(Fails(call->Finish(), kInvalid, "without `commit`"));
  EXPECT_EQ(Must(client_.Describe("d")).samples(), 10);
}

}  // namespace
}  // namespace croupier
