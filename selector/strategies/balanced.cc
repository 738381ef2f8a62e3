// Takes a max-min fair share of each label, or of each trigger's samples.

#include "base/status.h"
#include "selector/strategy.h"

namespace croupier {
namespace {

template <By kBy>
Strategy Make(Settings& settings) {
  const bool topped_up = settings.Flag("force_required_target_size");
  const Fairness fairness = settings.Flag("force_column_balancing")
                                ? Fairness::kEqual
                            : topped_up ? Fairness::kToppedUp
                                        : Fairness::kLevel;
  return [fairness](const TriggerContext& context) -> absl::StatusOr<Draw> {
    CROUPIER_ASSIGN_OR_RETURN(const Counts counts, Count(context.window, kBy));
    return DrawFair(kBy, counts, context.limit, fairness, context.seed);
  };
}

const Registration kByLabel(Role::kPresampler, "LabelBalanced",
                            Make<By::kLabel>);
const Registration kByTrigger(Role::kPresampler, "TriggerBalanced",
                              Make<By::kTrigger>);

}  // namespace
}  // namespace croupier
