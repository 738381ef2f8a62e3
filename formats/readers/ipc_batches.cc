#include "formats/readers/ipc_batches.h"

#include <arrow/io/memory.h>
#include <arrow/ipc/api.h>
#include <arrow/util/align_util.h>
#include <arrow/util/future.h>

#include <cstring>

#include "base/bytes.h"
#include "formats/arrow_status.h"
#include "formats/files/ranges.h"
#include "formats/link/cuts.h"
#include "formats/readers/ipc_messages.h"
#include "formats/readers/ipc_slices.h"

namespace croupier::ingest {
namespace {

using Batch = std::shared_ptr<arrow::RecordBatch>;

// The bytes of a file from `start` on, as Arrow reads a batch's buffers. They
// are read into Pool(), which limits what a damaged size can take.
class Part final : public arrow::io::RandomAccessFile {
 public:
  Part(const File& file, int64_t start, int64_t size)
      : file_(file), start_(start), size_(size) {}

  arrow::Result<std::shared_ptr<arrow::Buffer>> ReadAt(int64_t at,
                                                       int64_t size) override {
    if (at < 0 || size < 0 || size > size_ - at)
      return arrow::Status::Invalid("the file is damaged");
    const auto bytes = ReadRange(file_, RangeOf(start_ + at, size), pool_);
    if (bytes.ok()) return *bytes;
    return arrow::Status(absl::IsResourceExhausted(bytes.status())
                             ? arrow::StatusCode::OutOfMemory
                             : arrow::StatusCode::IOError,
                         std::string(bytes.status().message()));
  }
  arrow::Result<int64_t> ReadAt(int64_t at, int64_t size, void* out) override {
    ARROW_ASSIGN_OR_RAISE(const auto bytes, ReadAt(at, size));
    std::memcpy(out, bytes->data(), size);
    return size;
  }
  // Only this thread is confined to the server's roots.
  arrow::Future<std::shared_ptr<arrow::Buffer>> ReadAsync(
      const arrow::io::IOContext& /*context*/, int64_t at,
      int64_t size) override {
    return ReadAt(at, size);
  }
  arrow::Result<int64_t> GetSize() override { return size_; }
  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }
  arrow::Result<int64_t> Tell() const override { return NoPosition(); }
  arrow::Status Seek(int64_t /*at*/) override { return NoPosition(); }
  arrow::Result<int64_t> Read(int64_t /*size*/, void* /*out*/) override {
    return NoPosition();
  }
  arrow::Result<std::shared_ptr<arrow::Buffer>> Read(
      int64_t /*size*/) override {
    return NoPosition();
  }

 private:
  static arrow::Status NoPosition() {
    return arrow::Status::NotImplemented("a part has no position");
  }

