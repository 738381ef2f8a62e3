// Putting users' text in file names and tables, where it must stay text.

#ifndef CROUPIER_FORMATS_SAVE_SAFE_TEXT_H_
#define CROUPIER_FORMATS_SAVE_SAFE_TEXT_H_

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace croupier::ingest {

// Returns a short part of a file name for each of the names, made of ASCII
// letters, digits, '_' and '-'. Where two parts would be the same but for their
// case, each gains a dot and its index.
std::vector<std::string> FileStems(std::span<const std::string> names);

// Returns text as a cell of a CSV file. Text that a spreadsheet would run as a
// formula gets an apostrophe before it.
std::string CsvCell(std::string_view text);

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_SAVE_SAFE_TEXT_H_
