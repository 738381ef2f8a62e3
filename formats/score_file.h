// A table of keys and their scores, in any format that has columns.

#ifndef CROUPIER_FORMATS_SCORE_FILE_H_
#define CROUPIER_FORMATS_SCORE_FILE_H_

#include <functional>
#include <string>

#include "absl/status/statusor.h"
#include "formats/input.h"
#include "proto/selector.pb.h"

namespace croupier::ingest {

// Opens a score file. If `column` is empty, the scores are the column "score",
// or else the only column beside the keys. The settings may name the keys'
// column, and must outlive the input.
absl::StatusOr<Input> OpenScoreFile(const std::string& name, std::string column,
                                    Settings& settings);

// Calls `take` with keys and their finite scores, at most kMaxGetKeys at a
// time.
absl::Status ReadScores(
    const Input& input,
    const std::function<absl::Status(const v1::ScoreReport&)>& take);

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_SCORE_FILE_H_
