#ifndef CROUPIER_FORMATS_SAVE_ENDINGS_H_
#define CROUPIER_FORMATS_SAVE_ENDINGS_H_

#include <string_view>

namespace croupier::ingest {

// Returns the ending, such as ".png", that a file with these contents should
// have. Text is ".json" if it is an object or an array, and otherwise ".txt",
// so that a browser never runs it as HTML or SVG. Unknown bytes are ".bin".
std::string_view EndingFor(std::string_view contents);

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_SAVE_ENDINGS_H_
