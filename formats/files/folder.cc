#include "formats/files/folder.h"

#include <algorithm>
#include <map>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "base/limits.h"
#include "base/status.h"
#include "base/text.h"

namespace croupier::ingest {

absl::Status WalkFolder(const File& folder,
                        absl::FunctionRef<absl::Status(const File&)> visit,
                        Sift sift) {
  // The map keeps the folders in order of their paths. A stack would put "a/b"
  // before "a-b".
  std::map<std::string, File> waiting = {{folder.inner, folder}};
  while (!waiting.empty()) {
    const File next = std::move(waiting.extract(waiting.begin()).mapped());
    if (std::ranges::count(next.inner, '/') >= kMaxDepth) {
      return OverLimit("its folders are more than ", kMaxDepth,
                       " deep; does a link lead in a circle? ",
                       Quote(next.inner));
    }
    auto files = ListFolder(next);
    const absl::Status status =
        files.ok() ? sift(next, *files) : files.status();
    CROUPIER_RETURN_IF_ERROR(
        next.inner.empty() ? status : Annotate(status, Quote(next.inner)));
    for (const File& file : *files) {
      if (!file.is_folder) {
        CROUPIER_RETURN_IF_ERROR(visit(file));
      } else {
        waiting.emplace(file.inner, file);
      }
    }
  }
  return absl::OkStatus();
}

bool IsDropping(std::string_view name) {
  return name == ".ipynb_checkpoints" || name == "__MACOSX" ||
         name == "@eaDir" || name == ".AppleDouble" || name == ".git" ||
         name.starts_with(".Trash") || name.starts_with("._") ||
         name.starts_with("~$");
}

void LeftOut::Remove(std::vector<File>& entries,
                     absl::FunctionRef<bool(const File&)> unwanted) {
  std::erase_if(entries, [&](const File& entry) {
    if (!unwanted(entry)) return false;
    Add(entry.inner);
    return true;
  });
}

absl::Status LeftOut::RemoveHidden(const File& /*folder*/,
                                   std::vector<File>& entries) {
  Remove(entries, [](const File& entry) {
    return entry.base_name().starts_with('.') || IsDropping(entry.base_name());
  });
  return absl::OkStatus();
}

void LeftOut::Add(std::string_view name) {
  if (count_++ == 0) first_ = name;
}

void LeftOut::Note(const Settings& settings, const File& file,
                   std::string_view what) const {
  if (count_ == 0) return;
  settings.note(absl::StrCat(
      Quote(file.name), ": ", what, " left out: ", count_,
      count_ > 1 ? ", the first being " : ", namely ", Quote(first_)));
}

void NoteMixedSplits(const Settings& settings, const File& folder,
                     std::span<const std::string> names) {
  absl::flat_hash_set<std::string> words;
  for (const std::string& name : names) {
    const std::string lower = absl::AsciiStrToLower(name);
    for (std::string_view word :
         absl::StrSplit(lower, absl::ByAnyChar("/-_.= ")))
      words.emplace(word);
  }
  for (const char* split :
       {"dev", "eval", "test", "val", "valid", "validation"}) {
    if (!words.contains("train") || !words.contains(split)) continue;
    return settings.note(
        absl::StrCat(Quote(folder.name), " has both \"train\" and \"", split,
                     "\", and all of it goes into one dataset; to keep them "
                     "apart, ingest each on its own"));
  }
}

}  // namespace croupier::ingest
