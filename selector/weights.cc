#include "selector/weights.h"

#include <cmath>
#include <string>

#include "base/status.h"
#include "base/text.h"

namespace croupier {

absl::StatusOr<Weighting> Normalise(const PartitionedSources& sources,
                                    std::span<const double> weights,
                                    int64_t from) {
  const std::string where =
      from == 0 ? "" : absl::StrCat(" from position ", from);
  if (weights.size() != sources.size()) {
    return Invalid("there are ", weights.size(), " weights for ",
                   sources.size(), " sources", where);
  }
  long double sum = 0;
  for (size_t i = 0; i < weights.size(); ++i) {
    sum += weights[i];
    if (std::isfinite(weights[i]) && weights[i] >= 0) continue;
    return Invalid(Quote(sources[i]->name()), " has the weight ", weights[i],
                   where, ": weights must be finite and not negative");
  }
  if (sum == 0) return Invalid("every weight is 0", where);
  const auto total = static_cast<double>(sum);
  Weighting weighting = {.from = from,
                         .total = std::isfinite(total) ? total : 0};
  for (const double weight : weights)
    weighting.weights.push_back(static_cast<double>(weight / sum));
  return weighting;
}

absl::StatusOr<Weighting> FromTokens(const PartitionedSources& sources,
                                     const Weighting& of_tokens) {
  std::vector<double> weights = of_tokens.weights;
  for (size_t i = 0; i < weights.size(); ++i) {
    const v1::Packing* packing = sources[i]->packing();
    if (packing == nullptr)
      return Conflict("the tokens of ", sources[i]->DisplayName(),
                      " have not been counted: pack or bucket it");
    weights[i] *= static_cast<double>(sources[i]->length()) /
                  static_cast<double>(packing->tokens());
  }
  return Normalise(sources, weights, of_tokens.from);
}

}  // namespace croupier
