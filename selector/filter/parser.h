// The grammar of a filter, which needs no schema.

#ifndef CROUPIER_SELECTOR_FILTER_PARSER_H_
#define CROUPIER_SELECTOR_FILTER_PARSER_H_

#include <cstdint>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "selector/filter/lexer.h"

namespace croupier::filter {

// A name, a number, a text, TRUE, FALSE or NULL.
struct Operand {
  const Token* token = nullptr;
  // Whether a number has a minus sign.
  bool negative = false;
  // Whether a name is the argument of length().
  bool length = false;
};

// The other comparisons are negations of these.
enum class Relation : uint8_t { kEqual, kLess, kLessOrEqual };

struct Expression {
  enum Kind : uint8_t {
    kAnd,      // All of the children.
    kOr,       // Any of the children.
    kAlone,    // One operand, which should be TRUE or FALSE.
    kCompare,  // Two operands, and their relation.
    kIn,       // An operand, and then the list.
    kLike,     // An operand, the pattern, and perhaps the escape.
    kIsNull,   // One operand.
  };

  Kind kind;
  bool negated = false;
  Relation relation = Relation::kEqual;
  std::vector<Operand> operands;
  std::vector<Expression> children;
};

// Parses what Tokenize gave. The result points into `tokens`. A chain of ANDs
// or ORs is one expression, so the depth is bounded by kMaxFilterDepth.
absl::StatusOr<Expression> ParseTokens(std::span<const Token> tokens);

}  // namespace croupier::filter

#endif  // CROUPIER_SELECTOR_FILTER_PARSER_H_
