// A uniform sample.

#include "base/status.h"
#include "selector/strategy.h"

namespace croupier {
namespace {

Strategy Make(Settings& /*settings*/) {
  return [](const Occasion& occasion) {
    return DrawUniform(occasion.window, occasion.limit);
  };
}

const Registration kRandom(Role::kPresampler, "Random", Make);

}  // namespace
}  // namespace croupier
