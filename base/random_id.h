#ifndef CROUPIER_BASE_RANDOM_ID_H_
#define CROUPIER_BASE_RANDOM_ID_H_

#include <random>
#include <string>

#include "absl/strings/str_format.h"

namespace croupier {

// Returns 128 bits that nobody can guess, in hexadecimal.
inline std::string RandomId() {
  std::random_device random;
  return absl::StrFormat("%08x%08x%08x%08x", random(), random(), random(),
                         random());
}

}  // namespace croupier

#endif  // CROUPIER_BASE_RANDOM_ID_H_
