#ifndef CROUPIER_SELECTOR_FILTER_TERM_H_
#define CROUPIER_SELECTOR_FILTER_TERM_H_

#include <string>

#include "absl/status/statusor.h"
#include "selector/filter/number.h"
#include "selector/filter/number_conditions.h"
#include "selector/filter/parser.h"
#include "selector/filter/scope.h"
#include "selector/filter/text_conditions.h"

namespace croupier::filter {

// An operand whose name has been looked up, and which so has a type. A named
// label is both a number and a text.
class Term {
 public:
  // The scope and the operand's token must outlive the term.
  static absl::StatusOr<Term> Of(const Operand& operand, Scope& scope);

  const Token& token() const { return *operand_.token; }
  // Returns the column that the term reads, or null for a literal.
  const Scope::Column* column() const { return column_; }

  bool IsNull() const;
  bool IsBool() const;
  // A bool counts as a number.
  bool IsNumber() const;
  bool IsFloat() const;
  bool IsText() const;

  // These two tell the scope that the column is needed.
  Numbers AsNumbers() const;
  Texts AsTexts() const;
  // Requires a literal that IsNumber.
  Number AsNumber() const;

  // Describes the term for a message, as in "lang (text)".
  std::string Describe() const;

 private:
  Term(const Operand& operand, const Scope::Column* column, Scope& scope)
      : operand_(operand), column_(column), scope_(&scope) {}

  Operand operand_;
  const Scope::Column* column_;
  Scope* scope_;
};

}  // namespace croupier::filter

#endif  // CROUPIER_SELECTOR_FILTER_TERM_H_
