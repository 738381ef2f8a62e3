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
  // The samples of the triggers that `tail_triggers` takes in. It has no
  // filter.
  const Candidates& window;
  int64_t trigger;
  // The most samples to take. For a presampler, how many.
  int64_t limit;
  uint64_t seed;

  int64_t size() const { return window.end - window.first; }
};

// It keeps no state: what a draw's Memory has marked comes back as By::kUse.
using Strategy = std::function<absl::StatusOr<Draw>(const TriggerContext&)>;

// Reads the settings that are its own, and leaves any fault in them.
using MakeStrategy = Strategy (*)(Settings&);

enum class Role : bool { kStrategy, kPresampler };

// Each file in strategies/ defines one of these, and needs no other mention.
struct Registration {
  Registration(Role role, const char* name, MakeStrategy make) noexcept;
};

// The one that the setting `key` names.
Strategy ChooseStrategy(Role role, Settings& settings, const std::string& key);

// floor(count * ratio / ratio_max), from the two settings of those names.
struct Ratio {
  static Ratio Read(Settings& settings, bool whole_by_default = false);
  int64_t Of(int64_t count) const;

  int64_t ratio = 100;
  int64_t ratio_max = 100;
};

}  // namespace croupier

#endif  // CROUPIER_SELECTOR_STRATEGY_H_
