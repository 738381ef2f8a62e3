#include "formats/label_mixing.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <memory>

#include "base/bytes.h"
#include "base/limits.h"
#include "base/status.h"
#include "samples/partitioning.h"
#include "samples/pieces.h"
#include "samples/schema.h"

namespace croupier::ingest {
namespace {

// By how much a window may raise the chance that two samples share a label.
// Ten sorted classes come to 0.09 in a window of 100, which trains as well as a
// full shuffle, and to 0.56 in a window of 16, which does not.
constexpr double kBadExcess = 0.25;
constexpr double kGoodExcess = 0.1;
// No batch is large enough to tell rarer pairs from none.
constexpr double kLeastChance = 1.0 / 1024;

}  // namespace

void LabelMixing::Add(std::span<const int64_t> labels) {
  int64_t partition = samples_ / partition_samples_;
  int64_t place = samples_ % partition_samples_;
  int64_t pairs = 0;
  int64_t alike = 0;
  for (const int64_t label : labels) {
    Bucket& bucket =
        buckets_[static_cast<uint64_t>(label) * 0x9e37'79b9'7f4a'7c15 >> 53];
    if (bucket.partition != partition) bucket = {bucket.in_all, partition};
    ++bucket.in_all;
    alike += bucket.in_partition++;
    pairs += place;
    if (++place == partition_samples_) {
      place = 0;
      ++partition;
    }
  }
  samples_ += std::ssize(labels);
  pairs_ += static_cast<double>(pairs);
  alike_ += static_cast<double>(alike);
}

std::optional<int64_t> LabelMixing::BetterWindow() const {
  const int64_t partitions = CeilDiv(samples_, partition_samples_);
  if (partitions <= kDefaultWindow || pairs_ == 0) return std::nullopt;
  auto pairs_of = [](int64_t count) {
    return static_cast<double>(count) * static_cast<double>(count - 1);
  };
  double chance = 0;
  for (const Bucket& bucket : buckets_)
    chance += pairs_of(bucket.in_all) / pairs_of(samples_);
  const double excess = (alike_ / pairs_ - chance) /
                        std::max(chance, kLeastChance) *
                        (1 - 1 / static_cast<double>(partition_samples_));
  const double share = 1 / static_cast<double>(partitions);
  if (excess * (1.0 / kDefaultWindow - share) < kBadExcess) return std::nullopt;
  const auto enough =
      static_cast<uint64_t>(std::ceil(1 / (kGoodExcess / excess + share)));
  return std::min(static_cast<int64_t>(std::bit_ceil(enough)), partitions);
}

Input WatchMixing(const Settings& settings, Input input,
                  const v1::PartitionRule& rule) {
  if (!HasLabels(input.schema)) return input;
  input.read = [read = input.read, &settings,
                rule](const Sink& sink) -> absl::Status {
    CROUPIER_ASSIGN_OR_RETURN(const v1::PartitionRule limits,
                              ResolveRule(rule));
    std::unique_ptr<LabelMixing> mixing;
    auto write = [&](const v1::Samples& samples) {
      // The first samples' size stands for that of all.
      if (!mixing && samples.count() > 0)
        mixing = std::make_unique<LabelMixing>(std::clamp<int64_t>(
            limits.max_bytes() * samples.count() / (PayloadBytes(samples) + 1),
            1, limits.max_samples()));
      if (mixing)
        mixing->Add({samples.labels().data(),
                     static_cast<size_t>(samples.labels_size())});
      return sink.write(samples);
    };
    CROUPIER_RETURN_IF_ERROR(read({write, sink.name_labels}));
    if (const std::optional<int64_t> window =
            mixing ? mixing->BetterWindow() : std::nullopt)
      settings.note(absl::StrCat(
          "the samples are so sorted by label that the default window of ",
          kDefaultWindow,
          " partitions will mix them badly: read them with a window of ",
          *window, ", or shuffle them before they go in"));
    return absl::OkStatus();
  };
  return input;
}

}  // namespace croupier::ingest
