#ifndef CROUPIER_PROTO_RUN_ID_H_
#define CROUPIER_PROTO_RUN_ID_H_

#include <string>
#include <string_view>

#include "base/fingerprint.h"

namespace croupier {

// Returns the id that stands for a run in the metrics, which anyone may scrape.
// `croupier status` works it out too, so it must be the same in every release.
inline std::string RunId(std::string_view run) {
  return Fingerprint::Of(run).Hex().substr(0, 16);
}

}  // namespace croupier

#endif  // CROUPIER_PROTO_RUN_ID_H_
