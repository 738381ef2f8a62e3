// What the calls that make one source from others share.

#ifndef CROUPIER_SELECTOR_MAKING_H_
#define CROUPIER_SELECTOR_MAKING_H_

#include <memory>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "storage/catalog.h"

namespace croupier {

// Checks a new source's name, and the id of its request if that is not empty.
// `what` says what the name is, as in "mixture name".
absl::Status CheckNewName(std::string_view what, const std::string& name,
                          const std::string& request_id);

// Finds a source that another may be made of for good. It has samples and keys
// of its own, and will not expire.
absl::StatusOr<std::shared_ptr<const PartitionedSource>> FindLasting(
    const Catalog& catalog, const std::string& name);

// Fails if a selection or an annotation of `parent` would lie too far from its
// dataset.
absl::Status CheckChainCanGrow(const PartitionedSource& parent);

// Returns a hash that is equal for requests that make the same source.
template <typename Request>
std::string HashArguments(Request request) {
  request.clear_request_id();
  request.clear_exist_ok();
  return std::string(Fingerprint::Of(request.SerializeAsString()).bytes());
}

// Returns the source of that kind that this very request has made before or,
// with exist_ok, that one with the same arguments has. Otherwise returns null.
template <typename Request>
std::shared_ptr<const Source> MadeEarlier(const Catalog& catalog,
                                          const Request& request,
                                          v1::SourceInfo::Kind kind) {
  auto made = catalog.Find(request.name()).value_or(nullptr);
  if (!made || made->kind() != kind) return nullptr;
  const bool same =
      (!request.request_id().empty() &&
       made->facts().request_id == request.request_id()) ||
      (request.exist_ok() && made->facts().arguments == HashArguments(request));
  return same ? made : nullptr;
}

}  // namespace croupier

#endif  // CROUPIER_SELECTOR_MAKING_H_