  const File& file_;
  const int64_t start_;
  const int64_t size_;
  arrow::MemoryPool* const pool_ = Pool();
};

// Returns how many arrays a batch has for a type. A batch does not count the
// nulls among a dictionary's values.
int64_t CountArrays(const arrow::DataType& type, bool& has_dictionary) {
  if (type.id() == arrow::Type::EXTENSION)
    return CountArrays(
        *static_cast<const arrow::ExtensionType&>(type).storage_type(),
        has_dictionary);
  has_dictionary |= type.id() == arrow::Type::DICTIONARY;
  int64_t count = 1;
  for (const auto& field : type.fields())
    count += CountArrays(*field->type(), has_dictionary);
  return count;
}

absl::StatusOr<std::shared_ptr<arrow::ipc::RecordBatchFileReader>> OpenFooter(
    const File& file, const arrow::ipc::IpcReadOptions& options) {
  return Unwrap(arrow::ipc::RecordBatchFileReader::Open(
      std::make_shared<Part>(file, 0, file.size), options));
}

// Reads the batch of a stream through the messages that come before it.
absl::StatusOr<Batch> ReadWithDictionaries(
    const File& file, const linked::ArrowBatch& place,
    const arrow::ipc::IpcReadOptions& options) {
  arrow::BufferVector parts;
  for (const linked::Range& range : place.preamble()) {
    CROUPIER_ASSIGN_OR_RETURN(parts.emplace_back(),
                              ReadRange(file, range, Pool()));
  }
  const linked::Range& metadata = place.metadata();
  parts.push_back(arrow::Buffer::FromVector(
      std::vector<int32_t>{-1, static_cast<int32_t>(metadata.size())}));
  CROUPIER_ASSIGN_OR_RETURN(
      parts.emplace_back(),
      ReadRange(
          file,
          RangeOf(metadata.offset(), metadata.size() + place.body_bytes()),
          Pool()));
  CROUPIER_ASSIGN_OR_RETURN(const auto stream,
                            Unwrap(arrow::ConcatenateBuffers(parts, Pool())));
  CROUPIER_ASSIGN_OR_RETURN(
      const auto reader,
      Unwrap(arrow::ipc::RecordBatchStreamReader::Open(
          std::make_shared<arrow::io::BufferReader>(stream), options)));
  return Unwrap(reader->Next());
}

absl::StatusOr<Batch> ReadColumns(const File& file,
                                  const linked::ArrowBatch& place,
                                  const std::shared_ptr<arrow::Schema>& schema,
                                  const arrow::ipc::IpcReadOptions& options) {
  if (place.has_number()) {
    CROUPIER_ASSIGN_OR_RETURN(const auto reader, OpenFooter(file, options));
    if (place.number() >= reader->num_record_batches()) return Batch();
    return Unwrap(reader->ReadRecordBatch(place.number()));
  }
  if (place.preamble_size() > 1)
    return ReadWithDictionaries(file, place, options);
  CROUPIER_ASSIGN_OR_RETURN(const auto metadata,
                            ReadRange(file, place.metadata(), Pool()));
  Part body(file, place.metadata().offset() + place.metadata().size(),
            place.body_bytes());
  const arrow::ipc::DictionaryMemo none;
  return Unwrap(
      arrow::ipc::ReadRecordBatch(*metadata, schema, &none, options, &body));
}

// Returns the wanted columns of `rows` rows of a batch, from `first` on.
absl::StatusOr<Batch> ReadBatch(const File& file,
                                const linked::ArrowBatch& place,
                                const std::shared_ptr<arrow::Schema>& schema,
                                const std::set<std::string>& wanted,
                                int64_t first, int64_t rows) {
  if (place.in_parts())
    return ReadIpcSlice(file, place, *schema, wanted, first, rows);
  arrow::ipc::IpcReadOptions options = IpcOptions();
  for (int i = 0; i < schema->num_fields(); ++i) {
    if (wanted.contains(schema->field(i)->name()))
      options.included_fields.push_back(i);
  }
  if (options.included_fields.empty()) return BatchOfNoColumns(rows);
  CROUPIER_ASSIGN_OR_RETURN(Batch batch,
                            ReadColumns(file, place, schema, options));
  if (!batch || batch->num_rows() < first + rows)
    return Invalid("the file is damaged: a batch lacks rows");
  CROUPIER_ASSIGN_OR_RETURN(batch,
                            Unwrap(arrow::util::EnsureAlignment(
                                batch, arrow::util::kValueAlignment, Pool())));
  CROUPIER_RETURN_IF_ERROR(FromArrow(batch->ValidateFull()));
  return batch->Slice(first, rows);
}

// Returns the top-level columns that may have nulls at any depth.
std::set<std::string> MayHaveNulls(const arrow::Schema& schema,
                                   const std::vector<IpcBatch>& batches) {
  std::set<std::string> names;
  size_t next = 0;
  for (const auto& field : schema.fields()) {
    bool doubt = false;
    for (int64_t i = CountArrays(*field->type(), doubt); i > 0; --i, ++next) {
      for (const IpcBatch& batch : batches)
        doubt |= next >= batch.has_nulls.size() || batch.has_nulls[next];
    }
    if (doubt || field->type()->id() == arrow::Type::NA)
      names.insert(field->name());
  }
  return names;
}

}  // namespace

arrow::ipc::IpcReadOptions IpcOptions() {
  arrow::ipc::IpcReadOptions options;
  options.memory_pool = Pool();
  options.use_threads = false;
  options.ensure_alignment = arrow::ipc::Alignment::kDataTypeSpecificAlignment;
  return options;
}

