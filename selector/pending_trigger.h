#ifndef CROUPIER_SELECTOR_PENDING_TRIGGER_H_
#define CROUPIER_SELECTOR_PENDING_TRIGGER_H_

#include <cstdint>
#include <optional>

#include "absl/status/statusor.h"
#include "selector/scan.h"

namespace croupier {

struct PendingTrigger {
  // How many of the dataset's samples the trigger sees.
  int64_t arrived;
  // For a trigger that fires by time, this is the end of the next interval.
  std::optional<int64_t> interval_end;
};

// Returns the next trigger that the pipeline's rule fires, if its samples have
// arrived. `fresh` has the samples that no earlier call has ruled out.
absl::StatusOr<std::optional<PendingTrigger>> NextTrigger(
    const Pipeline& pipeline, const Candidates& fresh);

}  // namespace croupier

#endif  // CROUPIER_SELECTOR_PENDING_TRIGGER_H_
