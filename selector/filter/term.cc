#include "selector/filter/term.h"

#include "samples/schema.h"
#include "sources/documents.h"

namespace croupier::filter {

absl::StatusOr<Term> Term::Of(const Operand& operand, Scope& scope) {
  const Token& token = *operand.token;
  if (token.kind != Token::kName) return Term(operand, nullptr, scope);
  CROUPIER_ASSIGN_OR_RETURN(const Scope::Column* column, scope.Find(token));
  const v1::Field& field = column->field;
  if (operand.length && IsScalar(field))
    return InvalidAt(token, Spell(token.value),
                     " is one number, and so has no length");
  // The length of the encoding would pass for that of the list within it.
  if (operand.length && field.encoding() != v1::Field::PLAIN)
    return InvalidAt(token, Spell(token.value), " is stored as ",
                     ValueName(field), ", so its length is not known");
  return Term(operand, column, scope);
}

bool Term::IsNull() const {
  return token().kind == Token::kKeyword && token().value == "NULL";
}

bool Term::IsBool() const {
  if (column_ == nullptr) return token().kind == Token::kKeyword && !IsNull();
  return IsScalar(column_->field) && column_->field.dtype() == v1::DTYPE_BOOL;
}

bool Term::IsNumber() const {
  if (column_ == nullptr) return token().kind == Token::kNumber || IsBool();
  return operand_.length || IsScalar(column_->field);
}

bool Term::IsFloat() const {
  return column_ != nullptr && IsScalar(column_->field) &&
         filter::IsFloat(column_->field.dtype());
}

bool Term::IsText() const {
  if (column_ == nullptr) return token().kind == Token::kText;
  return !operand_.length && (column_->field.kind() == v1::Field::TEXT ||
                              scope_->IsNamedLabel(*column_));
}

Numbers Term::AsNumbers() const {
  scope_->Need(*column_);
  const v1::Field& field = column_->field;
  if (!operand_.length) return {column_->spec, field.dtype()};
  return {column_->spec, v1::DTYPE_INT64,
          field.kind() == v1::Field::TEXT ? Numbers::kCharacters
                                          : TokenBytes(field)};
}

Texts Term::AsTexts() const {
  scope_->Need(*column_);
  return {column_->spec,
          scope_->IsNamedLabel(*column_) ? scope_->ShareLabelNames() : nullptr};
}

Number Term::AsNumber() const {
  if (IsBool()) return {token().value == "TRUE" ? "1" : "0", false};
  return {token().value, operand_.negative};
}

std::string Term::Describe() const {
  if (column_ == nullptr)
    return token().kind == Token::kKeyword ? token().value
           : IsText()                      ? "a text"
                                           : "a number";
  const std::string name = Spell(token().value);
  if (operand_.length) return absl::StrCat("length(", name, ")");
  return absl::StrCat(name, " (",
                      scope_->IsNamedLabel(*column_)
                          ? "a named label"
                          : DescribeType(column_->field),
                      ")");
}

}  // namespace croupier::filter
