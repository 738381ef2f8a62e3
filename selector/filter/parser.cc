#include "selector/filter/parser.h"

#include <array>
#include <string_view>
#include <utility>

#include "absl/strings/match.h"
#include "base/limits.h"

namespace croupier::filter {
namespace {

struct Comparison {
  std::string_view symbol;
  Relation relation;
  bool negated;
};

constexpr auto kComparisons =
    std::to_array<Comparison>({{"=", Relation::kEqual, false},
                               {"==", Relation::kEqual, false},
                               {"<>", Relation::kEqual, true},
                               {"!=", Relation::kEqual, true},
                               {"<", Relation::kLess, false},
                               {">=", Relation::kLess, true},
                               {"<=", Relation::kLessOrEqual, false},
                               {">", Relation::kLessOrEqual, true}});

bool Is(const Token& token, std::string_view word) {
  return (token.kind == Token::kKeyword || token.kind == Token::kSymbol) &&
         token.value == word;
}

// Words such as ESCAPE are no keywords, so that they can name fields.
bool IsWord(const Token& token, std::string_view word) {
  return token.kind == Token::kName && !token.quoted &&
         absl::EqualsIgnoreCase(token.value, word);
}

class Parser {
 public:
  explicit Parser(std::span<const Token> tokens) : next_(tokens.data()) {}

  absl::StatusOr<Expression> Whole() {
    if (next_->kind == Token::kEnd)
      return Invalid("the filter is empty: write a condition, or leave it out");
    if (IsWord(*next_, "WHERE") && next_[1].kind == Token::kName)
      return InvalidAt(*next_, "leave out the word WHERE");
    CROUPIER_ASSIGN_OR_RETURN(Expression whole, Chain(Expression::kOr, 0));
    if (next_->kind != Token::kEnd) return Expected("AND, OR or the end");
    return whole;
  }

 private:
  bool Take(std::string_view word) {
    if (!Is(*next_, word)) return false;
    ++next_;
    return true;
  }

  absl::Status Expected(std::string_view what) const {
    std::string_view advice;
    if (Is(*next_, "+") || Is(*next_, "-"))
      advice =
          "; a filter has no arithmetic, and a name with a hyphen goes in "
          "double quotes";
    if (IsWord(*next_, "ILIKE")) advice = "; a filter has LIKE, but no ILIKE";
    return InvalidAt(*next_, "expected ", what, advice);
  }

  absl::Status Need(std::string_view word) {
    return Take(word) ? absl::OkStatus() : Expected(word);
  }

  // AND binds more tightly than OR.
  absl::StatusOr<Expression> Chain(Expression::Kind kind, int depth) {
    Expression chain = {kind};
    const bool any = kind == Expression::kOr;
    do {
      CROUPIER_ASSIGN_OR_RETURN(
          chain.children.emplace_back(),
          any ? Chain(Expression::kAnd, depth) : Term(depth));
    } while (Take(any ? "OR" : "AND"));
    if (chain.children.size() == 1) return std::move(chain.children[0]);
    return chain;
  }

  absl::StatusOr<Expression> Term(int depth) {
    if (!Is(*next_, "NOT") && !Is(*next_, "(")) return Predicate();
    if (depth == kMaxFilterDepth)
      return InvalidAt(*next_, "brackets and NOTs are nested more than ",
                       kMaxFilterDepth, " deep, which is the limit");
    if (Take("NOT")) {
      CROUPIER_ASSIGN_OR_RETURN(Expression term, Term(depth + 1));
      term.negated = !term.negated;
      return term;
    }
    ++next_;
    CROUPIER_ASSIGN_OR_RETURN(Expression inner,
                              Chain(Expression::kOr, depth + 1));
    if (!Take(")")) return Expected("AND, OR or a closing bracket");
    return inner;
  }

