#ifndef CROUPIER_SOURCES_MIXTURE_H_
#define CROUPIER_SOURCES_MIXTURE_H_

#include <cstdint>
#include <memory>
#include <vector>

#include "absl/numeric/int128.h"
#include "absl/status/statusor.h"
#include "order/phases.h"
#include "sources/partitioned_source.h"

namespace croupier {

// Returns the window of a source that fills `count` of an epoch's `length`
// positions. Its share of the window is its share of the epoch.
int64_t ShareOfWindow(int64_t window, int64_t count, int64_t length);

// Returns the tokens of `count` packs or buckets of the mean size.
int64_t TokensOf(const PartitionedSource& source, absl::int128 count);

// Several sources, interleaved by weight. It has no keys or partitions of its
// own.
class Mixture final : public Source {
 public:
  struct Member {
    // The source may have grown since the mixture was made.
    std::shared_ptr<const PartitionedSource> source;
    // The mixture draws on this many of the source's first samples.
    int64_t samples = 0;
    // An epoch has this many draws from the source.
    int64_t epoch_samples = 0;
  };

  // `phases` decide the order. `weightings` are what the user asked for, one
  // for each phase, and are only shown.
  Mixture(Facts facts, std::vector<Member> members, std::vector<Phase> phases,
          std::vector<Weighting> weightings, bool weights_in_tokens = false,
          bool shuffle_turns = false);

  v1::SourceInfo::Kind kind() const override { return v1::SourceInfo::MIXTURE; }
  absl::StatusOr<SourceOrder> Order(OrderCache& orders, const Cursor& start,
                                    int64_t first_epoch) const override;
  std::vector<std::shared_ptr<const PartitionedSource>> Parts() const override;
  absl::StatusOr<std::shared_ptr<const PartitionedSource>> AsPartitioned()
      const override;
  bool Uses(uint64_t source) const override;
  void Summarize(v1::SourceInfo& info) const override;
  void Describe(v1::SourceInfo& info) const override;

 private:
  int64_t ComputeDefaultWindow() const override;
  std::vector<SourceOrder::Part> PartsOf(const Interleave& interleave,
                                         const Cursor& start) const;

  const std::vector<Member> members_;
  const std::vector<Phase> phases_;
  const std::vector<Weighting> weightings_;
  const bool weights_in_tokens_;
  const bool shuffle_turns_;
  // For each member, the mixture's number of each of its labels. The list is
  // empty where the numbers are the same.
  std::vector<std::vector<int64_t>> labels_;
};

}  // namespace croupier

#endif  // CROUPIER_SOURCES_MIXTURE_H_
