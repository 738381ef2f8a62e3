#include "client/stream/worker_stream.h"

#include <array>
#include <vector>

#include "base/fingerprint.h"
#include "base/status.h"
#include "base/testing.h"
#include "order/request.h"

namespace croupier {
namespace {

Cursor Start() { return {Fingerprint::Of("d"), 10, {0, true, 4}}; }

// A transport whose streams each give `blocks` batches, whose keys are their
// positions, and then break.
class BreakingStream final : public BatchStream {
 public:
  BreakingStream(int blocks, int64_t step_error)
      : left_(blocks), step_error_(step_error) {}

  absl::StatusOr<v1::StreamHeader> Open(
      const v1::StreamRequest& request) override {
    at_ =
        request.has_cursor() ? Must(Cursor::Decode(request.cursor())) : Start();
    v1::StreamHeader header;
    header.set_cursor(at_.Encode());
    return header;
  }

  absl::StatusOr<Read> Next(
      const std::shared_ptr<const v1::Schema>& schema) override {
    if (left_-- == 0) return absl::UnavailableError("broken");
    const auto keys = std::make_shared<std::array<int64_t, 2>>(
        std::array{at_.position, at_.position + 1});
    at_.position += 2;
    return Read{std::make_shared<Block>(Block{.schema = schema,
                                              .batches = 1,
                                              .batch_size = 2,
                                              .keys = *keys,
                                              .memory = keys}),
                at_.step++ + step_error_};
  }

  v1::StreamTransport transport() const override { return v1::TRANSPORT_GRPC; }
  void Cancel() override {}

 private:
  int left_;
  const int64_t step_error_;
  Cursor at_;
};

// Returns the keys of an epoch. The connection is never used for a call.
absl::StatusOr<std::vector<int64_t>> ReadEpoch(int blocks, int64_t step_error) {
  v1::StreamRequest request;
  SetSeat({.batch_size = 2}, request);
  WorkerStream stream(std::make_shared<Connection>(ClientOptions()), request,
                      /*epochs=*/1, [&](Route, int64_t) {
                        return std::make_unique<BreakingStream>(blocks,
                                                                step_error);
                      });
  std::vector<int64_t> keys;
  while (true) {
    CROUPIER_ASSIGN_OR_RETURN(const Delivery delivery, stream.Next());
    if (delivery.block)
      keys.insert(keys.end(), delivery.block->keys.begin(),
                  delivery.block->keys.end());
    if (!delivery.block && !delivery.epoch) return keys;
  }
}

TEST(WorkerStream, ResumesAnyTransportWhereItBroke) {
  EXPECT_THAT(Must(ReadEpoch(2, 0)),
              testing::ElementsAre(0, 1, 2, 3, 4, 5, 6, 7, 8, 9));
}

TEST(WorkerStream, RefusesBatchesOfAnotherStep) {
  EXPECT_TRUE(Fails(ReadEpoch(5, 1), Code::kDataLoss, "other batches"));
}

}  // namespace
}  // namespace croupier
