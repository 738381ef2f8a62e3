// Takes a share of the window, which a presampler picks.

#include <algorithm>

#include "base/status.h"
#include "selector/strategy.h"

namespace croupier {
namespace {

Strategy Make(Settings& settings) {
  const int64_t warmup = settings.Number("warmup_triggers", 0, 0);
  Strategy presample = [](const TriggerContext& context) {
    return DrawOldest(context.window, context.limit);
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
  return [=](TriggerContext context) {
    if (context.trigger < warmup)
      return DrawOldest(context.window, context.limit);
    context.limit = std::min(context.limit, ratio.Of(context.size()));
    return presample(context);
  };
}

const Registration kCoreset(Role::kStrategy, "CoresetStrategy", Make);

}  // namespace
}  // namespace croupier
