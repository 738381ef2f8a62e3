#include "formats/readers/ipc.h"

#include <arrow/io/interfaces.h>
#include <arrow/ipc/reader.h>
#include <arrow/record_batch.h>

#include <utility>

#include "formats/arrow_status.h"
#include "formats/files/input_file.h"
#include "formats/readers/ipc_batches.h"

namespace croupier::ingest {
namespace {

using Batch = std::shared_ptr<arrow::RecordBatch>;

// `next` returns the next batch, or null at the end, and sets `done` to the
// number of bytes read so far.
Table TableOf(std::shared_ptr<arrow::Schema> schema,
              std::function<arrow::Result<Batch>(int64_t& done)> next) {
  auto read = [next = std::move(next)](
                  const std::set<std::string>&,
                  const RowVisitor& visit) -> absl::Status {
    for (int64_t rows = 0, done = 0;;) {
      const std::string context = absl::StrCat("from row ", rows + 1, " on");
      CROUPIER_ASSIGN_OR_RETURN(const Batch batch,
                                Annotate(Unwrap(next(done)), context));
      if (!batch) return absl::OkStatus();
      // Validate in full, since the batch's offsets are used just as the file
      // stored them.
      CROUPIER_RETURN_IF_ERROR(
          Annotate(FromArrow(batch->ValidateFull()), context));
      CROUPIER_ASSIGN_OR_RETURN(const bool more,
                                visit({batch, NumberedRows(rows), done}));
      if (!more) return absl::OkStatus();
      rows += batch->num_rows();
    }
  };
  return {std::move(schema), std::move(read)};
}

// The returned table can be read only once.
absl::StatusOr<Table> Open(const File& file) {
  const arrow::ipc::IpcReadOptions options = IpcOptions();
  CROUPIER_ASSIGN_OR_RETURN(const std::string magic, ReadAt(file, 0, 6));
  if (magic == "ARROW1") {
    CROUPIER_ASSIGN_OR_RETURN(const auto opened, OpenFile(file));
    CROUPIER_ASSIGN_OR_RETURN(
        const auto reader,
        Annotate(
            Unwrap(arrow::ipc::RecordBatchFileReader::Open(opened, options)),
            "the file is damaged or truncated"));
    return TableOf(reader->schema(),
                   [&file, reader,
                    index = 0](int64_t& done) mutable -> arrow::Result<Batch> {
                     if (index == reader->num_record_batches()) return Batch();
                     done = file.size / reader->num_record_batches() * index;
                     return reader->ReadRecordBatch(index++);
                   });
  }
  CROUPIER_ASSIGN_OR_RETURN(InputFile input, InputFile::Open(file));
  CROUPIER_ASSIGN_OR_RETURN(
      const auto reader,
      Annotate(Unwrap(arrow::ipc::RecordBatchStreamReader::Open(input.stream(),
                                                                options)),
               "it is no Arrow file or stream"));
  return TableOf(
      reader->schema(), [input, reader](int64_t& done) -> arrow::Result<Batch> {
        ARROW_ASSIGN_OR_RAISE(const int64_t before, input.stream()->Tell());
        ARROW_ASSIGN_OR_RAISE(Batch batch, reader->Next());
        done = input.position();
        // Arrow treats a stream that was cut between two batches as complete.
        if (!batch && input.stream()->Tell() == before)
          return arrow::Status::Invalid(
              "the stream has no end mark: it is truncated, or its writer was "
              "not closed");
        return batch;
      });
}

}  // namespace

absl::StatusOr<TableOpener> OpenIpc(const Settings& settings) {
  return [&settings](size_t index) -> absl::StatusOr<Table> {
    const File& file = settings.files[index];
    CROUPIER_ASSIGN_OR_RETURN(Table table, Open(file));
    return settings.link != nullptr
               ? LinkIpc(*settings.link, file, table.schema)
               : table;
  };
}

}  // namespace croupier::ingest
