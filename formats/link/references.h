// What a reader gives in place of a large value while its files are linked. A
// reference is text, so that it passes through the planner like the value.

#ifndef CROUPIER_FORMATS_LINK_REFERENCES_H_
#define CROUPIER_FORMATS_LINK_REFERENCES_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "formats/files/stamps.h"

namespace croupier::ingest {

// The value lies within the file that is being read.
inline std::string ReferenceTo(int64_t offset, int64_t size) {
  return absl::StrCat(size, " ", offset);
}

// The value is a whole file.
inline std::string ReferenceTo(const File& file) {
  return absl::StrCat(file.size, " ", StampOf(file).modified(), " ", file.name);
}

// Returns the size of the value. An empty reference stands for a null.
inline int64_t SizeOfReference(std::string_view reference) {
  int64_t size = 0;
  return absl::SimpleAtoi(reference.substr(0, reference.find(' ')), &size)
             ? size
             : -1;
}

inline void AddReference(std::string_view reference, linked::Cells& cells) {
  const std::vector<std::string_view> parts =
      absl::StrSplit(reference, absl::MaxSplits(' ', 2));
  int64_t number = 0;
  if (parts.size() > 1) std::ignore = absl::SimpleAtoi(parts[1], &number);
  cells.add_sizes(SizeOfReference(reference));
  if (parts.size() < 3) return cells.add_offsets(number);
  linked::Stamp& file = *cells.add_files();
  file.set_name(parts[2]);
  file.set_size(SizeOfReference(reference));
  file.set_modified(number);
}

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_LINK_REFERENCES_H_
