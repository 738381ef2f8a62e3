// Takes the whole window or, with a limit, a uniform sample or the newest
// samples.

#include "base/status.h"
#include "selector/strategy.h"

namespace croupier {
namespace {

Strategy Make(Settings& settings) {
  const bool newest = settings.Choice("limit_reset", {"lastX", "sampleUAR"},
                                      "lastX") == "lastX" &&
                      !settings.Has("tail_triggers");
  return [newest](const TriggerContext& context) {
    return (newest ? DrawNewest : DrawUniform)(context.window, context.limit);
  };
}

const Registration kNewData(Role::kStrategy, "NewDataStrategy", Make);

}  // namespace
}  // namespace croupier
