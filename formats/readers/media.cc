#include "formats/readers/media.h"

#include <arrow/array/builder_binary.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <filesystem>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "base/fingerprint.h"
#include "formats/arrow_status.h"
#include "formats/cells.h"
#include "formats/column_names.h"
#include "formats/link/references.h"
#include "formats/readers/images.h"
#include "formats/table/as_text.h"

namespace croupier::ingest {
namespace {

// A column of file names, and the two columns that it becomes.
struct FileColumn {
  std::string column;
  std::string bytes;
  std::string path;
};

// The paths that the tables have named so far.
using Named = absl::flat_hash_set<Fingerprint>;

// Returns the path within the table's folder that a cell names.
absl::StatusOr<std::string> PathOf(const arrow::LargeStringArray& names,
                                   int64_t row) {
  const std::filesystem::path path =
      std::filesystem::path(
          absl::StrReplaceAll(Trim(names.IsNull(row) ? "" : names.GetView(row)),
                              {{"\\", "/"}}))
          .lexically_normal();
  if (path.empty()) return Invalid("it names no file");
  if (path.is_absolute() || *path.begin() == ".." ||
      absl::StrContains(path.native(), '\0'))
    return Invalid(Quote(path.native()), " lies outside the table's folder");
  return path.native();
}

absl::StatusOr<std::string> Load(const std::string& name, bool reference) {
  CROUPIER_ASSIGN_OR_RETURN(const File file, FindFile(name));
  if (file.is_folder || file.size == 0)
    return Invalid("it is empty, or a folder");
  if (file.size > kMaxSampleBytes)
    return OverLimit("it is larger than the limit of ",
                     FormatBytes(kMaxSampleBytes), " for a sample");
  return reference ? ReferenceTo(file) : ReadAt(file, 0, file.size);
}

// Adds the sources' columns to the rows of one table, a few files at a time.
class Joiner {
 public:
  Joiner(const File& table, const std::vector<FileColumn>& sources,
         const std::set<std::string>& wanted, Named& named, bool references)
      : table_(table),
        sources_(sources),
        wanted_(wanted),
        named_(named),
        references_(references) {}

  absl::StatusOr<bool> Visit(const Rows& rows, const RowVisitor& visit) {
    std::vector<Part> parts(sources_.size());
    for (size_t i = 0; i < sources_.size(); ++i) {
      CROUPIER_ASSIGN_OR_RETURN(
          parts[i].names,
          AsText(rows.batch->GetColumnByName(sources_[i].column)));
    }
    for (int64_t first = 0, end = 0; first < rows.batch->num_rows();
         first = end) {
      for (bytes_ = 0; end < rows.batch->num_rows() && bytes_ < kMiB; ++end) {
        for (size_t i = 0; i < sources_.size(); ++i)
          CROUPIER_RETURN_IF_ERROR(
              Annotate(Add(sources_[i], end, parts[i]),
                       absl::StrCat(rows.place(end), ", column ",
                                    Quote(sources_[i].column))));
      }
      auto batch = rows.batch->Slice(first, end - first);
      for (size_t i = 0; i < sources_.size(); ++i) {
        CROUPIER_ASSIGN_OR_RETURN(const ArrayPtr bytes,
                                  Unwrap(parts[i].bytes.Finish()));
        CROUPIER_ASSIGN_OR_RETURN(const ArrayPtr paths,
                                  Unwrap(parts[i].paths.Finish()));
        CROUPIER_ASSIGN_OR_RETURN(
            batch, Unwrap(batch->AddColumn(0, sources_[i].bytes, bytes)));
        CROUPIER_ASSIGN_OR_RETURN(
            batch, Unwrap(batch->AddColumn(0, sources_[i].path, paths)));
      }
      CROUPIER_ASSIGN_OR_RETURN(
          const bool more,
          visit({batch, [&](int64_t row) { return rows.place(first + row); },
                 rows.done}));
      if (!more) return false;
    }
    return true;
  }

 private:
  struct Part {
    ArrayPtr names;
    arrow::LargeBinaryBuilder bytes;
    arrow::LargeStringBuilder paths;
  };

