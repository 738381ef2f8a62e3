#ifndef CROUPIER_STRESS_FUZZ_FILTERS_H_
#define CROUPIER_STRESS_FUZZ_FILTERS_H_

#include "stress/fuzz_target.h"

namespace croupier {

// Returns a target that parses its input as a filter, and evaluates it.
FuzzTarget FilterTarget();

}  // namespace croupier

#endif  // CROUPIER_STRESS_FUZZ_FILTERS_H_
