// A table of keys and their scores, in any format that has columns.

#ifndef CROUPIER_FORMATS_SCORE_FILE_H_
#define CROUPIER_FORMATS_SCORE_FILE_H_

#include <functional>
#include <string>

#include "absl/status/statusor.h"
#include "formats/input.h"
#include "proto/selector.pb.h"

namespace croupier::ingest {

// With no `column`, it takes "score" or else the only one beside the keys. The
// settings may name the keys' column, and outlive the input.
absl::StatusOr<Input> OpenScoreFile(const std::string& name, std::string column,
                                    Settings& settings);

// `take` gets keys and finite scores, no more at once than a Get may have.
absl::Status ReadScores(
    const Input& input,
    const std::function<absl::Status(const v1::ScoreReport&)>& take);

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_SCORE_FILE_H_
