#include "formats/readers/c_streams.h"

#include <arrow/c/bridge.h>
#include <arrow/record_batch.h>

#include <memory>
#include <string>
#include <utility>

#include "formats/arrow_status.h"
#include "formats/table/tables.h"
#include "samples/pieces.h"

namespace croupier::ingest {
namespace {

using Batch = std::shared_ptr<arrow::RecordBatch>;
using Reader = std::shared_ptr<arrow::RecordBatchReader>;

// Presents each stream as a table that can be read once.
class StreamTables {
 public:
  StreamTables(CStreams streams, Batch beside, bool survey_all)
      : streams_(std::move(streams)),
        beside_(std::move(beside)),
        survey_all_(survey_all) {}

  absl::Status Visit(Pass pass, TableVisitor visit) {
    // After a survey of the first batch alone, the ingest goes on from there.
    if (!std::exchange(paused_, false))
      CROUPIER_RETURN_IF_ERROR(NextStream(/*restart=*/true));
    done_ = 0;
    paused_ = pass == Pass::kSurvey && !survey_all_;
    while (reader_) {
      CROUPIER_RETURN_IF_ERROR(visit(
          {Schema(), [this](const std::set<std::string>&,
                            const RowVisitor& take) { return Read(take); }}));
      if (paused_ && batch_) return absl::OkStatus();
      // The survey may have needed no more than the schema.
      while (batch_) CROUPIER_RETURN_IF_ERROR(NextBatch());
      CROUPIER_RETURN_IF_ERROR(NextStream(/*restart=*/false));
    }
    if (beside_ && beside_->num_rows() != done_)
      return Invalid("there are ", beside_->num_rows(), " ",
                     beside_->column_name(0), " for ", done_, " samples");
    if (streams_.rows.value_or(done_) != done_)
      return Invalid("the table has the length ", streams_.rows.value_or(0),
                     ", but its stream has ", done_, " rows");
    return absl::OkStatus();
  }

 private:
  absl::Status NextStream(bool restart) {
    batch_.reset();
    reader_.reset();
    CROUPIER_ASSIGN_OR_RETURN(ArrowArrayStream * stream,
                              streams_.next(restart));
    if (stream == nullptr) return absl::OkStatus();
    CROUPIER_ASSIGN_OR_RETURN(reader_,
                              Unwrap(arrow::ImportRecordBatchReader(stream)));
    return NextBatch();
  }

  absl::Status NextBatch() {
    if (batch_) done_ += batch_->num_rows();
    do {
      CROUPIER_ASSIGN_OR_RETURN(batch_, Unwrap(reader_->Next()));
    } while (batch_ && batch_->num_rows() == 0);
    return batch_ ? FromArrow(batch_->Validate()) : absl::OkStatus();
  }

  std::shared_ptr<arrow::Schema> Schema() const {
    arrow::FieldVector fields = reader_->schema()->fields();
    for (int i = 0; beside_ && i < beside_->num_columns(); ++i)
      fields.push_back(beside_->schema()->field(i));
    return arrow::schema(fields, reader_->schema()->metadata());
  }

  absl::Status Read(const RowVisitor& visit) {
    while (batch_) {
      Batch joined = batch_;
      for (int i = 0; beside_ && i < beside_->num_columns(); ++i) {
        if (done_ + batch_->num_rows() > beside_->num_rows())
          return Invalid("there are more samples than the ",
                         beside_->num_rows(), " ", beside_->column_name(i));
        CROUPIER_ASSIGN_OR_RETURN(
            joined, Unwrap(joined->AddColumn(
                        0, beside_->schema()->field(i),
                        beside_->column(i)->Slice(done_, batch_->num_rows()))));
      }
      CROUPIER_ASSIGN_OR_RETURN(
          const bool more, visit({std::move(joined), [this](int64_t row) {
                                    return absl::StrCat("sample ", done_ + row);
                                  }}));
      if (!more || paused_) break;
      CROUPIER_RETURN_IF_ERROR(NextBatch());
    }
    return absl::OkStatus();
  }

  const CStreams streams_;
  const Batch beside_;
  const bool survey_all_;
  Reader reader_;
  // The stream's next batch, or null at its end, and the rows before that
  // batch.
  Batch batch_;
  int64_t done_ = 0;
  bool paused_ = false;
};

// gRPC lets go of a message on a thread of its own, and possibly after the
// program has reused its buffers.
absl::Status WriteCopies(const v1::Schema& schema, const v1::Samples& samples,
                         const Sink& sink) {
  CROUPIER_RETURN_IF_ERROR(CheckShape(schema, samples));
  for (SampleCutter cutter(schema, samples); !cutter.done();) {
    v1::Samples run = cutter.Take(kMaxSamples, kMaxPieceBytes);
    if (run.count() == 0) run = cutter.Take(1, kMaxSampleBytes);
    for (v1::Column& column : *run.mutable_fields())
      column.set_values(absl::Cord(std::string(column.values())));
    CROUPIER_RETURN_IF_ERROR(sink.write(run));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Input> OpenCStreams(const Settings& settings,
                                   const CStreams& streams) {
  Batch beside;
  if (streams.beside != nullptr) {
    CROUPIER_ASSIGN_OR_RETURN(
        const Reader reader,
        Unwrap(arrow::ImportRecordBatchReader(streams.beside)));
    CROUPIER_ASSIGN_OR_RETURN(beside, Unwrap(reader->Next()));
  }
  // An append takes the dataset's types, so it needs no more than a first
  // batch.
  const auto tables = std::make_shared<StreamTables>(
      streams, beside, streams.repeatable && !settings.existing);
  CROUPIER_ASSIGN_OR_RETURN(
      Input input,
      OpenTables(settings, [tables](Pass pass, TableVisitor visit) {
        return tables->Visit(pass, visit);
      }));
  const bool guessed_early = !streams.repeatable && !settings.existing;
  input.read = [read = input.read, schema = input.schema,
                guessed_early](const Sink& sink) {
    int writes = 0;
    absl::Status written;
    absl::Status status = read({[&](const v1::Samples& samples) {
                                  ++writes;
                                  return written =
                                             WriteCopies(schema, samples, sink);
                                },
                                sink.name_labels});
    const bool misfit =
        absl::IsInvalidArgument(status) || absl::IsFailedPrecondition(status);
    if (!guessed_early || !misfit || writes == 0 || !written.ok())
      return status;
    return Error(
        status.code(), status.message(),
        "; the first samples settled the types, and fields= can state others");
  };
  return input;
}

}  // namespace croupier::ingest
