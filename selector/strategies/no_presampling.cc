// Takes the whole window, or its oldest samples up to the limit.

#include "base/status.h"
#include "selector/strategy.h"

namespace croupier {
namespace {

Strategy Make(Settings& settings) {
  if (const Ratio ratio = Ratio::Read(settings, /*whole_by_default=*/true);
      ratio.ratio != ratio.ratio_max) {
    settings.Fail("ratio", "is less than all, and the presampler No takes all");
  }
  return [](const TriggerContext& context) {
    return DrawOldest(context.window, context.limit);
  };
}

const Registration kNo(Role::kPresampler, "No", Make);

}  // namespace
}  // namespace croupier
