#include "formats/find_input.h"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "absl/strings/match.h"
#include "base/status.h"
#include "base/text.h"
#include "formats/files/folder.h"
#include "formats/files/input_file.h"
#include "formats/raw/idx.h"
#include "formats/raw/modyn.h"
#include "formats/raw/npy_header.h"
#include "formats/readers/images.h"

namespace croupier::ingest {
namespace {

constexpr std::pair<std::string_view, Format> kEndings[] = {
    {".arrow", Format::kArrow},      {".arrows", Format::kArrow},
    {".feather", Format::kArrow},    {".ipc", Format::kArrow},
    {".csv", Format::kCsv},          {".tab", Format::kCsv},
    {".tsv", Format::kCsv},          {".txt", Format::kCsv},
    {".json", Format::kJsonLines},   {".jsonl", Format::kJsonLines},
    {".ndjson", Format::kJsonLines}, {".npy", Format::kNumpy},
    {".npz", Format::kNumpy},        {".parquet", Format::kParquet},
    {".pq", Format::kParquet},       {".tar", Format::kWebDataset}};

std::optional<Format> FormatByName(std::string_view name) {
  if (IsImageName(name)) return Format::kImages;
  const std::string ending = EndingOf(name);
  for (const auto& [known, format] : kEndings) {
    if (ending == known) return format;
  }
  return std::nullopt;
}

// Returns whether the name has an ending that a folder's notes and settings
// files have too.
bool MayBeNotes(std::string_view name) {
  return EndingOf(name) == ".txt" || EndingOf(name) == ".json" ||
         EndingOf(name) == ".md";
}

// Returns whether the file is named as Spark and Hugging Face name files that
// are not part of the data.
bool IsHidden(const File& file) {
  const std::string_view name = file.base_name();
  return name.starts_with('.') ||
         (name.starts_with('_') && !absl::StrContains(name, '=')) ||
         (name.starts_with("cache-") && name.ends_with(".arrow"));
}

absl::StatusOr<Format> FormatOfFile(const Settings& settings,
                                    const File& file) {
  if (const std::optional<Format> format = FormatByName(file.name))
    return *format;
  CROUPIER_ASSIGN_OR_RETURN(InputFile input, InputFile::Open(file));
  std::string start;
  CROUPIER_RETURN_IF_ERROR(input.Read(262, start).status());
  if (start.starts_with(kNpyMagic)) return Format::kNumpy;
  if (!settings.labels_files.empty() || IsIdxMagic(start.substr(0, 4)))
    return Format::kIdx;
  if (start.starts_with("PAR1")) return Format::kParquet;
  if (start.starts_with("ARROW1")) return Format::kArrow;
  if (start.size() == 262 && start.ends_with("ustar"))
    return Format::kWebDataset;
  return Invalid(
      "its format is unknown: give --format, --record-size for binary records, "
      "or --sequence-length for tokens");
}

absl::StatusOr<Format> FormatOfFolder(const File& folder) {
  // Each map holds the name of one example file for each format.
  std::map<Format, std::string> data;
  std::map<Format, std::string> notes;
  CROUPIER_RETURN_IF_ERROR(WalkFolder(
      folder,
      [&](const File& file) {
        const std::optional<Format> format = FormatByName(file.name);
        if (format && !IsHidden(file))
          (MayBeNotes(file.name) ? notes : data)
              .try_emplace(*format, file.inner);
        return absl::OkStatus();
      },
      std::not_fn(IsHidden)));
  if (data.empty()) data = notes;
  if (data.empty())
    return Invalid("the folder has no file of a known format: give --format");
  if (data.size() == 1) return data.begin()->first;
  return Invalid("the folder has files of several formats, such as ",
                 Quote(data.begin()->second), " and ",
                 Quote(data.rbegin()->second), ": choose with --format");
}

// Adds the folder's files that have one of the format's endings, or all its
// files if the format has no endings.
absl::Status AddFolder(const File& folder, Settings& settings) {
  const Format format = *settings.format;
  const bool any_name = format == Format::kRecords ||
                        format == Format::kTokens || format == Format::kIdx;
  std::vector<File> data;
  std::vector<File> notes;
  LeftOut others;
  auto shown = [&](const File& file) {
    if (IsHidden(file)) others.Add(file.inner);
    return !IsHidden(file);
  };
  CROUPIER_RETURN_IF_ERROR(WalkFolder(
      folder,
      [&](const File& file) {
        if (!shown(file)) return absl::OkStatus();
        if (any_name || FormatByName(file.name) == format) {
          (MayBeNotes(file.name) ? notes : data).push_back(file);
        } else {
          others.Add(file.inner);
        }
        return absl::OkStatus();
      },
      shown));
  if (data.empty() && !any_name) data.swap(notes);
  if (data.empty())
    return Invalid("the folder has no file with an ending of that format");
  std::ranges::sort(data, {}, &File::inner);
  std::vector<std::string> names(data.size());
  std::ranges::transform(data, names.begin(), &File::inner);
  if (any_name) {
    const auto odd = std::ranges::find_if(names, [&](const std::string& name) {
      return EndingOf(name) != EndingOf(names[0]);
    });
    if (odd != names.end()) {
      return Invalid("the folder has files of several kinds, such as ",
                     Quote(names[0]), " and ", Quote(*odd),
                     ": name those to ingest");
    }
  }
  for (const File& file : notes) others.Add(file.inner);
  others.Note(settings, folder, "hidden and other files");
  NoteMixedSplits(settings, folder, names);
  if (format == Format::kCsv &&
      absl::StrContains(names[0].substr(0, names[0].rfind('/') + 1), '='))
    settings.note("folders named COLUMN=VALUE add no column to CSV files");
  settings.files.insert(settings.files.end(), data.begin(), data.end());
  return absl::OkStatus();
}

absl::Status Add(const std::string& name, Settings& settings) {
  CROUPIER_ASSIGN_OR_RETURN(const File file, FindFile(name));
  if (!settings.format) {
    CROUPIER_ASSIGN_OR_RETURN(
        settings.format,
        file.is_folder ? FormatOfFolder(file) : FormatOfFile(settings, file));
  }
  if (IsModyn(*settings.format) && file.is_folder)
    return AddModynFolder(file, settings);
  if (settings.format != Format::kImages && file.is_folder)
    return AddFolder(file, settings);
  if (settings.format == Format::kImages && !file.is_folder)
    return Invalid(
        "for images, give the folder that has a subfolder for each class");
  settings.files.push_back(file);
  return absl::OkStatus();
}

// Returns a name as messages show it. An address may hold a password, which no
// message should repeat.
std::string Shown(const std::string& name) {
  if (name == "-") return "standard input";
  const size_t at = name.rfind('@');
  return Quote(name.starts_with("s3://") && at != std::string::npos &&
                       name.find(':', 5) < at
                   ? "s3://..." + name.substr(at)
                   : name);
}

}  // namespace

absl::Status FindInput(std::span<const std::string> names,
                       std::span<const std::string> labels_names,
                       Settings& settings) {
  if (names.empty()) return Invalid("give files to ingest, or --range");
  if (!settings.format && settings.records != RecordSettings())
    settings.format = Format::kRecords;
  if (!settings.format && settings.tokens != TokenSettings())
    settings.format = Format::kTokens;
  for (const std::string& name : labels_names) {
    CROUPIER_ASSIGN_OR_RETURN(
        settings.labels_files.emplace_back(),
        Annotate(FindFile(name), "labels file " + Shown(name)));
  }
  for (const std::string& name : names)
    CROUPIER_RETURN_IF_ERROR(Annotate(Add(name, settings), Shown(name)));
  return absl::OkStatus();
}

}  // namespace croupier::ingest
