#ifndef CROUPIER_SERVER_MODYN_CONVERTED_FRAMES_H_
#define CROUPIER_SERVER_MODYN_CONVERTED_FRAMES_H_

#include <memory>
#include <utility>

#include "absl/functional/any_invocable.h"
#include "base/status.h"
#include "proto/croupier.pb.h"
#include "samples/pieces.h"
#include "server/streams/frame_source.h"

namespace croupier {

// Converts Croupier's frames to Modyn's messages. Those hold only whole
// samples, so pieces are joined first.
template <typename Message>
class ConvertedFrames : public FrameSource<Message> {
 public:
  using Convert = absl::AnyInvocable<void(const v1::Samples&, Message&)>;

  ConvertedFrames(std::unique_ptr<FrameSource<v1::GetResponse>> frames,
                  Convert convert)
      : frames_(std::move(frames)), convert_(std::move(convert)) {}

  absl::StatusOr<std::optional<Frame<Message>>> Next() override {
    Frame<Message> converted;
    v1::Samples samples;
    auto charges = std::make_shared<std::vector<PartitionCache::Hold>>();
    for (bool more = true; more && converted.samples == 0;) {
      CROUPIER_ASSIGN_OR_RETURN(auto frame, frames_->Next());
      if (!frame) return std::nullopt;
      more = frame->message.samples().more();
      converted.samples += frame->samples;
      converted.bytes += frame->bytes;
      charges->push_back(std::move(frame->charge));
      Join(std::move(*frame->message.mutable_samples()), samples);
    }
    converted.charge = charges;
    convert_(samples, converted.message);
    return converted;
  }

 private:
  const std::unique_ptr<FrameSource<v1::GetResponse>> frames_;
  Convert convert_;
};

// Returns the start and the size of a worker's slice of `count` samples. The
// first count mod workers slices are one longer.
inline std::pair<int64_t, int64_t> SliceOf(int64_t count, int64_t worker,
                                           int64_t workers) {
  const int64_t longer = count % workers;
  return {worker * (count / workers) + std::min(worker, longer),
          count / workers + (worker < longer ? 1 : 0)};
}

}  // namespace croupier

#endif  // CROUPIER_SERVER_MODYN_CONVERTED_FRAMES_H_
