// The server's side of shared memory, against a client that breaks the rules.

#include <poll.h>

#include <cstring>
#include <thread>

#include "base/local_socket.h"
#include "base/shared_file.h"
#include "client/connection/connection.h"
#include "tests/support/fixture.h"

namespace croupier {
namespace {

// Returns the next message, or an error once the server has hung up.
absl::StatusOr<std::optional<std::string>> Await(const Descriptor& socket,
                                                 Descriptor* file = nullptr) {
  pollfd awaited = {socket.get(), POLLIN};
  poll(&awaited, 1, 60'000);
  return ReceivePacket(socket, file);
}

class HandoverTest : public ServiceTest {
 protected:
  struct Stream {
    std::unique_ptr<Call> call;
    v1::SegmentInfo segment;
    Descriptor socket;
    Descriptor file;
  };

  HandoverTest() { Fill(20'000, 0, RichSchema()); }

  Stream Ask(const std::string& source = "d",
             const std::string& scope = LocalSocketScope(),
             const std::string& reuse = "") {
    v1::StreamRequest request;
    request.set_source(source);
    request.set_batch_size(100);
    request.mutable_segment()->set_scope(scope);
    request.mutable_segment()->set_reuse(reuse);
    Stream stream = {connection_.Start("Stream")};
    stream.call->WriteLast(request);
    v1::StreamResponse frame;
    EXPECT_TRUE(stream.call->Read(frame));
    stream.segment = frame.header().segment();
    return stream;
  }

  // Returns whether the server hands over a file for the ticket.
  static bool Claim(Stream& stream, const std::string& ticket) {
    stream.socket = Must(ConnectLocally(stream.segment.socket()));
    Must(SendPacket(stream.socket, ticket));
    stream.file = Descriptor();
    return Await(stream.socket, &stream.file).ok() && stream.file;
  }

  Connection connection_{{.server = options_.listen[0]}};
};

TEST_F(HandoverTest, OnlyTheTicketGetsTheFileAndOnlyOnce) {
  Stream stream = Ask();
  EXPECT_FALSE(Claim(stream, std::string(32, '0')));
  EXPECT_FALSE(Claim(stream, stream.segment.id()));
  ASSERT_TRUE(Claim(stream, stream.segment.ticket()));
  EXPECT_NE(ftruncate(stream.file.get(), 0), 0);
  Stream second = {.segment = stream.segment};
  EXPECT_FALSE(Claim(second, stream.segment.ticket()));
}

TEST_F(HandoverTest, AnotherHostGetsItsSamplesInMessages) {
  const Stream stream = Ask("d", "elsewhere");
  EXPECT_EQ(stream.segment.id(), "");
  v1::StreamResponse frame;
  ASSERT_TRUE(stream.call->Read(frame));
  EXPECT_EQ(frame.samples().count(), 100);
}

TEST_F(HandoverTest, ANewSegmentIsEmptyAndOneInUseIsNotLentAgain) {
  Read({.batch_size = 100});
  Stream stream = Ask();
  ASSERT_TRUE(Claim(stream, stream.segment.ticket()));
  const int64_t bytes = stream.segment.slots() * stream.segment.slot_bytes();
  const auto memory = Must(MapSharedFile(stream.file, bytes));
  EXPECT_EQ(std::string_view(memory.get(), bytes).find_first_not_of('\0'),
            std::string_view::npos);
  EXPECT_NE(Ask("d", LocalSocketScope(), stream.segment.id()).segment.id(),
            stream.segment.id());
}

TEST_F(HandoverTest, AWrongGrantEndsOnlyItsOwnStream) {
  const auto other = Must(Open({.batch_size = 100}));
  for (const std::string& grant :
       {std::string("\xff"), std::string(64, '\0')}) {
    Stream stream = Ask();
    ASSERT_TRUE(Claim(stream, stream.segment.ticket()));
    Must(SendPacket(stream.socket, grant));
    EXPECT_FALSE(Await(stream.socket).ok());
    v1::StreamResponse frame;
    EXPECT_FALSE(stream.call->Read(frame));
    EXPECT_TRUE(Fails(stream.call->Finish(), Code::kCancelled));
  }
  EXPECT_EQ(RealKeys(Drain(*other)).size(), 20'000U);
}

TEST_F(HandoverTest, SilentConnectionsKeepNobodyOut) {
  Stream stream = Ask();
  std::vector<Descriptor> silent(200);
  for (Descriptor& socket : silent)
    socket = Must(ConnectLocally(stream.segment.socket()));
  EXPECT_TRUE(Claim(stream, stream.segment.ticket()));
}

// A mixture renumbers named labels, which is where a server might read back
// what it has written.
TEST_F(HandoverTest, AClientThatScribblesHarmsOnlyItself) {
  v1::MixRequest mix;
  mix.set_name("mixed");
  mix.set_samples(5'000'000);
  mix.add_weightings()->mutable_weights()->Resize(2, 0.5);
  for (const std::string name : {"cat", "dog"}) {
    AppendOptions options = {name};
    options.schema.set_labels(v1::Schema::NAMED_LABELS);
    v1::Samples samples;
    samples.set_count(100'000);
    samples.mutable_labels()->Resize(100'000, 0);
    Must(client_.Append(options, [&](Appender& appender) {
      Must(appender.NameLabels(std::vector{name}));
      return appender.Write(samples);
    }));
    mix.add_sources(name);
  }
  Must(client_.Mix(mix));
  Stream stream = Ask("mixed");
  ASSERT_TRUE(Claim(stream, stream.segment.ticket()));
  const int64_t bytes = stream.segment.slot_bytes();
  const auto memory =
      Must(MapSharedFile(stream.file, stream.segment.slots() * bytes));
  int frames = 0;
  {
    const std::jthread scribbler([&](const std::stop_token& stop) {
      while (!stop.stop_requested()) std::memset(memory.get(), 0x7f, bytes);
    });
    for (; frames < 30; ++frames) {
      Must(SendPacket(stream.socket, std::string(1, '\0')));
      if (!Await(stream.socket).ok()) break;
    }
  }
  EXPECT_EQ(frames, 30);
  EXPECT_EQ(RealKeys(Read({.batch_size = 100})).size(), 20'000U);
}

}  // namespace
}  // namespace croupier