  absl::Status Add(const FileColumn& source, int64_t row, Part& part) {
    CROUPIER_ASSIGN_OR_RETURN(
        const std::string path,
        PathOf(static_cast<const arrow::LargeStringArray&>(*part.names), row));
    const std::string name = table_.folder() + path;
    std::string contents;
    if (wanted_.contains(source.bytes)) {
      CROUPIER_ASSIGN_OR_RETURN(contents,
                                Annotate(Load(name, references_), Quote(path)));
      named_.insert(Fingerprint::Of(name));
    }
    bytes_ += std::ssize(contents);
    CROUPIER_RETURN_IF_ERROR(FromArrow(part.bytes.Append(contents)));
    return FromArrow(part.paths.Append(
        table_.inner.substr(0, table_.inner.rfind('/') + 1) + path));
  }

  const File& table_;
  const std::vector<FileColumn>& sources_;
  const std::set<std::string>& wanted_;
  Named& named_;
  const bool references_;
  int64_t bytes_ = 0;
};

absl::StatusOr<Table> Join(const Settings& settings, size_t index,
                           const Table& table,
                           const std::shared_ptr<Named>& named) {
  const Media media = settings.media.value_or(Media());
  std::vector<FileColumn> sources;
  arrow::FieldVector fields;
  for (const auto& field : table.schema->fields()) {
    const std::string name = ColumnName(field->name());
    if (name != "file_name" && !name.ends_with("_file_name")) {
      fields.push_back(field);
      continue;
    }
    const std::string own(name == "file_name"
                              ? media.field
                              : absl::StripSuffix(name, "_file_name"));
    const FileColumn& source =
        sources.emplace_back(field->name(), own, own + ".path");
    fields.push_back(AsReferences(
        settings, arrow::field(source.bytes, arrow::large_binary())));
    fields.push_back(arrow::field(source.path, arrow::large_utf8()));
  }
  if (sources.empty())
    return Invalid(
        "it has no column \"file_name\" to name the files beside it; with "
        "--format, "
        "the table or the images go in alone");
  auto read = [&settings, index, table, sources, named, media](
                  const std::set<std::string>& wanted,
                  const RowVisitor& visit) -> absl::Status {
    std::set<std::string> needed = wanted;
    for (const FileColumn& source : sources) needed.insert(source.column);
    Joiner joiner(settings.files[index], sources, wanted, *named,
                  settings.link != nullptr);
    CROUPIER_RETURN_IF_ERROR(table.read(
        needed, [&](const Rows& rows) { return joiner.Visit(rows, visit); }));
    if (index + 1 == settings.files.size() && !named->empty() &&
        std::ssize(*named) < media.files)
      settings.note(absl::StrCat("files that no table names are left out: ",
                                 media.files - std::ssize(*named)));
    return absl::OkStatus();
  };
  auto has_nulls = [sources](const Column& column) {
    return std::ranges::any_of(sources,
                               [&](const FileColumn& source) {
                                 return column.top == source.bytes ||
                                        column.top == source.path;
                               })
               ? std::optional(false)
               : std::nullopt;
  };
  return Table{arrow::schema(fields, table.schema->metadata()), read,
               has_nulls};
}

}  // namespace

std::string_view MediaKind(std::string_view name) {
  auto ends_in = [name](std::initializer_list<const char*> endings) {
    return std::ranges::any_of(endings, [name](const char* ending) {
      return absl::EndsWithIgnoreCase(name, ending);
    });
  };
  if (IsImageName(name) || ends_in({".avif", ".gif", ".heic"})) return "image";
  if (ends_in(
          {".aac", ".aiff", ".flac", ".m4a", ".mp3", ".ogg", ".opus", ".wav"}))
    return "audio";
  return ends_in({".avi", ".mkv", ".mov", ".mp4", ".webm"}) ? "video" : "";
}

bool IsMetadataName(std::string_view name) {
  const std::string lower = absl::AsciiStrToLower(name);
  return lower == "metadata.csv" || lower == "metadata.jsonl" ||
         lower == "metadata.parquet";
}

TableOpener WithMedia(const Settings& settings, TableOpener open) {
  return [&settings, open = std::move(open), named = std::make_shared<Named>()](
             size_t index) -> absl::StatusOr<Table> {
    CROUPIER_ASSIGN_OR_RETURN(const Table table, open(index));
    return Join(settings, index, table, named);
  };
}

}  // namespace croupier::ingest
