#include "formats/link/indexer.h"

#include "absl/numeric/int128.h"
#include "base/limits.h"
#include "base/text.h"
#include "formats/files/stamps.h"
#include "formats/link/references.h"
#include "samples/pieces.h"
#include "samples/schema.h"

namespace croupier::ingest {
namespace {

// Calls `visit` with each value of a column of text or bytes.
void ForEachValue(const v1::Column& column,
                  absl::FunctionRef<void(std::string_view)> visit) {
  const std::string values(column.values());
  size_t at = 0;
  for (const uint32_t length : column.lengths())
    visit(std::string_view(values).substr(std::exchange(at, at + length),
                                          length));
}

}  // namespace

Indexer::Indexer(const Settings& settings, const Input& input,
                 std::vector<linked::LinkedFile> files,
                 const LocationReader& reader, const IndexSink& sink)
    : settings_(settings),
      input_(input),
      reader_(reader),
      sink_(sink),
      files_(std::move(files)),
      recipe_(input.recipe),
      schema_(input.schema) {
  if (!settings.link->by_reference) schema_.clear_fields();
}

bool Indexer::IsReference(int field) const {
  return recipe_.fields(field) >= 0 &&
         recipe_.columns(recipe_.fields(field)).reference();
}

absl::Status Indexer::FindRawField() {
  raw_field_.reset();
  if (!layout_.raw) return absl::OkStatus();
  const absl::StatusOr<int> found =
      FindField(input_.schema, layout_.raw->name());
  if (!found.ok()) return absl::OkStatus();
  v1::Field field = input_.schema.fields(*found);
  field.clear_nullable();
  if (DescribeType(field) == DescribeType(*layout_.raw)) {
    raw_field_ = *found;
  } else if (settings_.format != Format::kNumpy) {
    return Conflict("schema mismatch: the field ", Quote(field.name()), " is ",
                    DescribeType(field), ", and the file has ",
                    DescribeType(*layout_.raw), "; only an ingest converts it");
  }
  return absl::OkStatus();
}

absl::Status Indexer::BeginFile(size_t index, FileLayout layout) {
  CROUPIER_RETURN_IF_ERROR(EndFile());
  if (!file_) {
    recipe_.set_arrow_schema(layout.arrow_schema);
    recipe_hash_ = Fingerprint::Of(recipe_.SerializeAsString());
  }
  file_ = index;
  layout_ = std::move(layout);
  reads_rows_ &= layout_.reads_rows;
  next_location_ = 0;
  rows_ = 0;

  // Besides the file, the hash covers whatever changes the values and not the
  // schema.
  linked::LinkedFile& file = files_[index];
  Fingerprint content = Fingerprint::Of(file.content())
                            .Then(layout_.summary)
                            .Then(settings_.columns.timestamp_unit);
  for (const int column : recipe_.joined())
    content = content.Then(recipe_.columns(column).name());
  file.set_content(content.bytes());
  common_.Clear();
  common_.set_recipe(recipe_hash_.bytes());
  *common_.mutable_file() = file.stamp();
  common_.set_inner(settings_.files[index].inner);
  common_.set_content(file.content());
  for (const File& other : layout_.beside)
    *common_.add_beside() = StampOf(other);
  return FindRawField();
}

absl::Status Indexer::EndFile() {
  if (!file_) return absl::OkStatus();
  if (settings_.link->by_reference) CROUPIER_RETURN_IF_ERROR(EndReferences());
  if (next_location_ < layout_.locations.size())
    return Invalid(QuotePath(common_.file().name()),
                   " is damaged or has changed: it lacks rows");
  sink_.add_file(std::move(files_[*file_]));
  return absl::OkStatus();
}

absl::StatusOr<std::string> Indexer::Finish() {
  CROUPIER_RETURN_IF_ERROR(EndFile());
  return recipe_.SerializeAsString();
}

absl::Status Indexer::Write(v1::Samples samples) {
  if (samples.count() == 0) return absl::OkStatus();
  if (!settings_.link->by_reference) {
    samples.clear_fields();
    return WriteByLayout(samples);
  }
  for (int i = 0; i < schema_.fields_size(); ++i) {
    if (schema_.fields(i).nullable())
      samples.mutable_fields(i)->mutable_nulls()->resize(samples.count());
  }
  CROUPIER_RETURN_IF_ERROR(CheckShape(schema_, samples));
  return WriteByReference(samples);
}

absl::Status Indexer::WriteByLayout(const v1::Samples& samples) {
  for (SampleCutter cutter(schema_, samples); !cutter.done();) {
    if (next_location_ == layout_.locations.size())
      return Invalid(
          "it is damaged or has changed: it has more rows than it announces");
    linked::Location& location = layout_.locations[next_location_];
    Join(cutter.Take(location.rows() - pending_.count(), INT64_MAX), pending_);
    if (pending_.count() < location.rows()) continue;
    ++next_location_;
    if (raw_field_) {
      location.mutable_cells(0)->set_field(*raw_field_);
    } else {
      location.clear_cells();
    }
    CROUPIER_RETURN_IF_ERROR(EndPartition(std::move(location)));
  }
  return absl::OkStatus();
}

absl::Status Indexer::WriteByReference(const v1::Samples& samples) {
  std::vector<int64_t> sizes(samples.count(), FixedSampleBytes(schema_));
  for (int i = 0; i < schema_.fields_size(); ++i) {
    auto size = sizes.begin();
    if (!IsReference(i)) {
      for (const int64_t length : samples.fields(i).lengths())
        *size++ += length * RowBytes(schema_.fields(i));
    } else if (schema_.fields(i).encoding() != v1::Field::PLAIN ||
               schema_.fields(i).dtype() != v1::DTYPE_UNSPECIFIED) {
      return Conflict("schema mismatch: only an ingest converts files to ",
                      DescribeType(schema_.fields(i)));
    } else {
      ForEachValue(samples.fields(i), [&](std::string_view reference) {
        *size++ += std::max<int64_t>(SizeOfReference(reference), 0);
      });
    }
  }
  const v1::PartitionRule& rule = settings_.link->rule;
  SampleCutter cutter(schema_, samples);
  int64_t waiting = 0;
  for (const int64_t size : sizes) {
    if (size > kMaxSampleBytes)
      return OverLimit("a sample is larger than the limit of ",
                       FormatBytes(kMaxSampleBytes));
    if (pending_.count() + waiting == rule.max_samples() ||
        pending_bytes_ + size > rule.max_bytes()) {
      Join(cutter.Take(std::exchange(waiting, 0), INT64_MAX), pending_);
      CROUPIER_RETURN_IF_ERROR(EndReferences());
    }
    ++waiting;
    pending_bytes_ += size;
  }
  Join(cutter.Take(waiting, INT64_MAX), pending_);
  return absl::OkStatus();
}

absl::Status Indexer::EndReferences() {
  if (pending_.count() == 0) return absl::OkStatus();
  linked::Location location;
  location.set_rows(pending_.count());
  location.set_first_row(rows_);
  for (int i = 0; i < schema_.fields_size(); ++i) {
    // With nothing but nulls, a field is stored as if these files had lacked
    // it.
    if (!IsReference(i) || pending_.fields(i).values().empty()) {
      linked::KeptField& kept = *location.add_kept();
      kept.set_field(i);
      *kept.mutable_values() = pending_.fields(i);
      continue;
    }
    linked::Cells& cells = *location.add_cells();
    cells.set_field(i);
    ForEachValue(pending_.fields(i), [&](std::string_view reference) {
      AddReference(reference, cells);
    });
    // A folder is as new as the newest of its files.
    linked::Stamp& stamp = *files_[file_.value_or(0)].mutable_stamp();
    for (const linked::Stamp& own : cells.files())
      stamp.set_modified(std::max(stamp.modified(), own.modified()));
  }
  pending_.clear_fields();
  pending_bytes_ = 0;
  return EndPartition(std::move(location));
}

std::vector<int64_t> Indexer::FieldBytes(
    const linked::Location& location) const {
  const auto& fields = input_.schema.fields();
  std::vector<int64_t> bytes(fields.size(), -1);
  for (int i = 0; i < fields.size(); ++i) {
    if (!IsVariable(fields[i]))
      bytes[i] = location.rows() * RowBytes(fields[i]);
  }
  for (const linked::KeptField& kept : location.kept())
    bytes[kept.field()] = std::ssize(kept.values().values());
  for (const linked::Cells& cells : location.cells()) {
    if (bytes[cells.field()] >= 0) continue;
    bytes[cells.field()] = 0;
    for (const int64_t size : cells.sizes())
      bytes[cells.field()] += std::max<int64_t>(size, 0);
  }
  // Each other field gets its column's share of the partition, which it splits
  // with the other parts of that column. With no shares, all fields split it.
  std::map<std::string, std::vector<int>> unknown;
  for (int i = 0; i < fields.size(); ++i) {
    if (bytes[i] < 0)
      unknown[layout_.shares.empty() ? ""
                                     : recipe_.columns(recipe_.fields(i)).top()]
          .push_back(i);
  }
  absl::int128 total = 1;
  for (const auto& [top, share] : layout_.shares) total += share;
  for (const auto& [top, parts] : unknown) {
    const auto share = layout_.shares.find(top);
    const absl::int128 own = layout_.shares.empty()          ? total
                             : share == layout_.shares.end() ? 0
                                                             : share->second;
    for (const int part : parts)
      bytes[part] = static_cast<int64_t>(own * location.variable_bytes() /
                                         total / std::ssize(parts));
  }
  return bytes;
}

absl::Status Indexer::ReadThrough(linked::Location& location,
                                  int64_t bytes) const {
  const ColumnSet columns(input_.schema);
  CROUPIER_ASSIGN_OR_RETURN(
      const Partition read,
      reader_.Read(recipe_, location, input_.schema, columns));
  if (!recipe_.options().checksum()) return absl::OkStatus();
  const int64_t rows = location.rows();
  const int64_t each =
      bytes / rows >= kLargeRowBytes / 4 && layout_.reads_rows ? 1 : rows;
  const std::span specs = std::span(columns.specs()).last(read.chunks.size());
  for (size_t i = 0; i < specs.size(); ++i) {
    for (int64_t row = 0; row < rows; row += each)
      location.add_checksums(
          ChecksumOf(specs[i], read.chunks[i], row, row + each));
  }
  return absl::OkStatus();
}

absl::Status Indexer::EndPartition(linked::Location location) {
  if (!location.arrow().in_parts() &&
      location.arrow().body_bytes() > reader_.most_bytes() / 2)
    return OverLimit("a batch of ", FormatBytes(location.arrow().body_bytes()),
                     " is too large to be read in place: write smaller "
                     "batches, ingest it, or raise the server's --cache");
  location.MergeFrom(common_);
  rows_ += location.rows();
  const std::vector<int64_t> bytes = FieldBytes(location);
  location.set_variable_bytes(0);
  for (int i = 0; i < input_.schema.fields_size(); ++i) {
    if (IsVariable(input_.schema.fields(i)))
      location.set_variable_bytes(location.variable_bytes() + bytes[i]);
  }
  if (!bytes.empty() && (input_.needs_trial || recipe_.options().checksum()))
    CROUPIER_RETURN_IF_ERROR(
        ReadThrough(location, std::reduce(bytes.begin(), bytes.end())));
  return sink_.add_partition(location, std::exchange(pending_, {}), bytes);
}

}  // namespace croupier::ingest
