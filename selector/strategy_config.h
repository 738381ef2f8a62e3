#ifndef CROUPIER_SELECTOR_STRATEGY_CONFIG_H_
#define CROUPIER_SELECTOR_STRATEGY_CONFIG_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "selector/strategy.h"

namespace croupier {

// What Modyn's trainer does to a selection. Croupier itself does only RS2.
struct Downsampler {
  // The first trigger that the downsampler applies to.
  int64_t from = 0;
  // The name is Modyn's, such as "Loss". It is empty if there is no
  // downsampling.
  std::string name;
  Ratio ratio;
  bool sample_then_batch = false;
  int64_t period = 1;
  // Only RS2 uses this setting.
  bool with_replacement = false;
  // The downsampler's other settings, as a JSON object.
  std::string rest;
};

// All of a pipeline's strategy settings.
struct StrategyConfig {
  // Fails with INVALID_ARGUMENT, naming a setting that is wrong or unknown.
  static absl::StatusOr<StrategyConfig> Parse(std::string_view json);

  const Downsampler& DownsamplerAt(int64_t trigger) const;

  // Returns the first trigger whose samples are in `trigger`'s window.
  int64_t WindowStart(int64_t trigger) const {
    return tail_triggers ? trigger - *tail_triggers : 0;
  }

  Strategy strategy;
  int64_t limit = INT64_MAX;
  std::optional<int64_t> tail_triggers;
  int64_t keys_in_partition = 0;
  bool uses_weights = false;
  // The downsamplers are ordered by `from`, and the first applies from trigger
  // 0 on.
  std::vector<Downsampler> downsamplers;
};

}  // namespace croupier

#endif  // CROUPIER_SELECTOR_STRATEGY_CONFIG_H_
