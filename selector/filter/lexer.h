// Cuts a filter's text into tokens, and says where in it a mistake is.

#ifndef CROUPIER_SELECTOR_FILTER_LEXER_H_
#define CROUPIER_SELECTOR_FILTER_LEXER_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "base/status.h"

namespace croupier::filter {

struct Token {
  enum Kind : uint8_t { kEnd, kKeyword, kSymbol, kName, kNumber, kText };

  Kind kind = kEnd;
  // A keyword is in capitals, and a name or a text has lost its quotes.
  std::string value;
  // Whether a name was in double quotes.
  bool quoted = false;
  // The whole filter, and the offset of the token's first byte in it.
  std::string_view filter;
  size_t offset = 0;
};

// Returns the tokens, the last of which is kEnd. They view `filter`.
absl::StatusOr<std::vector<Token>> Tokenize(std::string_view filter);

// Returns a name as a filter must spell it, which may be in double quotes.
std::string Spell(std::string_view name);

// Describes a token's place, as in "the filter, at character 3 (`= 1`)".
std::string PlaceOf(const Token& token);

template <typename... Parts>
absl::Status InvalidAt(const Token& token, const Parts&... parts) {
  return Invalid(PlaceOf(token), ": ", parts...);
}

}  // namespace croupier::filter

#endif  // CROUPIER_SELECTOR_FILTER_LEXER_H_
