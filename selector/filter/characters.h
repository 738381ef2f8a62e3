// Counts and steps over the characters of UTF-8 text.

#ifndef CROUPIER_SELECTOR_FILTER_CHARACTERS_H_
#define CROUPIER_SELECTOR_FILTER_CHARACTERS_H_

#include <algorithm>
#include <cstdint>
#include <string_view>

namespace croupier::filter {

inline bool StartsCharacter(char byte) { return (byte & 0xC0) != 0x80; }

inline int64_t CountCharacters(std::string_view text) {
  return std::ranges::count_if(text,
                               [](char byte) { return StartsCharacter(byte); });
}

// Returns the offset of the character after the one at `at`.
inline size_t NextCharacter(std::string_view text, size_t at) {
  do {
    ++at;
  } while (at < text.size() && !StartsCharacter(text[at]));
  return at;
}

}  // namespace croupier::filter

#endif  // CROUPIER_SELECTOR_FILTER_CHARACTERS_H_
