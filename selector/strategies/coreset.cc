// A share of the window, which a presampler picks.

#include <algorithm>

#include "base/status.h"
#include "selector/strategy.h"

namespace croupier {
namespace {

Strategy Make(Settings& settings) {
  const int64_t warmup = settings.Number("warmup_triggers", 0, 0);
  Strategy presample = [](const Occasion& occasion) {
    return DrawOldest(occasion.window, occasion.limit);
  };
  Ratio ratio;
  if (settings.Has("presampling_config")) {
    Settings config = settings.Object("presampling_config");
    presample = ChooseStrategy(Role::kPresampler, config, "strategy");
    ratio = Ratio::Read(config, /*whole_by_default=*/true);
    // Modyn writes these out for every presampler.
    config.Ignore("force_column_balancing");
    config.Ignore("force_required_target_size");
  }
  return [=](Occasion occasion) {
    if (occasion.trigger < warmup)
      return DrawOldest(occasion.window, occasion.limit);
    occasion.limit = std::min(occasion.limit, ratio.Of(occasion.size()));
    return presample(occasion);
  };
}

const Registration kCoreset(Role::kStrategy, "CoresetStrategy", Make);

}  // namespace
}  // namespace croupier
