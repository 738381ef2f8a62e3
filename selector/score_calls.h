// The calls that report, read and delete scores. They may block on the disk.

#ifndef CROUPIER_SELECTOR_SCORE_CALLS_H_
#define CROUPIER_SELECTOR_SCORE_CALLS_H_

#include "absl/status/status.h"
#include "proto/selector.pb.h"
#include "storage/store.h"

namespace croupier {

absl::Status Answer(Store& store, const v1::ScoreReport& request,
                    v1::ReportScoresResponse& response);
absl::Status Answer(Store& store, const v1::GetScoresRequest& request,
                    v1::Scores& response);
absl::Status Answer(Store& store, const v1::ListScoresRequest& request,
                    v1::ScoreNames& response);
absl::Status Answer(Store& store, const v1::DeleteScoresRequest& request,
                    v1::DeleteScoresResponse& response);

}  // namespace croupier

#endif  // CROUPIER_SELECTOR_SCORE_CALLS_H_
