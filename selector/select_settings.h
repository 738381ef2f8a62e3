// What the settings of a Select call mean, whatever its source is.

#ifndef CROUPIER_SELECTOR_SELECT_SETTINGS_H_
#define CROUPIER_SELECTOR_SELECT_SETTINGS_H_

#include <cstdint>

#include "absl/status/status.h"
#include "proto/selector.pb.h"

namespace croupier {

// Fails with INVALID_ARGUMENT if a setting is out of range, or if the settings
// make no sense together. The functions below need settings that pass.
absl::Status CheckSelectSettings(const v1::SelectRequest& request);

inline bool IsSized(const v1::SelectRequest& settings) {
  return settings.has_limit() || settings.has_ratio();
}

inline bool Balances(const v1::SelectRequest& settings) {
  return settings.balance_labels() || !settings.balance_by().empty();
}

// Returns whether the balance may repeat samples.
inline bool Repeats(const v1::SelectRequest& settings) {
  return settings.repeat() || settings.has_temperature();
}

// Returns how many samples the limit and the ratio ask for, if `total` pass the
// filters. Only a draw that can repeat samples gets more than the total.
int64_t SizeOf(const v1::SelectRequest& settings, int64_t total);

}  // namespace croupier

#endif  // CROUPIER_SELECTOR_SELECT_SETTINGS_H_
