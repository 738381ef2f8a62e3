#include "client/range_order.h"

#include <algorithm>
#include <memory>

#include "base/status.h"
#include "samples/partitioning.h"

namespace croupier {
namespace {

v1::PartitionRule DefaultRule() { return ResolveRule({}).value(); }

}  // namespace

Fingerprint RangeOrder::Identity(int64_t length) {
  return RangeIdentity(DefaultRule(), length);
}

absl::StatusOr<RangeOrder> RangeOrder::Make(const Deal& deal) {
  const Cursor& start = deal.start();
  if (start.identity != Identity(start.length)) {
    return Conflict(
        "the cursor belongs to another source: it has the identity ",
        start.identity.Hex(), ", but a range of ", start.length,
        " keys has the identity ", Identity(start.length).Hex());
  }
  if (start.change)
    return Conflict(
        "the cursor has been carried over from another source, so only a "
        "server can go on from it: name the source");
  const Layout layout = Layout::Uniform(
      start.length, UniformPartitionSamples(v1::Schema(), DefaultRule()));
  CROUPIER_RETURN_IF_ERROR(EpochOrder::Check(layout, start.shuffle));
  return RangeOrder(deal, Walker(std::make_shared<const EpochOrder>(
                              layout, start.shuffle, start.epoch)));
}

std::vector<int64_t> RangeOrder::Keys(int64_t first, int64_t steps) {
  std::vector<int64_t> keys;
  for (int64_t step = first; step < std::min(first + steps, deal_.steps());
       ++step) {
    const Hand hand = deal_.HandAt(step);
    for (int64_t i = 0; i < hand.size; ++i) {
      const int64_t position = hand.begin + i;
      keys.push_back(hand.padding ? position % deal_.start().length : position);
    }
  }
  walker_.ToSamples(keys);
  return keys;
}

}  // namespace croupier
