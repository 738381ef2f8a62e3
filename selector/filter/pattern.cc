#include "selector/filter/pattern.h"

#include <algorithm>
#include <cstring>
#include <ranges>

#include "base/status.h"
#include "selector/filter/characters.h"

namespace croupier::filter {
namespace {

// In a piece this stands for `_`. UTF-8 never has the byte.
constexpr char kAny = '\xff';
constexpr size_t kNoMatch = std::string_view::npos;

bool IsLoose(std::string_view piece) {
  return piece.find(kAny) != std::string_view::npos;
}

// Returns where the piece ends if it starts at `at`, or else kNoMatch.
size_t MatchAt(std::string_view piece, std::string_view text, size_t at) {
  for (const char byte : piece) {
    if (at == text.size() || (byte != kAny && byte != text[at]))
      return kNoMatch;
    at = byte == kAny ? NextCharacter(text, at) : at + 1;
  }
  return at;
}

// Returns where the piece's first match from `at` on ends, or else kNoMatch.
size_t Find(std::string_view piece, std::string_view text, size_t at) {
  if (text.size() - at < piece.size()) return kNoMatch;
  if (!IsLoose(piece)) {
    // Unlike string_view::find, memmem takes linear time.
    const auto* found = static_cast<const char*>(
        memmem(text.data() + at, text.size() - at, piece.data(), piece.size()));
    return found == nullptr ? kNoMatch : found - text.data() + piece.size();
  }
  for (; at < text.size(); at = NextCharacter(text, at)) {
    if (const size_t end = MatchAt(piece, text, at); end != kNoMatch)
      return end;
  }
  return kNoMatch;
}

bool EndsWith(std::string_view text, std::string_view piece) {
  size_t end = text.size();
  for (const char byte : std::views::reverse(piece)) {
    if (end == 0 || (byte != kAny && byte != text[end - 1])) return false;
    --end;
    while (byte == kAny && end > 0 && !StartsCharacter(text[end])) --end;
  }
  return true;
}

}  // namespace

absl::StatusOr<Pattern> Pattern::Parse(std::string_view pattern,
                                       std::string_view escape) {
  if (CountCharacters(escape) > 1)
    return Invalid("the escape must be one character");
  Pattern parsed;
  std::vector<std::string>& pieces = parsed.pieces_;
  pieces.emplace_back();
  for (size_t at = 0; at < pattern.size(); ++at) {
    if (!escape.empty() && pattern.substr(at).starts_with(escape)) {
      at += escape.size();
      if (at == pattern.size())
        return Invalid("the pattern ends with its escape");
      pieces.back() += pattern[at];
    } else if (pattern[at] != '%') {
      pieces.back() += pattern[at] == '_' ? kAny : pattern[at];
    } else if (pieces.size() == 1 || !pieces.back().empty()) {
      if (pieces.size() > 1 && pieces.back().size() > kMostLooseBytes &&
          IsLoose(pieces.back()))
        return Invalid("a stretch between two % that has a _ is limited to ",
                       kMostLooseBytes, " bytes");
      pieces.emplace_back();
    }
  }
  return parsed;
}

bool Pattern::Matches(std::string_view text) const {
  size_t at = MatchAt(pieces_.front(), text, 0);
  if (pieces_.size() == 1) return at == text.size();
  // The first match of a piece leaves the most room for those that follow.
  for (size_t i = 1; i + 1 < pieces_.size() && at != kNoMatch; ++i)
    at = Find(pieces_[i], text, at);
  return at != kNoMatch && EndsWith(text.substr(at), pieces_.back());
}

}  // namespace croupier::filter
