// Takes a uniform sample of the window.

#include "base/status.h"
#include "selector/strategy.h"

namespace croupier {
namespace {

Strategy Make(Settings& /*settings*/) {
  return [](const TriggerContext& context) {
    return DrawUniform(context.window, context.limit);
  };
}

const Registration kRandom(Role::kPresampler, "Random", Make);

}  // namespace
}  // namespace croupier
