#include "selector/strategy_config.h"

#include <algorithm>
#include <ranges>

#include "base/status.h"

namespace croupier {
namespace {

Downsampler ReadDownsampler(Settings& settings, int64_t from) {
  Downsampler read = {
      from,
      settings.Choice("strategy", {"No", "RS2", "Loss", "GradNorm",
                                   "Uncertainty", "KcenterGreedy", "GradMatch",
                                   "Craig", "Submodular", "RHOLoss"})};
  const bool rs2 = read.name == "RS2";
  if (read.name == "No") read.name.clear();
  read.ratio = Ratio::Read(settings, /*whole_by_default=*/read.name.empty());
  read.sample_then_batch = settings.Flag("sample_then_batch", rs2);
  read.period = settings.Number("period", 1, 0);
  if (rs2) {
    read.with_replacement = settings.Flag("with_replacement");
    if (read.ratio.ratio == 0)
      settings.Fail("ratio", "is 0, which leaves an epoch no samples");
  }
  read.rest = rs2 ? "{}" : settings.TakeRest();
  return read;
}

// The schedule starts after the warm-up.
std::vector<Downsampler> ReadDownsamplers(Settings& strategy) {
  std::vector<Downsampler> all(1);
  if (!strategy.Has("downsampling_config")) return all;
  const int64_t warmup = strategy.Number("warmup_triggers", 0, 0, INT32_MAX);
  Settings settings = strategy.Object("downsampling_config");
  if (!settings.Has("downsampling_list")) {
    all.push_back(ReadDownsampler(settings, warmup));
    return all;
  }
  std::vector<Settings> list = settings.Objects("downsampling_list");
  std::vector<int64_t> starts = settings.Numbers("downsampling_thresholds");
  starts.insert(starts.begin(), 0);
  if (starts.size() != list.size() || starts.back() > INT32_MAX ||
      std::ranges::adjacent_find(starts, std::greater_equal()) !=
          starts.end()) {
    settings.Fail("downsampling_thresholds",
                  "must rise, with one between each two downsamplers");
    return all;
  }
  for (size_t i = 0; i < list.size(); ++i)
    all.push_back(ReadDownsampler(list[i], warmup + starts[i]));
  return all;
}

}  // namespace

absl::StatusOr<StrategyConfig> StrategyConfig::Parse(std::string_view json) {
  CROUPIER_ASSIGN_OR_RETURN(Settings settings, Settings::Parse(json));
  StrategyConfig config;
  config.strategy = ChooseStrategy(Role::kStrategy, settings, "name");
  if (const int64_t limit = settings.Number("limit", -1, -1); limit > 0) {
    config.limit = limit;
  } else if (limit == 0) {
    settings.Fail("limit", "is 0: give -1 for no limit");
  }
  if (const int64_t tail = settings.Number("tail_triggers", -1, 0); tail >= 0)
    config.tail_triggers = tail;
  config.keys_in_partition =
      settings.Number("maximum_keys_in_memory", 1'000'000, 1);
  config.uses_weights = settings.Flag("uses_weights");
  settings.Ignore("storage_backend");
  settings.Ignore("processor_type");
  config.downsamplers = ReadDownsamplers(settings);
  CROUPIER_RETURN_IF_ERROR(settings.Check());
  return config;
}

const Downsampler& StrategyConfig::DownsamplerAt(int64_t trigger) const {
  return *std::ranges::find_if(
      std::views::reverse(downsamplers), [&](const Downsampler& one) {
        return one.from <= std::max<int64_t>(trigger, 0);
      });
}

}  // namespace croupier
