#include "selector/filter/lexer.h"

#include <algorithm>
#include <array>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "base/limits.h"
#include "base/text.h"
#include "selector/filter/characters.h"

namespace croupier::filter {
namespace {

constexpr int kCharactersInExcerpt = 24;

constexpr auto kKeywords =
    std::to_array<std::string_view>({"AND", "BETWEEN", "FALSE", "IN", "IS",
                                     "LIKE", "NOT", "NULL", "OR", "TRUE"});
// A symbol comes before any shorter one that it starts with.
constexpr auto kSymbols = std::to_array<std::string_view>(
    {"<=", ">=", "<>", "!=", "==", "=", "<", ">", "(", ")", ",", "+", "-"});

bool IsKeyword(std::string_view word) {
  return std::ranges::count(kKeywords, absl::AsciiStrToUpper(word)) > 0;
}

bool StartsName(char byte) {
  return absl::ascii_isalpha(byte) || byte == '_' || !absl::ascii_isascii(byte);
}

bool ContinuesName(char byte) {
  return StartsName(byte) || absl::ascii_isdigit(byte);
}

std::string_view AdviceFor(char stray) {
  switch (stray) {
    case '&':
      return "write AND to join two conditions";
    case '|':
      return "write OR to join two conditions";
    case '!':
    case '~':
      return "write NOT to negate a condition";
    case '[':
    case '{':
      return "a list goes in round brackets, as in x IN (1, 2), and a filter "
             "cannot look inside a field";
    case '`':
      return "a name goes in double quotes";
    case '*':
    case '/':
    case '%':
      return "a filter has no arithmetic";
    default:
      return "this character has no meaning outside quotes";
  }
}

class Lexer {
 public:
  explicit Lexer(std::string_view filter) : filter_(filter) {}

  absl::StatusOr<Token> Next() {
    SkipSpace();
    Token token = {.filter = filter_, .offset = at_};
    if (at_ < filter_.size()) CROUPIER_RETURN_IF_ERROR(Read(token));
    return token;
  }

 private:
  char Peek(size_t ahead = 0) const {
    return at_ + ahead < filter_.size() ? filter_[at_ + ahead] : '\0';
  }

  std::string_view TakeWhile(bool (*test)(char)) {
    const size_t start = at_;
    while (at_ < filter_.size() && test(filter_[at_])) ++at_;
    return filter_.substr(start, at_ - start);
  }

  void SkipSpace() {
    while (true) {
      TakeWhile([](char byte) { return absl::ascii_isspace(byte); });
      if (Peek() != '-' || Peek(1) != '-') return;
      TakeWhile([](char byte) { return byte != '\n' && byte != '\r'; });
    }
  }

  absl::Status Read(Token& token) {
    if (Peek() == '\'') {
      token.kind = Token::kText;
      return ReadQuoted(token);
    }
    if (Peek() == '"' || StartsName(Peek())) return ReadName(token);
    if (absl::ascii_isdigit(Peek(Peek() == '.' ? 1 : 0)))
      return ReadNumber(token);
    for (const std::string_view symbol : kSymbols) {
      if (!filter_.substr(at_).starts_with(symbol)) continue;
      at_ += symbol.size();
      token.kind = Token::kSymbol;
      token.value = symbol;
      return absl::OkStatus();
    }
    return InvalidAt(token, AdviceFor(Peek()));
  }

  // Appends what is in quotes. A quote that is doubled stands for itself.
  absl::Status ReadQuoted(Token& token) {
    const char quote = Peek();
    while (true) {
      const size_t end = filter_.find(quote, ++at_);
      if (end == std::string_view::npos)
        return InvalidAt(token, "this quote is never closed");
      token.value += filter_.substr(at_, end - at_);
      at_ = end + 1;
      if (Peek() != quote) return absl::OkStatus();
      token.value += quote;
    }
  }

  // Reads parts that are joined by dots, each of which may be in quotes.
  absl::Status ReadName(Token& token) {
    token.kind = Token::kName;
    while (true) {
      if (Peek() == '"') {
        token.quoted = true;
        CROUPIER_RETURN_IF_ERROR(ReadQuoted(token));
      } else {
        token.value += TakeWhile(ContinuesName);
      }
      if (Peek() != '.' || (Peek(1) != '"' && !ContinuesName(Peek(1)))) break;
      token.value += filter_[at_++];
    }
    if (!token.quoted && IsKeyword(token.value)) {
      token.kind = Token::kKeyword;
      absl::AsciiStrToUpper(&token.value);
    }
    return absl::OkStatus();
  }

  void ReadDigits(Token& token) {
    for (; absl::ascii_isdigit(Peek()); ++at_) {
      token.value += Peek();
      if (Peek(1) == '_' && absl::ascii_isdigit(Peek(2))) ++at_;
    }
  }

  absl::Status ReadNumber(Token& token) {
    token.kind = Token::kNumber;
    ReadDigits(token);
    if (Peek() == '.') {
      token.value += filter_[at_++];
      ReadDigits(token);
    }
    const size_t sign = Peek(1) == '+' || Peek(1) == '-' ? 1 : 0;
    if (absl::ascii_tolower(Peek()) == 'e' &&
        absl::ascii_isdigit(Peek(1 + sign))) {
      token.value += filter_.substr(at_, 1 + sign);
      at_ += 1 + sign;
      ReadDigits(token);
    }
    if (!ContinuesName(Peek()) && Peek() != '.') return absl::OkStatus();
    return InvalidAt(token,
                     "this is not a number; a name that starts with a digit "
                     "goes in double quotes");
  }

  const std::string_view filter_;
  size_t at_ = 0;
};

}  // namespace

absl::StatusOr<std::vector<Token>> Tokenize(std::string_view filter) {
  if (std::ssize(filter) > kMaxFilterBytes)
    return Invalid("the filter is too long: it has ", filter.size(),
                   " bytes, and the limit is ", FormatBytes(kMaxFilterBytes));
  if (!IsUtf8(filter)) return Invalid("the filter is not UTF-8 text");
  Lexer lexer(filter);
  std::vector<Token> tokens;
  do {
    CROUPIER_ASSIGN_OR_RETURN(tokens.emplace_back(), lexer.Next());
  } while (tokens.back().kind != Token::kEnd);
  return tokens;
}

std::string Spell(std::string_view name) {
  const absl::StatusOr<Token> token = Lexer(name).Next();
  if (token.ok() && token->kind == Token::kName && token->value == name)
    return std::string(name);
  return absl::StrCat("\"", absl::StrReplaceAll(name, {{"\"", "\"\""}}), "\"");
}

std::string PlaceOf(const Token& token) {
  const std::string place =
      absl::StrCat("the filter, at character ",
                   CountCharacters(token.filter.substr(0, token.offset)) + 1);
  const std::string_view rest = token.filter.substr(token.offset);
  if (rest.empty()) return place + " (its end)";
  size_t end = 0;
  for (int i = 0; i < kCharactersInExcerpt && end < rest.size(); ++i)
    end = NextCharacter(rest, end);
  std::string excerpt(rest.substr(0, end));
  std::ranges::replace_if(excerpt, absl::ascii_iscntrl, ' ');
  return absl::StrCat(place, " (`", excerpt,
                      end < rest.size() ? "...`)" : "`)");
}

}  // namespace croupier::filter
