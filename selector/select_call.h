#ifndef CROUPIER_SELECTOR_SELECT_CALL_H_
#define CROUPIER_SELECTOR_SELECT_CALL_H_

#include <functional>
#include <memory>
#include <optional>

#include "absl/status/statusor.h"
#include "proto/selector.pb.h"
#include "selector/draw.h"
#include "storage/selections/selection_writer.h"

namespace croupier {

// Handles the messages of one Select call. Destroying it abandons an unfinished
// selection.
class SelectCall {
 public:
  SelectCall(Store& store, std::function<bool()> cancelled) : store_(store) {
    candidates_.cancelled = std::move(cancelled);
  }

  // Blocks on the disk. Returns the selection after the last message, and
  // otherwise null. An error ends the call.
  absl::StatusOr<std::shared_ptr<const PartitionedSource>> Handle(
      v1::SelectRequest request);

  int64_t unknown_except_keys() const { return unknown_except_keys_; }
  int64_t unscored() const { return unscored_; }

 private:
  absl::Status Begin(const v1::SelectRequest& request);
  absl::Status SetCandidates(const v1::SelectRequest& request);
  absl::Status AddKeys(const v1::SelectRequest& request);
  absl::Status AddExceptKeys(const v1::SelectRequest& request);
  absl::Status TakeByScore(const v1::SelectRequest& settings);
  absl::StatusOr<Draw> PlanDraw(const v1::SelectRequest& settings) const;
  absl::StatusOr<std::shared_ptr<const PartitionedSource>> Finish();

  Store& store_;
  // The first message, without its keys.
  std::optional<v1::SelectRequest> settings_;
  Candidates candidates_;
  // What the classes of a balance go by.
  By classes_ = By::kNothing;
  std::shared_ptr<Sorter> only_;
  std::shared_ptr<Sorter> except_;
  std::optional<bool> weighted_;
  int64_t unknown_except_keys_ = 0;
  int64_t unscored_ = 0;
  std::unique_ptr<SelectionWriter> writer_;
  // This is set in place of `writer_` if an earlier call with the same request
  // id has made the selection, or if exist_ok has found the name taken.
  std::shared_ptr<const Source> earlier_;
  // A hash of the arguments so far.
  Fingerprint arguments_;
};

// Returns the dataset of that name. Fails with FAILED_PRECONDITION for another
// kind of source.
absl::StatusOr<std::shared_ptr<const PartitionedSource>> FindDataset(
    const Store& store, std::string_view name);

}  // namespace croupier

#endif  // CROUPIER_SELECTOR_SELECT_CALL_H_
