#include "formats/readers/megatron.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include <utility>

#include "formats/arrow_status.h"
#include "formats/link/cuts.h"
#include "formats/raw/megatron_index.h"
#include "formats/table/types.h"
#include "samples/schema.h"

namespace croupier::ingest {
namespace {

absl::Status CheckSize(const File& file, int64_t listed) {
  if (listed == file.size) return absl::OkStatus();
  if (listed > file.size)
    return Invalid("the file is truncated: its index lists more tokens");
  return Invalid("it has ", file.size,
                 " bytes, and its index accounts for only ", listed);
}

absl::StatusOr<FileLayout> Cut(const v1::PartitionRule& rule, const File& file,
                               const File& beside, MegatronIndex index) {
  FileLayout layout = {.raw = RowsField("tokens", index.dtype()),
                       .beside = {beside}};
  const std::string context = "its index " + Quote(beside.name);
  for (int64_t row = 0, done = 0;; ++row) {
    CROUPIER_ASSIGN_OR_RETURN(const std::optional<int64_t> tokens,
                              Annotate(index.Next(), context));
    if (!tokens) {
      CROUPIER_RETURN_IF_ERROR(CheckSize(file, done));
      return layout;
    }
    const int64_t size = *tokens * DTypeBytes(index.dtype());
    if (row == 0 || layout.locations.back().rows() == rule.max_samples() ||
        layout.locations.back().variable_bytes() + size > rule.max_bytes()) {
      CROUPIER_RETURN_IF_ERROR(
          CheckPartitionsOfFile(std::ssize(layout.locations) + 1));
      layout.locations.emplace_back().set_first_row(row);
      layout.locations.back().add_cells()->set_first(done);
    }
    linked::Location& location = layout.locations.back();
    location.set_rows(location.rows() + 1);
    location.set_variable_bytes(location.variable_bytes() + size);
    location.mutable_cells(0)->add_sizes(size);
    done += size;
  }
}

absl::Status Read(const File& file, MegatronIndex index,
                  const std::string& context,
                  const std::shared_ptr<arrow::Schema>& schema,
                  const RowVisitor& visit) {
  CROUPIER_ASSIGN_OR_RETURN(const auto opened, OpenFile(file));
  const int64_t width = DTypeBytes(index.dtype());
  int64_t done = 0;
  for (int64_t before = 0;;) {
    std::vector<int64_t> ends = {0};
    while (ends.back() * width < kMiB && std::ssize(ends) <= kBatchRows) {
      CROUPIER_ASSIGN_OR_RETURN(const std::optional<int64_t> tokens,
                                Annotate(index.Next(), context));
      if (!tokens) break;
      ends.push_back(ends.back() + *tokens);
    }
    const int64_t count = std::ssize(ends) - 1;
    if (count == 0) break;
    const int64_t size = ends.back() * width;
    if (done + size > file.size) return CheckSize(file, done + size);
    CROUPIER_ASSIGN_OR_RETURN(const auto bytes,
                              Unwrap(opened->ReadAt(done, size)));
    if (bytes->size() < size)
      return Invalid("it has changed while it was read");
    done += size;
    const ArrayPtr tokens = arrow::MakeArray(arrow::ArrayData::Make(
        ArrowType(index.dtype()), ends.back(), {nullptr, bytes}, 0));
    const auto documents = std::make_shared<arrow::LargeListArray>(
        schema->field(0)->type(), count,
        arrow::Buffer::FromVector(std::move(ends)), tokens);
    CROUPIER_ASSIGN_OR_RETURN(
        const bool more,
        visit({arrow::RecordBatch::Make(schema, count, {documents}),
               NumberedRows(before), done}));
    if (!more) return absl::OkStatus();
    before += count;
  }
  return CheckSize(file, done);
}

absl::StatusOr<Table> Open(const Settings& settings, const File& file) {
  const std::optional<File> beside = IndexBeside(file);
  if (!beside)
    return Invalid("no Megatron index lies beside it: X.bin needs X.idx");
  const std::string context = "its index " + Quote(beside->name);
  CROUPIER_ASSIGN_OR_RETURN(const MegatronIndex index,
                            Annotate(MegatronIndex::Open(*beside), context));
  if (settings.tokens.type.value_or(index.dtype()) != index.dtype())
    return Invalid("its tokens are ", DTypeName(index.dtype()),
                   ", against --token-type");
  const auto schema = arrow::schema(
      {arrow::field("tokens", arrow::large_list(ArrowType(index.dtype())))});
  return Table{schema,
               [&file, index, context, schema](const std::set<std::string>&,
                                               const RowVisitor& visit) {
                 return Read(file, index, context, schema, visit);
               },
               [](const Column&) { return false; },
               [&settings, &file, beside = *beside, index] {
                 return Cut(settings.link->rule, file, beside, index);
               }};
}

}  // namespace

absl::StatusOr<TableOpener> OpenMegatron(const Settings& settings) {
  if (settings.tokens.sequence_length)
    settings.note(
        "the index makes each document a sample, so --sequence-length has no "
        "effect; "
        "to cut sequences, name the .bin files alone");
  return [&settings](size_t index) {
    return Open(settings, settings.files[index]);
  };
}

}  // namespace croupier::ingest
