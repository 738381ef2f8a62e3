// Counts and steps over the characters of UTF-8 text.

#ifndef CROUPIER_SELECTOR_FILTER_CHARACTERS_H_
#define CROUPIER_SELECTOR_FILTER_CHARACTERS_H_

#include <cstdint>
#include <string_view>

namespace croupier::filter {

inline bool StartsCharacter(char byte) { return (byte & 0xC0) != 0x80; }

inline int64_t CountCharacters(std::string_view text) {
  // A count of 32 bits lets the compiler take more bytes at a time.
  uint32_t count = 0;
  for (const char byte : text) count += StartsCharacter(byte) ? 1 : 0;
  return count;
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
