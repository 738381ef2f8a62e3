#ifndef CROUPIER_STRESS_FUZZ_TARGET_H_
#define CROUPIER_STRESS_FUZZ_TARGET_H_

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace croupier {

struct FuzzTarget {
  // Returns whether the input was accepted. It aborts on a wrong result.
  std::function<bool(std::string_view)> run;
  // Inputs that `run` accepts.
  std::vector<std::string> seeds;
};

}  // namespace croupier

#endif  // CROUPIER_STRESS_FUZZ_TARGET_H_
