#include "formats/link/location_reader.h"

#include <numeric>
#include <vector>

#include "base/limits.h"
#include "base/text.h"
#include "formats/files/stamps.h"
#include "formats/link/cells.h"
#include "formats/link/options.h"
#include "formats/readers/ipc_batches.h"
#include "formats/readers/json_lines.h"
#include "formats/readers/npy.h"
#include "formats/readers/parquet_runs.h"
#include "formats/table/converter.h"
#include "formats/table/hive.h"
#include "samples/partition_builder.h"
#include "samples/pieces.h"
#include "samples/schema.h"

namespace croupier::ingest {
namespace {

using Write = std::function<absl::Status(v1::Samples)>;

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

// Converts the rows as an ingest would have, by the plan that the recipe keeps.
absl::Status Decode(const File& file, const linked::Recipe& recipe,
                    const linked::Location& location, const v1::Schema& schema,
                    const std::vector<int>& fields, ParquetRuns& parquet,
                    const Write& write) {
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
  CROUPIER_RETURN_IF_ERROR(AddFolderColumns(file, texts, table));
  Vocabulary vocabulary(settings, /*careful=*/false);
  std::set<size_t> rounded;
  return ConvertTable(table,
                      {settings, survey, plan, {write}, vocabulary, rounded});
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

  const ColumnSet columns(schema, false, false, false, others);
  PartitionBuilder builder(columns);
  auto write = [&](v1::Samples samples) -> absl::Status {
    // The builder's errors name a key, for which the row's number stands.
    for (int64_t i = 0; i < samples.count(); ++i)
      samples.add_keys(location.first_row() + builder.samples() + i);
    CROUPIER_RETURN_IF_ERROR(CheckShape(columns.schema(), samples));
    if (builder.bytes() + PayloadBytes(samples) > most_bytes_)
      return OverLimit("it is too large");
    return builder.Add(samples);
  };
  if (location.kept().empty()) {
    const PoolScope pool(most_bytes_);
    CROUPIER_RETURN_IF_ERROR(
        Decode(file, recipe, location, schema, others, *parquet_, write));
  } else {
    v1::Samples samples;
    samples.set_count(location.rows());
    for (const int field : others)
      *samples.add_fields() =
          std::ranges::find(location.kept(), field, &linked::KeptField::field)
              ->values();
    CROUPIER_RETURN_IF_ERROR(write(std::move(samples)));
  }
  if (builder.samples() != location.rows())
    return Invalid("it has ", builder.samples(), " rows where ",
                   location.rows(), " were linked");
  const Partition built = std::move(builder).Release();
  // The builder's first column has the keys.
  for (size_t i = 0, next = 1; i < fields.size(); ++i) {
    if (next <= others.size() && fields[i] == others[next - 1])
      read.chunks.insert(read.chunks.begin() + static_cast<int64_t>(i),
                         built.chunks[next++]);
  }
  read.memory.insert(read.memory.end(), built.memory.begin() + 1,
                     built.memory.end());
  read.bytes += built.bytes - 8 * location.rows();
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
