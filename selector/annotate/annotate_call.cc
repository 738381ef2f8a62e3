#include "selector/annotate/annotate_call.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "absl/strings/str_join.h"
#include "base/limits.h"
#include "base/status.h"
#include "base/text.h"
#include "samples/partition_builder.h"
#include "samples/pieces.h"
#include "samples/schema.h"
#include "selector/annotate/checks.h"
#include "selector/making.h"
#include "storage/annotations/block_writer.h"

namespace croupier {
namespace {

absl::Status Cancelled() {
  return absl::CancelledError("the call was cancelled");
}

// Reads some columns of a source by the numbers of its samples, and keeps the
// last partition that it has read.
class SampleCursor {
 public:
  SampleCursor(const PartitionedSource& source, ColumnSet columns)
      : source_(source), columns_(std::move(columns)) {}

  // Makes partition() the one that has the sample, and returns its row there.
  absl::StatusOr<int64_t> Seek(int64_t sample) {
    if (sample < start_ || sample >= end_) {
      const int64_t number = source_.PartitionOf(sample);
      CROUPIER_ASSIGN_OR_RETURN(read_, source_.Read(columns_, number));
      start_ = source_.Start(number);
      end_ = source_.Start(number + 1);
    }
    return sample - start_;
  }

  const Partition& partition() const { return *read_; }
  int64_t size() const { return end_ - start_; }

