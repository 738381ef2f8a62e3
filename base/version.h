#ifndef CROUPIER_BASE_VERSION_H_
#define CROUPIER_BASE_VERSION_H_

namespace croupier {

inline constexpr const char* kVersion = "0.1.0";

}  // namespace croupier

#endif  // CROUPIER_BASE_VERSION_H_
