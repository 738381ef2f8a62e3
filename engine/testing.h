// The engine with no transport, for tests.

#ifndef CROUPIER_ENGINE_TESTING_H_
#define CROUPIER_ENGINE_TESTING_H_

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "base/bytes.h"
#include "base/limits.h"
#include "engine/batch_reader.h"
#include "engine/sink.h"
#include "sources/order_cache.h"

namespace croupier {

// Collects frame after frame in plain strings.
class PlainSink : public Sink {
 public:
  char* Extend(Buffer buffer, int field, int64_t bytes) override;

  // Returns the numbers in a buffer, such as the keys.
  template <typename T>
  std::vector<T> Numbers(Buffer buffer, int field = 0) const {
    std::vector<T> numbers;
    if (const auto found = buffers_.find({buffer, field});
        found != buffers_.end()) {
      for (size_t i = 0; i < found->second.size() / sizeof(T); ++i)
        numbers.push_back(Load<T>(found->second.data(), i));
    }
    return numbers;
  }
  std::vector<int64_t> keys() const { return Numbers<int64_t>(Buffer::kKeys); }
  std::vector<int32_t> sources() const {
    return Numbers<int32_t>(Buffer::kSources);
  }

  // Returns whether every buffer but the sources and weights holds just what
  // SamplesFor gives for the keys. In packs of one int32 field, each span must
  // be a part of what it gives for the span's document.
  bool MatchesKeys(const v1::Schema& schema) const;

  // Returns the keys at each position: a sample's, or those of a bucket.
  std::vector<std::vector<int64_t>> Dealt() const;
  // Like Dealt, but a pack has the keys of its documents.
  std::vector<std::vector<int64_t>> Documents(const v1::Schema& schema) const;

  std::vector<int64_t> bucket_sizes;

 private:
  bool SpansMatchKeys(const v1::Schema& schema) const;

  std::map<std::pair<Buffer, int>, std::string> buffers_;
};

// A partition cache, and the other objects that streams share.
struct TestEngine {
  explicit TestEngine(int64_t cache_bytes = 64 * kMiB)
      : cache(cache_bytes, /*read_threads=*/2) {}

  // Plans all the columns and batches of one seat.
  absl::StatusOr<StreamPlan> Plan(const std::shared_ptr<const Source>& source,
                                  const Cursor& start, const Seat& seat);

  // Returns all that the plan reads. It throws on an error.
  PlainSink Read(const std::shared_ptr<const Source>& source,
                 const Cursor& start, const Seat& seat);

  PartitionCache cache;
  WindowUsage usage;
  OrderCache orders;
};

// Returns the start of a shuffled epoch.
Cursor StartOfEpoch(const Source& source, int64_t epoch, int64_t window = 3,
                    uint64_t seed = 1);

// Returns a mixture whose epochs take the given number of samples of each
// source. It has the first source's schema, with weights if any source has
// them.
std::shared_ptr<const Source> MixtureOf(
    const std::vector<
        std::pair<std::shared_ptr<const PartitionedSource>, int64_t>>& draws);

}  // namespace croupier

#endif  // CROUPIER_ENGINE_TESTING_H_
