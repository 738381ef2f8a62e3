// The fuzz target for the readers of files.

#ifndef CROUPIER_STRESS_FUZZ_FILES_H_
#define CROUPIER_STRESS_FUZZ_FILES_H_

#include <string>

#include "stress/fuzz_target.h"

namespace croupier {

// An input's first byte says what kind of file the rest is. The files are
// written in `folder`.
FuzzTarget FileTarget(const std::string& folder);

}  // namespace croupier

#endif  // CROUPIER_STRESS_FUZZ_FILES_H_