 private:
  const PartitionedSource& source_;
  const ColumnSet columns_;
  std::shared_ptr<const Partition> read_;
  int64_t start_ = 0;
  int64_t end_ = 0;
};

std::string NoteNewClasses(const Source& parent,
                           std::span<const std::string> added) {
  constexpr size_t kShown = 10;
  std::vector<std::string> shown;
  for (const std::string& name : added.first(std::min(added.size(), kShown)))
    shown.push_back(Quote(name));
  return absl::StrCat(
      parent.DisplayName(), " has no label ", absl::StrJoin(shown, " or "),
      added.size() > kShown ? " or ..." : "", ", so the annotation has ",
      parent.label_names().size() + added.size(), " classes in place of ",
      parent.label_names().size());
}

}  // namespace

absl::StatusOr<std::optional<v1::AnnotateResponse>> AnnotateCall::Handle(
    v1::AnnotateRequest request) {
  if (!std::exchange(begun_, true)) CROUPIER_RETURN_IF_ERROR(Begin(request));
  if (!earlier_) CROUPIER_RETURN_IF_ERROR(TakeValues(request));
  if (request.more()) return std::nullopt;
  if (!earlier_) return Finish();
  v1::AnnotateResponse response;
  earlier_->Describe(*response.mutable_source());
  return response;
}

absl::Status AnnotateCall::Begin(const v1::AnnotateRequest& request) {
  CROUPIER_RETURN_IF_ERROR(
      CheckNewName("annotation name", request.name(), request.request_id()));
  // The claim comes first, since a call with the same id may be ending.
  auto claim = store_.annotations().ClaimNewName(request.name());
  if (absl::IsAlreadyExists(claim.status())) {
    const auto taken = store_.catalog().Find(request.name()).value_or(nullptr);
    if (taken && taken->kind() == v1::SourceInfo::ANNOTATION &&
        !request.request_id().empty() &&
        taken->facts().request_id == request.request_id()) {
      earlier_ = taken;
      return absl::OkStatus();
    }
    if (request.exist_ok()) claim = nullptr;
  }
  CROUPIER_ASSIGN_OR_RETURN(claim_, std::move(claim));
  CROUPIER_ASSIGN_OR_RETURN(parent_,
                            FindLasting(store_.catalog(), request.source()));
  CROUPIER_RETURN_IF_ERROR(CheckAnnotatable(*parent_));
  record_.set_name(request.name());
  record_.set_request_id(request.request_id());
  label_names_ = parent_->label_names();
  labels_.emplace(label_names_);
  if (request.draft().empty()) return TakeSchema(request.schema());

  CROUPIER_ASSIGN_OR_RETURN(draft_,
                            store_.catalog().FindPartitioned(request.draft()));
  if (draft_->samples() != parent_->samples()) {
    return Conflict("the draft ", Quote(draft_->name()), " has ",
                    draft_->samples(), " samples, and ", parent_->DisplayName(),
                    " has ", parent_->samples());
  }
  for (const std::string& name : draft_->label_names())
    CROUPIER_RETURN_IF_ERROR(labels_->Declare(name));
  return TakeSchema(draft_->schema());
}

absl::Status AnnotateCall::TakeSchema(const v1::Schema& given) {
  CROUPIER_ASSIGN_OR_RETURN(*record_.mutable_schema(),
                            StoredSchema(*parent_, given));
  columns_.emplace(given);
  return absl::OkStatus();
}

absl::Status AnnotateCall::TakeValues(v1::AnnotateRequest& request) {
  if (draft_ && (request.has_samples() || !request.label_names().empty()))
    return Invalid("give a draft or samples, not both");
  if (!request.label_names().empty() &&
      columns_->schema().labels() != v1::Schema::NAMED_LABELS)
    return Invalid("label names need a schema with named labels");
  for (const std::string& name : request.label_names())
    CROUPIER_RETURN_IF_ERROR(labels_->Declare(name));
  if (!request.has_samples()) return absl::OkStatus();
  CROUPIER_RETURN_IF_ERROR(JoinUploaded(
      columns_->schema(), std::move(*request.mutable_samples()), pieces_));
  if (pieces_.more()) return absl::OkStatus();
  return AddWhole(std::exchange(pieces_, {}));
}

absl::Status AnnotateCall::Translate(int64_t& label) const {
  if (columns_->schema().labels() == v1::Schema::NAMED_LABELS)
    return labels_->Translate({&label, 1});
  if (record_.schema().labels() != v1::Schema::NAMED_LABELS ||
      (label >= 0 && label < std::ssize(label_names_)))
    return absl::OkStatus();
  return Invalid(parent_->DisplayName(), " has ", label_names_.size(),
                 " named classes, and none with the number ", label);
}

absl::Status AnnotateCall::AddWhole(v1::Samples samples) {
  CROUPIER_RETURN_IF_ERROR(CheckShape(columns_->schema(), samples));
  if (samples.count() == 0) return absl::OkStatus();
  if (samples.keys().empty()) return Invalid("each sample needs its key");
  for (int64_t& label : *samples.mutable_labels())
    CROUPIER_RETURN_IF_ERROR(Translate(label));
  std::vector<int64_t> numbers(samples.keys().begin(), samples.keys().end());
  CROUPIER_RETURN_IF_ERROR(parent_->LookUp(numbers));
  PartitionBuilder builder(*columns_);
  CROUPIER_RETURN_IF_ERROR(builder.Add(samples));
  const Partition values = std::move(builder).Release();
  std::string row;
  for (int64_t i = 0; i < samples.count(); ++i) {
    row.clear();
    EncodeRow(*columns_, values, i, row);
    CROUPIER_RETURN_IF_ERROR(spool_.Add(numbers[i], row));
  }
  return absl::OkStatus();
}

absl::Status AnnotateCall::WriteListed(BlockWriter& writer) {
  SampleCursor keys(*parent_, {parent_->schema(), false, false, false, {}});
  int64_t last = kNoSample;
  std::string last_row;
  int64_t visited = 0;
  return spool_.Drain([&](int64_t sample,
                          std::string_view row) -> absl::Status {
    if (++visited % 1024 == 0 && cancelled_()) return Cancelled();
    const bool again = std::exchange(last, sample) == sample;
    if (again && row == last_row) return absl::OkStatus();
    last_row = row;
    if (!again && !parent_->facts().repeats) return writer.Add(sample, row);

    CROUPIER_ASSIGN_OR_RETURN(int64_t next, keys.Seek(sample));
    const Chunk& chunk = keys.partition().chunks[0];
    const int64_t key = chunk.Key(next);
    if (again)
      return Invalid("key ", key, " is listed twice, with different values");
    // Each repeat of the key gets the values.
    for (; next < keys.size() && chunk.Key(next) == key; ++next)
      CROUPIER_RETURN_IF_ERROR(writer.Add(sample++, row));
    return absl::OkStatus();
  });
}

absl::Status AnnotateCall::WriteDraft(BlockWriter& writer) {
  constexpr int64_t kLookedUp = 1 << 16;
  SampleCursor values(*draft_, *columns_);
  std::vector<int64_t> places;
  std::string row;
  for (int64_t first = 0; first < parent_->samples(); first += kLookedUp) {
    if (cancelled_()) return Cancelled();
    places.resize(std::min(kLookedUp, parent_->samples() - first));
    std::iota(places.begin(), places.end(), first);
    CROUPIER_RETURN_IF_ERROR(draft_->LookUp(places));
    for (int64_t i = 0; i < std::ssize(places); ++i) {
      CROUPIER_ASSIGN_OR_RETURN(const int64_t index, values.Seek(places[i]));
      row.clear();
      EncodeRow(*columns_, values.partition(), index, row);
      if (HasLabels(columns_->schema())) {
        auto label = Load<int64_t>(row.data());
        CROUPIER_RETURN_IF_ERROR(Translate(label));
        std::memcpy(row.data(), &label, sizeof(label));
      }
      CROUPIER_RETURN_IF_ERROR(writer.Add(first + i, row));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<v1::AnnotateResponse> AnnotateCall::Finish() {
  if (pieces_.more()) return Invalid("the last sample's pieces are incomplete");
  record_.mutable_label_names()->Add(label_names_.begin(), label_names_.end());
  CROUPIER_ASSIGN_OR_RETURN(
      const auto made,
      store_.annotations().Create(
          claim_.get(), parent_, record_, [this](BlockWriter& writer) {
            return draft_ ? WriteDraft(writer) : WriteListed(writer);
          }));
  v1::AnnotateResponse response;
  made->Describe(*response.mutable_source());
  const std::span added =
      std::span(label_names_).subspan(parent_->label_names().size());
  if (!added.empty() && HasLabels(parent_->schema()))
    response.add_notes(NoteNewClasses(*parent_, added));
  return response;
}

}  // namespace croupier
