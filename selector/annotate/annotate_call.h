#ifndef CROUPIER_SELECTOR_ANNOTATE_ANNOTATE_CALL_H_
#define CROUPIER_SELECTOR_ANNOTATE_ANNOTATE_CALL_H_

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "proto/curator.pb.h"
#include "storage/annotations/row_spool.h"
#include "storage/datasets/label_names.h"
#include "storage/store.h"

namespace croupier {

// Handles the messages of one Annotate call. Destroying it abandons an
// unfinished annotation.
class AnnotateCall {
 public:
  AnnotateCall(Store& store, std::function<bool()> cancelled)
      : store_(store),
        cancelled_(std::move(cancelled)),
        spool_(store.database()) {}

  // Blocks on the disk. Returns the answer after the last message, and
  // otherwise nullopt. An error ends the call.
  absl::StatusOr<std::optional<v1::AnnotateResponse>> Handle(
      v1::AnnotateRequest request);

 private:
  absl::Status Begin(const v1::AnnotateRequest& request);
  absl::Status TakeSchema(const v1::Schema& given);
  absl::Status TakeValues(v1::AnnotateRequest& request);
  absl::Status AddWhole(v1::Samples samples);
  // Gives a label the annotation's number, or fails if it has no class.
  absl::Status Translate(int64_t& label) const;

  absl::Status WriteListed(BlockWriter& writer);
  absl::Status WriteDraft(BlockWriter& writer);
  absl::StatusOr<v1::AnnotateResponse> Finish();

  Store& store_;
  const std::function<bool()> cancelled_;
  bool begun_ = false;
  // This is set if an earlier call with the same request id has made the
  // annotation. The members below are then unused.
  std::shared_ptr<const Source> earlier_;

  // The claim is null if exist_ok has found the name taken.
  std::unique_ptr<Catalog::Claim> claim_;
  std::shared_ptr<const PartitionedSource> parent_;
  std::shared_ptr<const PartitionedSource> draft_;
  storage::AnnotationRecord record_;
  // The columns as the client sends them.
  std::optional<ColumnSet> columns_;
  std::vector<std::string> label_names_;
  std::optional<LabelTranslator> labels_;
  v1::Samples pieces_;
  RowSpool spool_;
};

}  // namespace croupier

#endif  // CROUPIER_SELECTOR_ANNOTATE_ANNOTATE_CALL_H_
