#ifndef CROUPIER_ENGINE_SAMPLE_READER_H_
#define CROUPIER_ENGINE_SAMPLE_READER_H_

#include <cstdint>
#include <functional>

#include "absl/status/statusor.h"
#include "engine/framer.h"
#include "engine/sink.h"

namespace croupier {

// Reads chosen samples in a chosen order, a frame at a time. Not thread-safe.
class SampleReader {
 public:
  // Reads `count` samples, whose numbers `sample_at` gives.
  SampleReader(PartitionCache& cache, SourceView view, int64_t count,
               std::function<int64_t(int64_t)> sample_at);

  const SourceView& view() const { return view_; }
  int64_t count() const { return count_; }
  bool done() const { return read_ == count_; }

  // Puts the next frame into an empty sink. Once done(), the frame is empty.
  // May block on the disk.
  absl::StatusOr<Filled> Next(Sink& sink);

 private:
  const SourceView view_;
  Framer framer_;
  const int64_t count_;
  const std::function<int64_t(int64_t)> sample_at_;
  int64_t read_ = 0;
};

}  // namespace croupier

#endif  // CROUPIER_ENGINE_SAMPLE_READER_H_
