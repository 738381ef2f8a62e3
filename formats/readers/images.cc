#include "formats/readers/images.h"

#include <arrow/array/builder_primitive.h>

#include <algorithm>
#include <array>
#include <functional>
#include <utility>

#include "absl/strings/match.h"
#include "formats/arrow_status.h"
#include "formats/files/folder.h"
#include "formats/link/references.h"
#include "formats/table/row_builder.h"
#include "formats/table/tables.h"

namespace croupier::ingest {
namespace {

struct Classes {
  std::vector<File> folders;
  // The images of a folder that has no class subfolders.
  std::vector<File> unlabelled;
  int64_t bytes = 0;
};

absl::Status WalkShown(const File& folder, LeftOut& hidden,
                       absl::FunctionRef<absl::Status(const File&)> visit) {
  return WalkFolder(folder, visit,
                    std::bind_front(&LeftOut::RemoveHidden, &hidden));
}

absl::StatusOr<Classes> FindClasses(const Settings& settings,
                                    const File& root) {
  Classes classes;
  LeftOut others;
  int64_t labelled = 0;
  auto check = [&](const File& file) {
    classes.bytes += file.size;
    if (file.size == 0) return Invalid(Quote(file.inner), " is empty");
    if (file.size <= kMaxSampleBytes) return absl::OkStatus();
    return OverLimit(Quote(file.inner), " is larger than the limit of ",
                     FormatBytes(kMaxSampleBytes), " for a sample");
  };
  std::vector<std::string> names;
  CROUPIER_ASSIGN_OR_RETURN(std::vector<File> entries, ListFolder(root));
  LeftOut hidden;
  CROUPIER_RETURN_IF_ERROR(hidden.RemoveHidden(root, entries));
  for (const File& entry : entries) {
    if (!entry.is_folder) {
      if (IsImageName(entry.name)) {
        classes.unlabelled.push_back(entry);
      } else {
        others.Add(entry.inner);
      }
      continue;
    }
    const int64_t before = labelled;
    CROUPIER_RETURN_IF_ERROR(WalkShown(entry, hidden, [&](const File& file) {
      if (!IsImageName(file.name)) {
        others.Add(file.inner);
        return absl::OkStatus();
      }
      ++labelled;
      return check(file);
    }));
    if (labelled == before)
      settings.note(
          Quote(entry.name) +
          " has no images, and counts as a class, as it does for torchvision");
    classes.folders.push_back(entry);
    names.push_back(entry.inner);
  }
  hidden.Note(settings, root, "hidden files and folders");
  others.Note(settings, root, "files that are no images");
  if (labelled == 0) {
    if (classes.unlabelled.empty()) return Invalid("the folder has no images");
    classes.folders.clear();
    for (const File& file : classes.unlabelled)
      CROUPIER_RETURN_IF_ERROR(check(file));
    settings.note(
        absl::StrCat(Quote(root.name),
                     " has no subfolders of images, so there are no labels"));
    return classes;
  }
  LeftOut classless;
  for (const File& file : std::exchange(classes.unlabelled, {}))
    classless.Add(file.inner);
  classless.Note(settings, root, "images outside the classes' folders");
  NoteMixedSplits(settings, root, names);
  return classes;
}

absl::Status Read(const Settings& settings, const Classes& classes,
                  RowBuilder rows, bool with_bytes) {
  bool more = true;
  int64_t done = 0;
  auto add = [&](const File& file,
                 std::optional<int64_t> label) -> absl::Status {
    if (!more || !IsImageName(file.name)) return absl::OkStatus();
    if (with_bytes) {
      CROUPIER_ASSIGN_OR_RETURN(
          const std::string bytes,
          settings.link != nullptr
              ? ReferenceTo(file)
              : Annotate(ReadAt(file, 0, file.size), Quote(file.inner)));
      CROUPIER_RETURN_IF_ERROR(rows.AddString(0, bytes));
    }
    CROUPIER_RETURN_IF_ERROR(rows.AddString(1, file.inner));
    if (label)
      CROUPIER_RETURN_IF_ERROR(FromArrow(
          static_cast<arrow::Int64Builder&>(rows.column(2)).Append(*label)));
    done += file.size;
    CROUPIER_ASSIGN_OR_RETURN(more,
                              rows.EndRow(Quote(file.inner), file.size, done));
    return absl::OkStatus();
  };
  for (const File& file : classes.unlabelled)
    CROUPIER_RETURN_IF_ERROR(add(file, std::nullopt));
  LeftOut hidden;
  for (int64_t label = 0; label < std::ssize(classes.folders); ++label)
    CROUPIER_RETURN_IF_ERROR(
        WalkShown(classes.folders[label], hidden,
                  [&](const File& file) { return add(file, label); }));
  return rows.Flush().status();
}

Table TableOf(const Settings& settings, const Classes& classes) {
  arrow::FieldVector fields = {
      AsReferences(settings, arrow::field("image", arrow::large_binary())),
      arrow::field("path", arrow::large_utf8())};
  v1::ExportedColumn label;
  label.set_role(v1::ExportedColumn::LABEL);
  for (const File& folder : classes.folders)
    label.add_label_names(folder.inner);
  if (!classes.folders.empty())
    fields.push_back(WithHint(arrow::field("label", arrow::int64()), label));
  const auto schema = arrow::schema(fields);
  auto read = [&settings, &classes, schema](
                  const std::set<std::string>& wanted,
                  const RowVisitor& visit) -> absl::Status {
    CROUPIER_ASSIGN_OR_RETURN(RowBuilder rows, RowBuilder::Make(schema, visit));
    return Read(settings, classes, std::move(rows), wanted.contains("image"));
  };
  return {schema, std::move(read), [](const Column&) { return false; }};
}

}  // namespace

bool IsImageName(std::string_view name) {
  return std::ranges::any_of(std::array{".bmp", ".jpeg", ".jpg", ".pgm", ".png",
                                        ".ppm", ".tif", ".tiff", ".webp"},
                             [name](const char* ending) {
                               return absl::EndsWithIgnoreCase(name, ending);
                             });
}

absl::StatusOr<Input> OpenImages(const Settings& settings) {
  // In this copy of the settings, each folder's size is the total size of its
  // images, so that progress can be shown.
  auto sized = std::make_shared<Settings>(settings);
  auto all = std::make_shared<std::vector<Classes>>();
  for (File& root : sized->files) {
    CROUPIER_ASSIGN_OR_RETURN(
        all->emplace_back(),
        Annotate(FindClasses(settings, root), Quote(root.name)));
    root.size = all->back().bytes;
  }
  return OpenTables(*sized, TablesOfFiles(*sized, [sized, all](size_t index) {
    return TableOf(*sized, (*all)[index]);
  }));
}

}  // namespace croupier::ingest
