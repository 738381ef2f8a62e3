// Takes a uniform sample in which no key comes again until all have come.

#include <algorithm>

#include "base/status.h"
#include "selector/strategy.h"

namespace croupier {
namespace {

absl::StatusOr<Draw> Choose(const TriggerContext& context) {
  CROUPIER_ASSIGN_OR_RETURN(Counts counts, Count(context.window, By::kUse));
  const int64_t fresh = std::min(counts[0], context.limit);
  // If there are too few unused keys, the rest come from the used ones, and
  // those start the next round.
  const int64_t again = context.limit - fresh;
  return Draw{
      .by = By::kUse,
      .shares = Shares{{0, {counts[0], fresh}}, {1, {counts[1], again}}},
      .memory = again > 0 ? Draw::Memory::kRestart : Draw::Memory::kAdd};
}

const Registration kNoReplacement(Role::kPresampler, "RandomNoReplacement",
                                  [](Settings&) { return Strategy(Choose); });

}  // namespace
}  // namespace croupier