  absl::StatusOr<Expression> Predicate() {
    CROUPIER_ASSIGN_OR_RETURN(const Operand left, Value());
    Expression test = {.kind = Expression::kAlone, .operands = {left}};
    for (const Comparison& comparison : kComparisons) {
      if (!Take(comparison.symbol)) continue;
      CROUPIER_ASSIGN_OR_RETURN(const Operand right, Value());
      return Expression{Expression::kCompare,
                        comparison.negated,
                        comparison.relation,
                        {left, right}};
    }
    if (Take("IS")) {
      test.kind = Expression::kIsNull;
      test.negated = Take("NOT");
      CROUPIER_RETURN_IF_ERROR(Need("NULL"));
      return test;
    }
    test.negated = Take("NOT");
    if (Take("IN")) {
      CROUPIER_RETURN_IF_ERROR(In(test));
    } else if (Take("BETWEEN")) {
      CROUPIER_RETURN_IF_ERROR(Between(test));
    } else if (Take("LIKE")) {
      CROUPIER_RETURN_IF_ERROR(Like(test));
    } else if (test.negated) {
      return Expected("IN, BETWEEN or LIKE");
    } else if (next_->kind != Token::kEnd && !Is(*next_, "AND") &&
               !Is(*next_, "OR") && !Is(*next_, ")")) {
      return Expected("a comparison, IN, BETWEEN, LIKE or IS NULL");
    }
    return test;
  }

  // A list may be empty or end with a comma, as Python prints a tuple.
  absl::Status In(Expression& test) {
    test.kind = Expression::kIn;
    if (!Take("(")) return Expected("a list in brackets");
    while (!Take(")")) {
      CROUPIER_ASSIGN_OR_RETURN(test.operands.emplace_back(), Value());
      if (!Take(",") && !Is(*next_, ")"))
        return Expected("a comma or a closing bracket");
    }
    return absl::OkStatus();
  }

  absl::Status Between(Expression& test) {
    const Operand value = std::exchange(test.operands, {})[0];
    CROUPIER_ASSIGN_OR_RETURN(const Operand low, Value());
    CROUPIER_RETURN_IF_ERROR(Need("AND"));
    CROUPIER_ASSIGN_OR_RETURN(const Operand high, Value());
    test.kind = Expression::kAnd;
    test.children = {
        {Expression::kCompare, true, Relation::kLess, {value, low}},
        {Expression::kCompare, false, Relation::kLessOrEqual, {value, high}}};
    return absl::OkStatus();
  }

  absl::Status Like(Expression& test) {
    test.kind = Expression::kLike;
    if (next_->kind != Token::kText)
      return Expected("a pattern in single quotes");
    test.operands.push_back({next_++});
    if (!IsWord(*next_, "ESCAPE")) return absl::OkStatus();
    if ((++next_)->kind != Token::kText)
      return Expected("a character in single quotes");
    test.operands.push_back({next_++});
    return absl::OkStatus();
  }

  absl::StatusOr<Operand> Value() {
    const bool negative = Take("-");
    if ((negative || Take("+")) && next_->kind != Token::kNumber)
      return Expected("a number after the sign");
    if (next_->kind == Token::kName && Is(next_[1], "(")) return Length();
    if (next_->kind == Token::kName || next_->kind == Token::kNumber ||
        next_->kind == Token::kText || Is(*next_, "TRUE") ||
        Is(*next_, "FALSE") || Is(*next_, "NULL"))
      return Operand{next_++, negative};
    return Expected(next_->kind == Token::kKeyword
                        ? "a name or a value; a name that is a keyword goes in "
                          "double quotes"
                        : "a name or a value");
  }

  absl::StatusOr<Operand> Length() {
    if (!IsWord(*next_, "length"))
      return InvalidAt(*next_, "the only function is length(field)");
    next_ += 2;
    if (next_->kind != Token::kName) return Expected("a field's name");
    const Operand length = {.token = next_++, .length = true};
    if (!Take(")")) return Expected("a closing bracket");
    return length;
  }

  // This never passes the last token, which is kEnd.
  const Token* next_;
};

}  // namespace

absl::StatusOr<Expression> ParseTokens(std::span<const Token> tokens) {
  return Parser(tokens).Whole();
}

}  // namespace croupier::filter
