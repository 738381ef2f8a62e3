#include "formats/folder_input.h"

#include <algorithm>
#include <map>
#include <utility>

#include "absl/strings/match.h"
#include "base/status.h"
#include "base/text.h"
#include "formats/files/input_file.h"
#include "formats/manifests.h"
#include "formats/raw/megatron_index.h"
#include "formats/raw/modyn.h"
#include "formats/readers/images.h"
#include "formats/readers/media.h"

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

// Returns whether the file is named as Spark, Hugging Face and editors name
// files that are not part of the data.
bool IsHidden(const File& file) {
  const std::string_view name = file.base_name();
  return name.starts_with('.') || IsDropping(name) ||
         (name.starts_with('_') && !absl::StrContains(name, '=')) ||
         (name.starts_with("cache-") && name.ends_with(".arrow"));
}

// Visits the files that are neither hidden nor left out by a manifest.
absl::Status WalkData(const File& folder, LeftOut& stale, LeftOut& hidden,
                      absl::FunctionRef<void(const File&)> visit) {
  Manifests manifests;
  CROUPIER_RETURN_IF_ERROR(WalkFolder(
      folder,
      [&](const File& file) {
        visit(file);
        return absl::OkStatus();
      },
      [&](const File& inner, std::vector<File>& entries) -> absl::Status {
        CROUPIER_RETURN_IF_ERROR(manifests.Sift(inner, entries, stale));
        hidden.Remove(entries, IsHidden);
        return absl::OkStatus();
      }));
  return manifests.CheckComplete();
}

absl::Status FindFormat(const File& folder, Settings& settings) {
  // Each map holds the name of one example file for each format.
  std::map<Format, std::string> data;
  std::map<Format, std::string> notes;
  std::map<Format, std::string> metadata;
  std::map<std::string_view, int64_t> media;
  std::optional<File> index;
  LeftOut unseen;
  CROUPIER_RETURN_IF_ERROR(
      WalkData(folder, unseen, unseen, [&](const File& file) {
        if (const std::string_view kind = MediaKind(file.name); !kind.empty())
          ++media[kind];
        if (!index && file.name.ends_with(".idx")) index = file;
        const std::optional<Format> format = FormatByName(file.name);
        if (format)
          (MayBeNotes(file.name) ? notes : data)
              .try_emplace(*format, file.inner);
        if (format && IsMetadataName(file.base_name()))
          metadata.try_emplace(*format, file.inner);
      }));
  if (!media.empty() && !metadata.empty()) {
    data = metadata;
    const auto most = std::ranges::max_element(
        media, {}, [](const auto& kind) { return kind.second; });
    settings.media = {std::string(most->first)};
  }
  if (data.empty() && index && IsMegatronIndex(*index)) data[Format::kMegatron];
  if (data.empty()) data = notes;
  if (data.empty())
    return Invalid("the folder has no file of a known format: give --format",
                   media.empty()
                       ? ""
                       : ", or add a metadata.csv with the column file_name");
  if (data.size() > 1)
    return Invalid("the folder has files of several formats, such as ",
                   Quote(data.begin()->second), " and ",
                   Quote(data.rbegin()->second), ": choose with --format");
  settings.format = data.begin()->first;
  return absl::OkStatus();
}

// Returns whether the format's files may be named anything.
bool HasNoEnding(Format format) {
  return format == Format::kRecords || format == Format::kTokens ||
         format == Format::kIdx;
}

bool MayBeData(const Settings& settings, Format format, const File& file) {
  if (settings.media)
    return IsMetadataName(file.base_name()) &&
           FormatByName(file.name) == format;
  if (format == Format::kMegatron)
    return file.name.ends_with(".idx") || file.name.ends_with(".bin");
  if (format == Format::kText)
    return EndingOf(file.name) == ".txt" || EndingOf(file.name) == ".md";
  return HasNoEnding(format) || FormatByName(file.name) == format;
}

absl::Status CheckOneKind(const std::vector<File>& files) {
  // Megatron's two kinds of file go together.
  auto kind = [](const File& file) {
    return IsMegatronIndex(file) ? ".bin" : EndingOf(file.name);
  };
  const std::string first = kind(files[0]);
  const auto odd = std::ranges::find_if(
      files, [&](const File& file) { return kind(file) != first; });
  if (odd == files.end()) return absl::OkStatus();
  return Invalid("the folder has files of several kinds, such as ",
                 Quote(files[0].inner), " and ", Quote(odd->inner),
                 ": name those to ingest");
}

absl::Status AddFiles(const File& folder, Format format, Settings& settings) {
  std::vector<File> data;
  std::vector<File> notes;
  LeftOut stale;
  LeftOut others;
  CROUPIER_RETURN_IF_ERROR(
      WalkData(folder, stale, others, [&](const File& file) {
        if (settings.media && !MediaKind(file.name).empty()) {
          ++settings.media->files;
        } else if (!MayBeData(settings, format, file)) {
          others.Add(file.inner);
        } else {
          const bool prose =
              format == Format::kText &&
              !absl::StartsWithIgnoreCase(file.base_name(), "readme");
          (MayBeNotes(file.name) && !prose ? notes : data).push_back(file);
        }
      }));
  if (data.empty() && !HasNoEnding(format)) data.swap(notes);
  if (data.empty())
    return Invalid("the folder has no file with an ending of that format");
  std::ranges::sort(data, {}, &File::inner);
  if (HasNoEnding(format)) CROUPIER_RETURN_IF_ERROR(CheckOneKind(data));
  for (const File& file : notes) others.Add(file.inner);
  stale.Note(settings, folder,
             "files and folders that its manifest does not list");
  others.Note(settings, folder, "hidden and other files");
  std::vector<std::string> names(data.size());
  std::ranges::transform(data, names.begin(), &File::inner);
  NoteMixedSplits(settings, folder, names);
  if ((format == Format::kCsv || format == Format::kText) &&
      absl::StrContains(names[0].substr(0, names[0].rfind('/') + 1), '='))
    settings.note(
        "folders named COLUMN=VALUE add no column to CSV or text files");
  settings.files.insert(settings.files.end(), data.begin(), data.end());
  return absl::OkStatus();
}

}  // namespace

std::optional<Format> FormatByName(std::string_view name) {
  if (IsImageName(name)) return Format::kImages;
  const std::string ending = EndingOf(name);
  for (const auto& [known, format] : kEndings) {
    if (ending == known) return format;
  }
  return std::nullopt;
}

bool MayBeNotes(std::string_view name) {
  return EndingOf(name) == ".txt" || EndingOf(name) == ".json" ||
         EndingOf(name) == ".md";
}

absl::Status AddFolder(const File& folder, Settings& settings) {
  if (!settings.format) CROUPIER_RETURN_IF_ERROR(FindFormat(folder, settings));
  const Format format = settings.format.value_or(Format::kImages);
  if (IsModyn(format)) return AddModynFolder(folder, settings);
  if (format != Format::kImages) return AddFiles(folder, format, settings);
  settings.files.push_back(folder);
  return absl::OkStatus();
}

}  // namespace croupier::ingest
