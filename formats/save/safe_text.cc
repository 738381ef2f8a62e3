#include "formats/save/safe_text.h"

#include <map>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"

namespace croupier::ingest {

std::vector<std::string> FileStems(std::span<const std::string> names) {
  constexpr size_t kMostLetters = 64;
  std::vector<std::string> stems;
  std::map<std::string, int> uses;
  for (const std::string& name : names) {
    std::string& stem = stems.emplace_back(name.substr(0, kMostLetters));
    for (char& c : stem) {
      if (!absl::ascii_isalnum(c) && c != '-') c = '_';
    }
    ++uses[absl::AsciiStrToLower(stem)];
  }
  for (size_t i = 0; i < stems.size(); ++i) {
    if (uses[absl::AsciiStrToLower(stems[i])] > 1)
      absl::StrAppend(&stems[i], ".", i);
  }
  return stems;
}

std::string CsvCell(std::string_view text) {
  const bool formula =
      absl::StripLeadingAsciiWhitespace(text).find_first_of("=+-@") == 0;
  std::string cell = absl::StrCat(formula ? "'" : "", text);
  // Spreadsheets in some locales split a line at its semicolons.
  if (cell.find_first_of(",;\"\t\r\n") == std::string::npos) return cell;
  return absl::StrCat("\"", absl::StrReplaceAll(cell, {{"\"", "\"\""}}), "\"");
}

}  // namespace croupier::ingest
