#ifndef CROUPIER_FORMATS_RAW_TOKENS_H_
#define CROUPIER_FORMATS_RAW_TOKENS_H_

#include <string_view>

#include "absl/status/statusor.h"
#include "formats/input.h"

namespace croupier::ingest {

// Returns whether a file that starts so is one of llm.c's shards.
bool HasShardHeader(std::string_view start);

// Opens flat files of tokens, raw or NumPy's, and cuts them into the tensor
// field "tokens". No sequence spans two files. The settings must outlive the
// input.
absl::StatusOr<Input> OpenTokens(const Settings& settings);

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_RAW_TOKENS_H_
