// The names of the sources that a pipeline makes.

#ifndef CROUPIER_BASE_NAMES_H_
#define CROUPIER_BASE_NAMES_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"

namespace croupier {

// This prefix and a pipeline's id name the source whose epochs are that
// pipeline's selections.
inline constexpr std::string_view kPipelinePrefix = "pipeline:";

inline bool NamesPipeline(std::string_view source) {
  return source.starts_with(kPipelinePrefix) &&
         source.find('/') == std::string_view::npos;
}

inline std::string SelectionName(std::string_view pipeline, int64_t trigger) {
  return absl::StrCat(kPipelinePrefix, pipeline, "/", trigger);
}

}  // namespace croupier

#endif  // CROUPIER_BASE_NAMES_H_
