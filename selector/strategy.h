#ifndef CROUPIER_SELECTOR_STRATEGY_H_
#define CROUPIER_SELECTOR_STRATEGY_H_

#include <cstdint>
#include <functional>
#include <string>

#include "absl/status/statusor.h"
#include "selector/draw.h"
#include "selector/settings.h"

namespace croupier {

// What a trigger asks of a strategy.
struct TriggerContext {
  // The samples of the triggers that `tail_triggers` takes in. The window has
  // no filter.
  const Candidates& window;
  int64_t trigger;
  // A strategy takes at most this many samples, and a presampler aims for
  // exactly this many.
  int64_t limit;
  uint64_t seed;

  int64_t size() const { return window.end - window.first; }
};

// A strategy keeps no state. The samples that a draw's Memory marks as used
// come back at the next trigger through By::kUse.
using Strategy = std::function<absl::StatusOr<Draw>(const TriggerContext&)>;

// Makes a strategy from the settings that belong to it. Any fault is left in
// the Settings, for Check to report.
using MakeStrategy = Strategy (*)(Settings&);

enum class Role : bool { kStrategy, kPresampler };

// Each file in strategies/ defines a Registration, and no other code needs to
// mention its strategy.
struct Registration {
  Registration(Role role, const char* name, MakeStrategy make) noexcept;
};

// Makes the strategy or presampler that the setting `key` names.
Strategy ChooseStrategy(Role role, Settings& settings, const std::string& key);

// The settings `ratio` and `ratio_max`. Of returns floor(count * ratio /
// ratio_max).
struct Ratio {
  static Ratio Read(Settings& settings, bool whole_by_default = false);
  int64_t Of(int64_t count) const;

  int64_t ratio = 100;
  int64_t ratio_max = 100;
};

}  // namespace croupier

#endif  // CROUPIER_SELECTOR_STRATEGY_H_
