#ifndef CROUPIER_SELECTOR_MAKE_MIXTURE_H_
#define CROUPIER_SELECTOR_MAKE_MIXTURE_H_

#include <memory>

#include "absl/status/statusor.h"
#include "proto/selector.pb.h"
#include "storage/store.h"

namespace croupier {

// Checks the request, pins the sources' lengths, and stores the mixture.
absl::StatusOr<std::shared_ptr<const Source>> MakeMixture(
    Store& store, const v1::MixRequest& request);

}  // namespace croupier

#endif  // CROUPIER_SELECTOR_MAKE_MIXTURE_H_
