#include "sources/mixture.h"

#include <algorithm>
#include <ranges>
#include <string>
#include <string_view>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/numeric/int128.h"
#include "base/limits.h"
#include "base/status.h"
#include "base/text.h"
#include "order/permutation.h"

namespace croupier {
namespace {

// This keeps the members' seeds apart from the order's other keys. It is a
// stored format.
constexpr uint64_t kMemberSeed = 7;

}  // namespace

int64_t ShareOfWindow(int64_t window, int64_t count, int64_t length) {
  return std::max(static_cast<int64_t>(absl::int128(window) * count / length),
                  std::min<int64_t>(window, 1));
}

int64_t TokensOf(const PartitionedSource& source, absl::int128 count) {
  if (source.packing() == nullptr) return 0;
  const int64_t tokens = source.packing()->tokens();
  const absl::int128 passes =
      std::min<absl::int128>(count / source.length(), INT64_MAX);
  return static_cast<int64_t>(std::min<absl::int128>(
      passes * tokens + count % source.length() * tokens / source.length(),
      INT64_MAX));
}

Mixture::Mixture(Facts facts, std::vector<Member> members,
                 std::vector<Phase> phases, std::vector<Weighting> weightings,
                 bool weights_in_tokens, bool shuffle_turns)
    : Source(std::move(facts)),
      members_(std::move(members)),
      phases_(std::move(phases)),
      weightings_(std::move(weightings)),
      weights_in_tokens_(weights_in_tokens),
      shuffle_turns_(shuffle_turns) {
  absl::flat_hash_map<std::string_view, int64_t> numbers;
  for (const std::string& name : label_names())
    numbers.emplace(name, numbers.size());
  for (const Member& member : members_) {
    std::vector<int64_t>& labels = labels_.emplace_back();
    // A name that the mixture lacks came after the pinned samples, and is never
    // read.
    for (const std::string& name : member.source->label_names()) {
      const auto found = numbers.find(name);
      labels.push_back(found == numbers.end() ? -1 : found->second);
    }
    if (numbers.empty() ||
        std::ranges::equal(labels,
                           std::views::iota(int64_t{0}, std::ssize(labels))))
      labels = std::vector<int64_t>();
  }
}

absl::StatusOr<SourceOrder> Mixture::Order(OrderCache& orders,
                                           const Cursor& start,
                                           int64_t /*first_epoch*/) const {
  auto interleave =
      !shuffle_turns_
          ? orders.InterleaveOf(identity(), phases_, samples())
          : orders.Shared<Interleave>(
                absl::StrCat("turns ", id(), " ", start.OrderName()), [&] {
                  return Interleave(phases_, samples())
                      .Shuffled(start.shuffle, start.epoch);
                });
  auto parts = orders.Shared<std::vector<SourceOrder::Part>>(
      absl::StrCat("parts ", id(), " ", start.OrderName()),
      [&] { return PartsOf(*interleave, start); });
  return SourceOrder::Make(orders, std::move(interleave), std::move(parts));
}

std::vector<SourceOrder::Part> Mixture::PartsOf(const Interleave& interleave,
                                                const Cursor& start) const {
  const Shuffle& shuffle = start.shuffle;
  std::vector<SourceOrder::Part> parts;
  for (int i = 0; i < std::ssize(members_); ++i) {
    const Member& member = members_[i];
    parts.push_back(
        {.source = member.source,
         .layout = member.source->LayoutOf(member.samples),
         .shuffle =
             {HashKey({kMemberSeed, shuffle.seed, static_cast<uint64_t>(i)}),
              shuffle.enabled,
              ShareOfWindow(shuffle.window, interleave.Count(i), samples())},
         .identity = identity().Then(i),
         .earlier_draws = absl::int128(start.epoch) * interleave.Count(i),
         .labels = labels_[i]});
  }
  return parts;
}

// A member's own default window is taken to fill the memory of a window, and
// its share of this one then takes a part of that.
int64_t Mixture::ComputeDefaultWindow() const {
  bool sized = false;
  absl::int128 bytes = 0;
  for (const Member& member : members_) {
    sized |= member.source->sizes_window();
    bytes += absl::int128(kDefaultWindowBytes /
                          member.source->DefaultWindowOf(member.samples)) *
             member.epoch_samples;
  }
  if (!sized) return kDefaultWindow;
  return static_cast<int64_t>(
      std::clamp<absl::int128>(absl::int128(kDefaultWindowBytes) * samples() /
                                   std::max<absl::int128>(bytes, 1),
                               1, kMaxWindow));
}

std::vector<std::shared_ptr<const PartitionedSource>> Mixture::Parts() const {
  std::vector<std::shared_ptr<const PartitionedSource>> parts;
  parts.reserve(members_.size());
  for (const Member& member : members_) parts.push_back(member.source);
  return parts;
}

absl::StatusOr<std::shared_ptr<const PartitionedSource>>
Mixture::AsPartitioned() const {
  return Conflict(Quote(name()),
                  " is a mixture: name one of its sources, such as ",
                  Quote(members_[0].source->name()));
}

bool Mixture::Uses(uint64_t source) const {
  return std::ranges::any_of(members_, [source](const Member& member) {
    return member.source->id() == source || member.source->Uses(source);
  });
}

void Mixture::Summarize(v1::SourceInfo& info) const {
  Source::Summarize(info);
  int64_t partitions = 0;
  for (const Member& member : members_)
    partitions += member.source->PartitionOf(member.samples - 1) + 1;
  info.set_partitions(partitions);
  info.set_shuffle_turns(shuffle_turns_);
}

void Mixture::Describe(v1::SourceInfo& info) const {
  Source::Describe(info);
  for (const Member& member : members_) {
    v1::MixedSource& source = *info.add_sources();
    source.set_name(member.source->name());
    source.set_samples(member.source->LayoutOf(member.samples).samples());
    source.set_epoch_samples(member.epoch_samples);
    source.set_tokens(TokensOf(*member.source, source.samples()));
    source.set_epoch_tokens(TokensOf(*member.source, member.epoch_samples));
  }
  info.set_weights_in_tokens(weights_in_tokens_);
  for (const auto& [from, weights, total] : weightings_) {
    v1::Weighting& weighting = *info.add_weightings();
    weighting.set_position(from);
    weighting.set_total(total);
    weighting.mutable_weights()->Add(weights.begin(), weights.end());
  }
}

}  // namespace croupier
