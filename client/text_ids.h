// The uses of text ids that the CLI and Python share.

#ifndef CROUPIER_CLIENT_TEXT_IDS_H_
#define CROUPIER_CLIENT_TEXT_IDS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "client/client.h"

namespace croupier {

// Returns the name of the field that holds a source's ids. If `named` is not
// empty it is checked and returned, and otherwise the server chooses.
absl::StatusOr<std::string> IdFieldOf(const Client& client,
                                      std::string_view source,
                                      std::string_view named);

// Passes each sample's key and id to `take`, in the order of an epoch with no
// shuffle. A key that repeats is passed once, and a null id is nullopt. `field`
// is what IdFieldOf has returned.
absl::Status ListIds(const Client& client, const std::string& source,
                     const std::string& field,
                     absl::FunctionRef<absl::Status(
                         int64_t key, std::optional<std::string_view>)>
                         take);

// Returns the key that Client::Explain takes for an id of `source`, or of the
// source of `run` if that is not empty. So it looks among the documents of
// packs, and in the dataset of a pipeline.
absl::StatusOr<int64_t> FindKeyToExplain(const Client& client,
                                         std::string source,
                                         std::string_view run,
                                         std::string_view id,
                                         std::string_view field);

}  // namespace croupier

#endif  // CROUPIER_CLIENT_TEXT_IDS_H_
