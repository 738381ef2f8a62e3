#include "formats/link/location_reader.h"

#include <numeric>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "base/limits.h"
#include "base/text.h"
#include "formats/files/stamps.h"
#include "formats/link/cells.h"
#include "formats/link/chunk_maker.h"
#include "formats/link/options.h"
#include "formats/readers/ipc_batches.h"
#include "formats/readers/json_lines.h"
#include "formats/readers/npy.h"
#include "formats/readers/parquet_runs.h"
#include "formats/table/converter.h"
#include "formats/table/hive.h"
#include "formats/table/types.h"
#include "samples/pieces.h"
#include "samples/schema.h"

namespace croupier::ingest {
namespace {

absl::StatusOr<Table> OpenRows(const Settings& settings, const File& file,
                               const linked::Recipe& recipe,
                               const linked::Location& location,
                               ParquetRuns& parquet) {
  if (location.has_parquet())
    return parquet.Open(file, location, settings.columns);
  if (location.has_arrow()) return OpenIpcRows(file, location);
  if (location.has_lines())
    return OpenJsonRows(file, location, recipe.arrow_schema());
  if (settings.format == Format::kNumpy) return OpenNpyRows(file, location);
  return TableOfBatch(BatchOfNoColumns(location.rows()), location.first_row());
}

// Returns whether a column's values are the field's just as they are.
bool NeedsNoConversion(const File& file, const Column& column,
                       const v1::Field& surveyed, const v1::Field& field) {
  // A folder that is named after the column fills in its nulls. A folder's name
  // may be escaped.
  if (column.absent || !column.path.empty() || column.hint.has_field() ||
      absl::StrContains(file.inner, column.top + "=") ||
      absl::StrContains(file.inner, '%'))
    return false;
  if (!IsScalar(field))
    return column.type->id() != arrow::Type::EXTENSION &&
           IsText(*Bare(column.type));
  return field.dtype() != v1::DTYPE_BFLOAT16 &&
         field.dtype() == surveyed.dtype() &&
         column.type->Equals(ArrowType(field.dtype()));
}

// Returns the Parquet columns of the plan's fields if all of them may be read
// flat, and otherwise none. Reading only some that way would fetch twice.
absl::StatusOr<std::vector<ParquetRuns::FlatColumn>> FlatColumns(
    const File& file, const Table& table, const Settings& settings,
    const std::vector<Surveyed>& survey, const Plan& plan) {
  std::vector<ParquetRuns::FlatColumn> flat;
  if (!std::ranges::all_of(plan.schema.fields(), [](const v1::Field& field) {
        return IsScalar(field) || (field.kind() == v1::Field::TEXT &&
                                   field.encoding() == v1::Field::PLAIN);
      }))
    return flat;
  CROUPIER_ASSIGN_OR_RETURN(const std::vector<Column> columns,
                            AlignedColumns(table, settings, survey));
  for (int i = 0; i < plan.schema.fields_size(); ++i) {
    const std::optional<size_t> at = plan.fields[i];
    const v1::Field& field = plan.schema.fields(i);
    if (!at || !NeedsNoConversion(file, columns[*at], survey[*at].field, field))
      return std::vector<ParquetRuns::FlatColumn>();
    flat.push_back({columns[*at].leaf, &field});
  }
  return flat;
}

// Converts the rows as an ingest would have, by the plan that the recipe keeps.
absl::Status Decode(const File& file, const linked::Recipe& recipe,
                    const linked::Location& location, const v1::Schema& schema,
                    const std::vector<int>& fields, ParquetRuns& parquet,
                    ChunkMaker& maker) {
  Settings settings;
  CROUPIER_RETURN_IF_ERROR(ApplyOptions(recipe.options(), settings));
  std::vector<Surveyed> survey;
  std::set<std::string> texts;
  for (const linked::Recipe::Column& column : recipe.columns()) {
    survey.push_back(
        {.column = {.name = column.name()}, .field = column.field()});
    if (column.field().kind() == v1::Field::TEXT) texts.insert(column.name());
  }
  Plan plan;
  for (const int field : fields) {
    *plan.schema.add_fields() = schema.fields(field);
    const int column = recipe.fields(field);
    plan.fields.push_back(column < 0 ? std::nullopt
                                     : std::optional<size_t>(column));
    if (column < 0)
      plan.joined.assign(recipe.joined().begin(), recipe.joined().end());
  }
  CROUPIER_ASSIGN_OR_RETURN(
      Table table, OpenRows(settings, file, recipe, location, parquet));
  // What other libraries note there, such as names of classes, is for the plan.
  table.schema = table.schema->RemoveMetadata();
  CROUPIER_RETURN_IF_ERROR(AddFolderColumns(file, texts, table));
  if (location.has_parquet()) {
    CROUPIER_ASSIGN_OR_RETURN(const auto flat,
                              FlatColumns(file, table, settings, survey, plan));
    if (!flat.empty()) {
      CROUPIER_ASSIGN_OR_RETURN(std::optional<Partition> read,
                                parquet.ReadFlat(file, location, flat));
      if (read) {
        maker.AddWhole(*std::move(read));
        return absl::OkStatus();
      }
    }
  }
  Vocabulary vocabulary(settings, /*careful=*/false);
  std::set<size_t> rounded;
  const Sink sink = {std::bind_front(&ChunkMaker::Add, &maker)};
  return ConvertTable(table,
                      {settings, survey, plan, sink, vocabulary, rounded});
}

// Returns the location of one row of a partition that is read by row.
linked::Location OneRow(const linked::Location& location,
                        const v1::Schema& schema, int row) {
  linked::Location one;
  one.set_rows(1);
  one.set_first_row(location.first_row() + row);
  *one.mutable_file() = location.file();
  *one.mutable_beside() = location.beside();
  one.set_inner(location.inner());
  one.set_variable_bytes(location.variable_bytes() / location.rows());
  if (location.has_arrow()) *one.mutable_arrow() = location.arrow();
  one.set_skipped(location.skipped() + row);
  for (const linked::Cells& cells : location.cells())
    *one.add_cells() = CellOf(cells, schema.fields(cells.field()), row);
  for (const linked::KeptField& kept : location.kept()) {
    v1::Schema alone;
    *alone.add_fields() = schema.fields(kept.field());
    v1::Samples samples;
    samples.set_count(location.rows());
    *samples.add_fields() = kept.values();
    SampleCutter cutter(alone, samples);
    cutter.Take(row, INT64_MAX);
    linked::KeptField& own = *one.add_kept();
    own.set_field(kept.field());
    *own.mutable_values() = cutter.Take(1, INT64_MAX).fields(0);
  }
  for (int64_t at = row; at < location.checksums_size(); at += location.rows())
    one.add_checksums(location.checksums(static_cast<int>(at)));
  return one;
}

// Returns the stamps of the files that a read of these fields relies on.
std::vector<linked::Stamp> StampsOf(const linked::Recipe& recipe,
                                    const linked::Location& location,
                                    const std::vector<int>& fields) {
  std::vector stamps(location.beside().begin(), location.beside().end());
  if (recipe.options().format() != NameOf(Format::kImages))
    stamps.push_back(location.file());
  for (const linked::Cells& cells : location.cells()) {
    if (std::ranges::count(fields, cells.field()) > 0)
      stamps.insert(stamps.end(), cells.files().begin(), cells.files().end());
  }
  return stamps;
}

absl::Status CheckAll(const Roots& roots,
                      const std::vector<linked::Stamp>& stamps) {
  const RootScope scope(roots);
  for (const linked::Stamp& stamp : stamps)
    CROUPIER_RETURN_IF_ERROR(CheckUnchanged(stamp));
  return absl::OkStatus();
}

absl::Status CheckSums(const linked::Location& location,
                       const v1::Schema& schema,
                       std::span<const ColumnSpec> specs,
                       const Partition& read) {
  const int64_t each = location.checksums_size() / schema.fields_size();
  for (size_t i = 0; i < specs.size(); ++i) {
    const int field = specs[i].id - ColumnSpec::kFirstField;
    for (int64_t row = 0; row < each; ++row) {
      if (ChecksumOf(specs[i], read.chunks[i], row,
                     each == 1 ? location.rows() : row + 1) !=
          location.checksums(static_cast<int>(field * each + row)))
        return Invalid("from row ", location.first_row() + row + 1,
                       " on, the field ", Quote(schema.fields(field).name()),
                       " does not match its checksum");
    }
  }
  return absl::OkStatus();
}

}  // namespace

uint64_t ChecksumOf(const ColumnSpec& spec, const Chunk& chunk, int64_t first,
                    int64_t end) {
  const int64_t begin = chunk.Offset(spec, first);
  Fingerprint hash = Fingerprint::Of(
      {chunk.values + begin, chunk.values + chunk.Offset(spec, end)});
  if (spec.nullable) hash = hash.Then({chunk.nulls + first, chunk.nulls + end});
  if (spec.variable && end - first > 1)
    hash = hash.Then({chunk.ends + 4 * first, chunk.ends + 4 * end});
  return Load<uint64_t>(hash.bytes().data());
}

LocationReader::LocationReader(Roots roots, int64_t most_bytes)
    : roots_(std::move(roots)),
      most_bytes_(std::clamp(most_bytes, 64 * kMiB, kMaxBatchBytes)),
      parquet_(std::make_unique<ParquetRuns>()) {}

LocationReader::~LocationReader() = default;

absl::StatusOr<Partition> LocationReader::DecodeWithin(
    int64_t bytes, const File& file, const linked::Recipe& recipe,
    const linked::Location& location, const v1::Schema& schema,
    const std::vector<int>& fields) const {
  {
    auto free = [&]() ABSL_SHARED_LOCKS_REQUIRED(mutex_) {
      return reserved_ + bytes <= most_bytes_;
    };
    absl::MutexLock turn(turn_);
    absl::MutexLock lock(mutex_, absl::Condition(&free));
    reserved_ += bytes;
  }
  const absl::Cleanup release = [&] {
    absl::MutexLock lock(mutex_);
    reserved_ -= bytes;
  };
  const ColumnSet columns(schema, false, false, false, fields);
  const PoolScope pool(bytes);
  // Only Parquet's buffers hold nothing but the rows that were asked for.
  ChunkMaker maker(columns, location, bytes,
                   location.has_parquet() ? pool.pool() : nullptr);
  if (location.kept().empty()) {
    CROUPIER_RETURN_IF_ERROR(
        Decode(file, recipe, location, schema, fields, *parquet_, maker));
  } else {
    v1::Samples samples;
    samples.set_count(location.rows());
    for (const int field : fields)
      *samples.add_fields() =
          std::ranges::find(location.kept(), field, &linked::KeptField::field)
              ->values();
    CROUPIER_RETURN_IF_ERROR(maker.Add(std::move(samples)));
  }
  return std::move(maker).Finish();
}

absl::StatusOr<Partition> LocationReader::ReadFields(
    const linked::Recipe& recipe, const linked::Location& location,
    const v1::Schema& schema, const std::vector<int>& fields) const {
  const RootScope scope(roots_);
  CROUPIER_ASSIGN_OR_RETURN(
      File file, KnownFile(location.file().name(), location.file().size()));
  file.inner = location.inner();
  std::vector<const linked::Cells*> cells;
  std::vector<int> others;
  for (const int field : fields) {
    const auto found =
        std::ranges::find(location.cells(), field, &linked::Cells::field);
    if (found == location.cells().end()) {
      others.push_back(field);
    } else {
      cells.push_back(&*found);
    }
  }
  CROUPIER_ASSIGN_OR_RETURN(Partition read,
                            ReadCells(file, schema, cells, location.rows()));
  if (others.empty()) return read;

  // The pages, their decoded values and a copy of those are held at once. An
  // estimate can be wrong, so a read that passes it gets all that there is.
  const linked::ArrowBatch& batch = location.arrow();
  const int64_t bytes = location.variable_bytes() +
                        location.rows() * FixedSampleBytes(schema) +
                        (batch.in_parts() ? 0 : batch.body_bytes());
  const int64_t likely = std::min(3 * bytes + 8 * kMiB, most_bytes_);
  absl::StatusOr<Partition> decoded =
      DecodeWithin(likely, file, recipe, location, schema, others);
  if (absl::IsResourceExhausted(decoded.status()) && likely < most_bytes_)
    decoded = DecodeWithin(most_bytes_, file, recipe, location, schema, others);
  CROUPIER_ASSIGN_OR_RETURN(const Partition made, std::move(decoded));
  for (size_t i = 0, next = 0; i < fields.size(); ++i) {
    if (next < others.size() && fields[i] == others[next])
      read.chunks.insert(read.chunks.begin() + static_cast<int64_t>(i),
                         made.chunks[next++]);
  }
  read.memory.insert(read.memory.end(), made.memory.begin(), made.memory.end());
  read.bytes += made.bytes;
  return read;
}

absl::StatusOr<Partition> LocationReader::Read(const linked::Recipe& recipe,
                                               const linked::Location& location,
                                               const v1::Schema& schema,
                                               const ColumnSet& columns,
                                               std::optional<int> row) const {
  if (row) return Read(recipe, OneRow(location, schema, *row), schema, columns);
  const std::span specs =
      std::span(columns.specs()).last(columns.schema().fields_size());
  std::vector<int> fields(specs.size());
  std::ranges::transform(specs, fields.begin(), [](const ColumnSpec& spec) {
    return spec.id - ColumnSpec::kFirstField;
  });
  absl::StatusOr<Partition> read = ReadFields(recipe, location, schema, fields);
  // The check comes after the read, so that it covers all of the read. A change
  // is also the true cause of any error.
  std::vector<linked::Stamp> stamps = StampsOf(recipe, location, fields);
  CROUPIER_RETURN_IF_ERROR(CheckAll(roots_, stamps));
  const absl::Status status =
      read.ok() ? CheckSums(location, schema, specs, *read) : read.status();
  const bool remote = location.file().name().starts_with("s3://");
  if (status.ok()) {
    // To ask S3 again would take as long as to read the partition.
    if (!remote)
      read->watches.push_back(
          std::make_shared<Watch>([this, stamps = std::move(stamps)] {
            return CheckAll(roots_, stamps);
          }));
    return read;
  }
  const std::string file =
      "the linked file " + QuotePath(location.file().name());
  if (absl::IsResourceExhausted(status))
    return OverLimit(
        file, ": from row ", location.first_row() + 1,
        " on, a sample is past the limit, or decoding a partition takes more "
        "than ",
        FormatBytes(most_bytes_),
        "; write smaller row groups or batches, or raise the server's --cache");
  if (absl::IsPermissionDenied(status)) return Annotate(status, file);
  const bool passing =
      remote && absl::StrContains(status.message(), "AWS Error");
  return Error(
      passing ? absl::StatusCode::kUnavailable : absl::StatusCode::kDataLoss,
      file, ": ", status.message());
}

}  // namespace croupier::ingest
