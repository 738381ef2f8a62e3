#ifndef CROUPIER_BASE_VERSION_H_
#define CROUPIER_BASE_VERSION_H_

namespace croupier {

inline constexpr const char* kVersion = "0.1.0";

// See Stats.features in proto/croupier.proto.
inline constexpr char kCurationFeature[] = "curation";

}  // namespace croupier

#endif  // CROUPIER_BASE_VERSION_H_
