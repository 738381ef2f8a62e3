#ifndef CROUPIER_SELECTOR_FILTER_NEAREST_H_
#define CROUPIER_SELECTOR_FILTER_NEAREST_H_

#include <span>
#include <string>
#include <string_view>

namespace croupier::filter {

// Returns the one of `names` that takes the fewest edits to reach from `given`,
// whatever their case. There must be at least one name.
const std::string& Nearest(std::string_view given,
                           std::span<const std::string> names);

}  // namespace croupier::filter

#endif  // CROUPIER_SELECTOR_FILTER_NEAREST_H_
