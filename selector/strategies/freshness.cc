// Takes the largest set of which a given share has never been selected.

#include <algorithm>

#include "base/status.h"
#include "selector/strategy.h"

namespace croupier {
namespace {

Strategy Make(Settings& settings) {
  const int64_t percent =
      settings.Number("unused_data_ratio", std::nullopt, 1, 99);
  if (settings.Number("tail_triggers", 1, 0) == 0) {
    settings.Fail("tail_triggers", "is 0, which leaves no used data to mix in");
  }
  return [percent](const TriggerContext& context) -> absl::StatusOr<Draw> {
    CROUPIER_ASSIGN_OR_RETURN(Counts counts, Count(context.window, By::kUse));
    const int64_t unused = counts[0];
    const int64_t used = counts[1];
    // If no sample has been used, as at the first trigger, the whole set is
    // fresh.
    const int64_t size = std::min(
        context.limit, used == 0 ? unused
                                 : std::min(unused * 100 / percent,
                                            used * 100 / (100 - percent)));
    const int64_t fresh = used == 0 ? size : size * percent / 100;
    return Draw{
        .by = By::kUse,
        .shares = Shares{{0, {unused, fresh}}, {1, {used, size - fresh}}},
        .memory = Draw::Memory::kAdd};
  };
}

const Registration kFreshness(Role::kStrategy, "FreshnessSamplingStrategy",
                              Make);

}  // namespace
}  // namespace croupier
