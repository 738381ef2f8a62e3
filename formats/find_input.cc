#include "formats/find_input.h"

#include <algorithm>
#include <optional>
#include <set>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "base/status.h"
#include "base/text.h"
#include "formats/files/input_file.h"
#include "formats/files/patterns.h"
#include "formats/folder_input.h"
#include "formats/manifests.h"
#include "formats/raw/idx.h"
#include "formats/raw/megatron_index.h"
#include "formats/signatures.h"

namespace croupier::ingest {
namespace {

absl::StatusOr<Format> FormatOfFile(const Settings& settings,
                                    const File& file) {
  if (const std::optional<Format> format = FormatByName(file.name))
    return *format;
  if (IndexBeside(file)) return Format::kMegatron;
  CROUPIER_ASSIGN_OR_RETURN(const std::optional<Signature> signature,
                            SignatureOf(file));
  if (signature && !signature->format) return Refusal(*signature);
  if (signature) return signature->format.value_or(Format::kIdx);
  CROUPIER_ASSIGN_OR_RETURN(const std::string start, ReadStart(file, 4));
  if (!settings.labels_files.empty() || IsIdxMagic(start)) return Format::kIdx;
  return Invalid(
      "its format is unknown: give --format, --record-size for binary records, "
      "or --sequence-length for tokens");
}

// Notes what a file's folder would have added or left out. The user may have
// had the list of files from the table's own tools, so nothing is refused.
class FolderNotes {
 public:
  void See(const File& file, const Settings& settings) {
    if (settings.format != Format::kParquet &&
        settings.format != Format::kArrow)
      return;
    if (folders_.insert(file.folder()).second) {
      if (settings.format == Format::kArrow)
        unlisted_.merge(UnlistedArrowFiles(file.folder()));
      if (const absl::Status inside = CheckOutsideTables(file); !inside.ok())
        settings.note(absl::StrCat(
            Quote(file.name), " is read as it is, though ", inside.message()));
      if (absl::StrContains(file.folder(), '=') && ++partitions_ == 2)
        settings.note(
            "folders named COLUMN=VALUE add no column to files that are named "
            "one by one: name the folder above them");
    }
    if (unlisted_.contains(file.name))
      settings.note(Quote(file.name) +
                    " is read as it is, though the state.json beside it does "
                    "not list it: name the folder");
  }

 private:
  std::set<std::string> folders_;
  std::set<std::string> unlisted_;
  int64_t partitions_ = 0;
};

absl::Status Add(const File& file, Settings& settings, FolderNotes& notes) {
  if (file.is_folder) {
    CROUPIER_RETURN_IF_ERROR(AddFolder(file, settings));
    return settings.format == Format::kParquet ? CheckOutsideTables(file)
                                               : absl::OkStatus();
  }
  if (!settings.format) {
    CROUPIER_ASSIGN_OR_RETURN(settings.format, FormatOfFile(settings, file));
  }
  if (settings.format == Format::kImages)
    return Invalid(
        "for images, give the folder that has a subfolder for each class");
  notes.See(file, settings);
  settings.files.push_back(file);
  return absl::OkStatus();
}

// Megatron's own tools name a pair of files by the start that they share.
absl::StatusOr<std::vector<File>> Find(const std::string& name) {
  auto files = FindFiles(name);
  if (!absl::IsNotFound(files.status())) return files;
  const absl::StatusOr<File> index = FindFile(name + ".idx");
  return index.ok() && IsMegatronIndex(*index) ? std::vector{*index} : files;
}

// Leaves each of Megatron's pairs as its .bin file, whichever of the two were
// named. An index among files of tokens makes them Megatron's.
absl::Status PairIndexes(Settings& settings) {
  std::set<std::string> named;
  for (const File& file : settings.files) named.insert(file.name);
  for (const File& file : std::exchange(settings.files, {})) {
    if (!IsMegatronIndex(file)) {
      settings.files.push_back(file);
      continue;
    }
    settings.format = Format::kMegatron;
    const std::string tokens =
        absl::StrCat(absl::StripSuffix(file.name, ".idx"), ".bin");
    if (named.contains(tokens)) continue;
    CROUPIER_ASSIGN_OR_RETURN(
        settings.files.emplace_back(),
        Annotate(FindFile(tokens),
                 absl::StrCat(Quote(file.name), " is the index of ",
                              Quote(tokens))));
  }
  return absl::OkStatus();
}

// A pattern such as data/* takes in a folder's notes, which have no signature.
absl::Status CheckNoNotes(const std::vector<File>& files) {
  auto is_notes = [](const File& file) {
    return MayBeNotes(file.name) || EndingOf(file.name) == ".yaml" ||
           EndingOf(file.name) == ".py" || EndingOf(file.name) == ".csv" ||
           EndingOf(file.name) == ".idx";
  };
  const auto notes = std::ranges::find_if(files, is_notes);
  if (notes == files.end() || std::ranges::all_of(files, is_notes))
    return absl::OkStatus();
  return Invalid(Quote(notes->name),
                 " is named like an index or a note among the binary files: "
                 "leave it out or, if it is data, give --ignore-signature");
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
  if (!settings.format && settings.text_unit) settings.format = Format::kText;
  settings.format_guessed = !settings.format;
  for (const std::string& name : labels_names) {
    CROUPIER_ASSIGN_OR_RETURN(
        const std::vector<File> files,
        Annotate(FindFiles(name), "labels file " + Shown(name)));
    settings.labels_files.insert(settings.labels_files.end(), files.begin(),
                                 files.end());
  }
  FolderNotes notes;
  for (const std::string& name : names) {
    CROUPIER_ASSIGN_OR_RETURN(const std::vector<File> files,
                              Annotate(Find(name), Shown(name)));
    for (const File& file : files)
      CROUPIER_RETURN_IF_ERROR(Annotate(Add(file, settings, notes),
                                        Shown(name == "-" ? name : file.name)));
  }
  if (settings.format == Format::kMegatron ||
      (settings.format == Format::kTokens && !settings.ignore_signature))
    CROUPIER_RETURN_IF_ERROR(PairIndexes(settings));
  const bool binary =
      settings.format == Format::kTokens || settings.format == Format::kRecords;
  return binary && !settings.ignore_signature ? CheckNoNotes(settings.files)
                                              : absl::OkStatus();
}

}  // namespace croupier::ingest
