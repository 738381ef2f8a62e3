// Samples that a table names by text ids, such as the names of files.

#ifndef CROUPIER_FORMATS_TEXT_IDS_H_
#define CROUPIER_FORMATS_TEXT_IDS_H_

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "formats/input.h"
#include "proto/curator.pb.h"

namespace croupier::ingest {

using KeyFinder =
    std::function<absl::StatusOr<v1::FoundKeys>(const v1::FindKeysRequest&)>;

// Returns the values of a column of text.
std::vector<std::string> TextsOf(const v1::Column& column);

// Takes an input whose last field has ids, and returns one that has the keys of
// those ids in that field's place. It reads the input once, and keeps the keys.
// An empty `id_field` leaves the choice of the source's field to the server.
absl::StatusOr<Input> WithKeysOfIds(Input input, std::string_view source,
                                    std::string_view id_field,
                                    const KeyFinder& find_keys);

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_TEXT_IDS_H_
