#include "formats/files/patterns.h"

#include <fnmatch.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <span>
#include <string_view>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "base/limits.h"
#include "base/status.h"
#include "base/text.h"
#include "formats/files/folder.h"

namespace croupier::ingest {
namespace {

constexpr std::string_view kWildcards = "*?[";
using Names = std::vector<std::string>;

absl::Status TooMany() {
  return OverLimit("the pattern stands for more names than the limit of ",
                   kMaxPatternNames);
}

// Returns what the text between two braces stands for, or nothing if the braces
// are ordinary characters.
absl::StatusOr<Names> Choices(std::string_view inside) {
  const Names ends = absl::StrSplit(inside, "..");
  auto is_number = [](const std::string& end) {
    return !end.empty() && end.size() <= 18 &&
           std::ranges::all_of(end, absl::ascii_isdigit);
  };
  if (ends.size() != 2 || !std::ranges::all_of(ends, is_number)) {
    const Names listed = absl::StrSplit(inside, ',');
    return listed.size() > 1 ? listed : Names();
  }
  const int64_t first = std::stoll(ends[0]);
  const int64_t last = std::stoll(ends[1]);
  if (std::abs(last - first) >= kMaxPatternNames) return TooMany();
  const bool padded = std::ranges::any_of(ends, [](const std::string& end) {
    return end.size() > 1 && end[0] == '0';
  });
  const size_t width = padded ? std::max(ends[0].size(), ends[1].size()) : 1;
  Names numbers;
  for (int64_t i = 0; i <= std::abs(last - first); ++i)
    numbers.push_back(
        absl::StrFormat("%0*d", width, first < last ? first + i : first - i));
  return numbers;
}

absl::StatusOr<Names> ExpandBraces(std::string_view pattern) {
  Names names = {""};
  while (!pattern.empty()) {
    const size_t close = std::min(pattern.find('}'), pattern.size() - 1);
    const size_t open =
        pattern[close] == '}' ? pattern.rfind('{', close) : pattern.npos;
    Names choices;
    if (open != pattern.npos) {
      CROUPIER_ASSIGN_OR_RETURN(
          choices, Choices(pattern.substr(open + 1, close - open - 1)));
    }
    const std::string_view plain =
        pattern.substr(0, choices.empty() ? close + 1 : open);
    if (choices.empty()) choices = {""};
    if (std::ssize(names) * std::ssize(choices) > kMaxPatternNames)
      return TooMany();
    for (const std::string& start : std::exchange(names, {})) {
      for (const std::string& choice : choices)
        names.push_back(absl::StrCat(start, plain, choice));
    }
    pattern.remove_prefix(close + 1);
  }
  return names;
}

// Adds what the parts of a pattern match at or below `from`.
absl::Status Match(const File& from, std::span<const std::string> parts,
                   int depth, std::map<std::string, File>& found) {
  if (parts.empty()) found.emplace(from.name, from);
  if (parts.empty() || !from.is_folder) return absl::OkStatus();
  if (depth >= kMaxDepth)
    return OverLimit("its folders are more than ", kMaxDepth,
                     " deep; does a link lead in a circle?");
  const bool deep = parts[0] == "**";
  if (deep)
    CROUPIER_RETURN_IF_ERROR(Match(from, parts.subspan(1), depth, found));
  auto matches = [&](const std::string& name) {
    // ** passes over sockets and pipes. A broken link stays an error, since it
    // may stand for a folder of samples.
    std::error_code unknown;
    if (deep && !from.bucket &&
        std::filesystem::is_other(from.name + "/" + name, unknown))
      return false;
    return name == parts[0] ||
           (fnmatch(parts[0].c_str(), name.c_str(), FNM_PERIOD) == 0 &&
            !IsDropping(name));
  };
  CROUPIER_ASSIGN_OR_RETURN(
      const std::vector<File> entries,
      Annotate(ListFolder(from, matches), Quote(from.name)));
  for (const File& entry : entries)
    CROUPIER_RETURN_IF_ERROR(
        Match(entry, parts.subspan(deep ? 0 : 1), depth + 1, found));
  return absl::OkStatus();
}

absl::Status AddMatches(const std::string& pattern, std::vector<File>& files) {
  const size_t wild = pattern.find_first_of(kWildcards);
  if (wild == std::string::npos) {
    CROUPIER_ASSIGN_OR_RETURN(files.emplace_back(), FindFile(pattern));
    return absl::OkStatus();
  }
  const size_t fixed = pattern.rfind('/', wild) + 1;
  CROUPIER_ASSIGN_OR_RETURN(
      const File root, FindFile(fixed == 0 ? "." : pattern.substr(0, fixed)));
  Names parts = absl::StrSplit(pattern.substr(fixed), '/', absl::SkipEmpty());
  // A folder stands for all that a last ** would match.
  while (!parts.empty() && parts.back() == "**") parts.pop_back();
  if (std::ranges::count(parts, "**") > 1)
    return Invalid("a pattern may have ** once");
  std::map<std::string, File> found;
  CROUPIER_RETURN_IF_ERROR(Match(root, parts, 0, found));
  if (found.empty()) return absl::NotFoundError("no file matches");
  for (const auto& [name, file] : found) {
    // A folder stands for its files, so they must not come a second time.
    bool inside = false;
    for (size_t slash = name.find('/'); slash != name.npos;
         slash = name.find('/', slash + 1))
      inside |= found.contains(name.substr(0, slash));
    if (!inside) files.emplace_back(file).inner.clear();
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::vector<File>> FindFiles(const std::string& name) {
  const absl::StatusOr<File> literal = FindFile(name);
  if (literal.ok()) return std::vector{*literal};
  if (!absl::IsNotFound(literal.status())) return literal.status();
  CROUPIER_ASSIGN_OR_RETURN(const Names patterns, ExpandBraces(name));
  std::vector<File> files;
  for (const std::string& pattern : patterns) {
    const absl::Status status = AddMatches(pattern, files);
    CROUPIER_RETURN_IF_ERROR(
        pattern == name ? status : Annotate(status, Quote(pattern)));
  }
  return files;
}

}  // namespace croupier::ingest