absl::StatusOr<Table> LinkIpc(const Linking& link, const File& file,
                              const std::shared_ptr<arrow::Schema>& schema) {
  CROUPIER_ASSIGN_OR_RETURN(std::vector<IpcBatch> listed, ListIpcBatches(file));
  bool sliced = CanSliceIpc(*schema);
  if (!listed.empty()) {
    // The schema that is known has been turned to this machine's byte order.
    linked::Location first;
    *first.mutable_arrow() = listed[0].place;
    CROUPIER_RETURN_IF_ERROR(OpenIpcRows(file, first).status());
  }
  for (const IpcBatch& batch : listed) sliced &= !batch.compressed;
  for (IpcBatch& batch : listed) batch.place.set_in_parts(sliced);
  const auto batches =
      std::make_shared<const std::vector<IpcBatch>>(std::move(listed));
  Table table = {schema};
  table.read = [&file, schema, batches](
                   const std::set<std::string>& wanted,
                   const RowVisitor& visit) -> absl::Status {
    int64_t before = 0;
    for (const IpcBatch& one : *batches) {
      const int64_t parts =
          one.place.in_parts() ? 1 + one.bytes / (64 * kMiB) : 1;
      for (int64_t row = 0, each = CeilDiv(one.rows, parts); row < one.rows;
           row += each) {
        CROUPIER_ASSIGN_OR_RETURN(
            const Batch batch,
            Annotate(ReadBatch(file, one.place, schema, wanted, row,
                               std::min(each, one.rows - row)),
                     absl::StrCat("from row ", before + row + 1, " on")));
        CROUPIER_ASSIGN_OR_RETURN(const bool more,
                                  visit({batch, NumberedRows(before + row),
                                         one.place.metadata().offset()}));
        if (!more) return absl::OkStatus();
      }
      before += one.rows;
    }
    return absl::OkStatus();
  };
  table.has_nulls = [doubts = MayHaveNulls(*schema, *batches)](
                        const Column& column) {
    return doubts.contains(column.top) ? std::nullopt : std::optional(false);
  };
  table.cut = [&link, batches, sliced]() -> absl::StatusOr<FileLayout> {
    FileLayout layout = {.reads_rows = sliced};
    for (const IpcBatch& batch : *batches) {
      linked::Location unit;
      unit.set_rows(batch.rows);
      unit.set_variable_bytes(batch.bytes);
      *unit.mutable_arrow() = batch.place;
      CROUPIER_RETURN_IF_ERROR(AddUnit(link.rule, std::move(unit), layout));
    }
    return layout;
  };
  return table;
}

absl::StatusOr<Table> OpenIpcRows(const File& file,
                                  const linked::Location& location) {
  const linked::ArrowBatch& place = location.arrow();
  std::shared_ptr<arrow::Schema> schema;
  if (place.has_number() || place.preamble().empty()) {
    arrow::ipc::IpcReadOptions options = IpcOptions();
    options.ensure_native_endian = false;
    CROUPIER_ASSIGN_OR_RETURN(const auto reader, OpenFooter(file, options));
    schema = reader->schema();
  } else {
    CROUPIER_ASSIGN_OR_RETURN(const auto bytes,
                              ReadRange(file, place.preamble(0), Pool()));
    arrow::io::BufferReader stream(bytes);
    arrow::ipc::DictionaryMemo unused;
    CROUPIER_ASSIGN_OR_RETURN(schema,
                              Unwrap(arrow::ipc::ReadSchema(&stream, &unused)));
  }
  if (!schema->is_native_endian())
    return Invalid("it is big-endian, and cannot be read in place: ingest it");
  return Table{
      schema,
      [&file, &location, schema](const std::set<std::string>& wanted,
                                 const RowVisitor& visit) -> absl::Status {
        CROUPIER_ASSIGN_OR_RETURN(
            const Batch batch, ReadBatch(file, location.arrow(), schema, wanted,
                                         location.skipped(), location.rows()));
        return visit({batch, NumberedRows(location.first_row())}).status();
      }};
}

}  // namespace croupier::ingest
