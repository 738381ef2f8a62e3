#include "selector/filter/compiler.h"

#include <initializer_list>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "selector/filter/term.h"

namespace croupier::filter {
namespace {

absl::Status Mismatch(const Term& left, const Term& right) {
  std::string advice;
  for (const auto& [one, other] : {std::pair(left, right), {right, left}}) {
    if (one.column() == nullptr) continue;
    if (!one.IsNumber() && !one.IsText()) {
      advice = "; only length() and IS NULL apply to such a field";
    } else if (other.column() == nullptr && other.IsText()) {
      advice = one.IsBool() ? "; write TRUE or FALSE without quotes"
                            : "; write a number without quotes";
    } else if (other.column() == nullptr && one.IsText()) {
      advice = "; a text goes in single quotes";
    }
  }
  return InvalidAt(right.token(), left.Describe(), " cannot be compared with ",
                   right.Describe(), advice);
}

bool AreNumbers(const Term& left, const Term& right) {
  return left.IsNumber() && right.IsNumber() &&
         !(left.IsBool() && right.IsFloat()) &&
         !(left.IsFloat() && right.IsBool());
}

// SQL's three values become two here. Each method takes the answer that is
// wanted, TRUE or FALSE, and returns a condition that passes the rows which
// give that answer. A row whose answer is NULL passes for neither.
class Compiler {
 public:
  explicit Compiler(Scope& scope) : scope_(scope) {}

  absl::StatusOr<ConditionPtr> Gives(const Expression& test, bool wanted) {
    wanted = wanted != test.negated;
    if (test.kind == Expression::kAnd || test.kind == Expression::kOr) {
      std::vector<ConditionPtr> parts;
      for (const Expression& child : test.children) {
        CROUPIER_ASSIGN_OR_RETURN(parts.emplace_back(), Gives(child, wanted));
      }
      return Join(std::move(parts), test.kind == Expression::kAnd, wanted);
    }
    CROUPIER_ASSIGN_OR_RETURN(const Term left,
                              Term::Of(test.operands[0], scope_));
    const auto rest = std::span(test.operands).subspan(1);
    switch (test.kind) {
      case Expression::kAlone:
        return Alone(left, wanted);
      case Expression::kIsNull:
        return IsNull(left, wanted);
      case Expression::kIn:
        return In(left, rest, wanted);
      case Expression::kLike:
        return Matches(left, rest, wanted);
      default:
        CROUPIER_ASSIGN_OR_RETURN(const Term right, Beside(left, rest[0]));
        return Comparison(left, test.relation, right, wanted);
    }
  }

 private:
  // An AND is TRUE if all of its parts are, and FALSE if any is. An OR is the
  // other way round.
  static ConditionPtr Join(std::vector<ConditionPtr> parts, bool is_and,
                           bool wanted) {
    return is_and == wanted ? AllOf(std::move(parts)) : AnyOf(std::move(parts));
  }

  // Passes the rows in which no term is null, and `test` answers as wanted.
  ConditionPtr Known(std::initializer_list<Term> terms, ConditionPtr test,
                     bool wanted) {
    std::vector<ConditionPtr> parts;
    for (const Term& term : terms) {
      if (term.column() == nullptr || !term.column()->spec.nullable) continue;
      scope_.Need(*term.column());
      parts.push_back(HasValue(term.column()->spec.id));
    }
    parts.push_back(wanted ? std::move(test) : Not(std::move(test)));
    return AllOf(std::move(parts));
  }

  // Looks up what `left` is compared with.
  absl::StatusOr<Term> Beside(const Term& left, const Operand& operand) {
    absl::StatusOr<Term> right = Term::Of(operand, scope_);
    if (right.ok() || operand.length || !left.IsText()) return right;
    return Invalid(right.status().message(), "; a text goes in single quotes");
  }

  absl::StatusOr<ConditionPtr> Alone(const Term& term, bool wanted) {
    if (term.IsNull()) return Constant(false);
    if (!term.IsBool())
      return InvalidAt(term.token(), term.Describe(),
                       " is not a condition: compare it with something");
    if (term.column() == nullptr)
      return Constant((term.token().value == "TRUE") == wanted);
    return Known(
        {term}, Compare(term.AsNumbers(), Relation::kEqual, Number("0", false)),
        !wanted);
  }

  ConditionPtr IsNull(const Term& term, bool wanted) {
    ConditionPtr known = Known({term}, Constant(!term.IsNull()), true);
    return wanted ? Not(std::move(known)) : std::move(known);
  }

  // Returns the number that a literal stands for beside a column of numbers.
  absl::StatusOr<Number> NumberFor(const Term& column, const Term& literal) {
    if (AreNumbers(column, literal)) return literal.AsNumber();
    if (literal.IsText() && scope_.IsNamedLabel(*column.column())) {
      CROUPIER_ASSIGN_OR_RETURN(const int64_t label,
                                scope_.FindLabel(literal.token()));
      return Number(absl::StrCat(label), false);
    }
    if (literal.IsText() && column.IsFloat()) {
      if (auto special = Number::Special(literal.token().value))
        return *std::move(special);
    }
    return Mismatch(column, literal);
  }

  // Compares a column with a column or a literal, and ignores nulls.
  absl::StatusOr<ConditionPtr> Relate(const Term& left, Relation relation,
                                      const Term& right) {
    const bool texts = left.IsText() && right.IsText();
    if (right.column() != nullptr) {
      if (texts) return Compare(left.AsTexts(), relation, right.AsTexts());
      if (!AreNumbers(left, right)) return Mismatch(left, right);
      return Compare(left.AsNumbers(), relation, right.AsNumbers());
    }
    // A label equals a name if it has that name's number.
    if (texts && !(left.IsNumber() && relation == Relation::kEqual))
      return Compare(left.AsTexts(), relation, right.token().value);
    CROUPIER_ASSIGN_OR_RETURN(const Number number, NumberFor(left, right));
    return Compare(left.AsNumbers(), relation, number);
  }

  absl::StatusOr<ConditionPtr> Comparison(const Term& left, Relation relation,
                                          const Term& right, bool wanted) {
    if (left.IsNull() || right.IsNull())
      return InvalidAt((left.IsNull() ? left : right).token(),
                       "a comparison with NULL is never true: write IS NULL or "
                       "IS NOT NULL");
    if (left.column() != nullptr) {
      CROUPIER_ASSIGN_OR_RETURN(auto test, Relate(left, relation, right));
      return Known({left, right}, std::move(test), wanted);
    }
    if (right.column() != nullptr) {
      const Term& column = right;
      const Term& literal = left;
      if (relation == Relation::kEqual)
        return Comparison(column, relation, literal, wanted);
      return Comparison(column,
                        relation == Relation::kLess ? Relation::kLessOrEqual
                                                    : Relation::kLess,
                        literal, !wanted);
    }
    if (left.IsText() != right.IsText()) return Mismatch(left, right);
    const std::strong_ordering order =
        left.IsText() ? left.token().value <=> right.token().value
                      : left.AsNumber().Compare(right.AsNumber());
    return Constant(Holds(relation, order) == wanted);
  }

  absl::StatusOr<ConditionPtr> In(const Term& left,
                                  std::span<const Operand> list, bool wanted) {
    if (left.column() == nullptr)
      return InvalidAt(left.token(), "IN needs a column before it");
    if (list.empty()) return Known({left}, Constant(false), wanted);
    std::vector<ConditionPtr> parts;
    std::vector<Number> numbers;
    std::vector<std::string> texts;
    for (const Operand& operand : list) {
      CROUPIER_ASSIGN_OR_RETURN(const Term item, Beside(left, operand));
      if (item.IsNull()) {
        parts.push_back(Constant(false));
      } else if (item.column() != nullptr) {
        CROUPIER_ASSIGN_OR_RETURN(
            parts.emplace_back(),
            Comparison(left, Relation::kEqual, item, wanted));
      } else if (left.IsText() && !left.IsNumber() && item.IsText()) {
        texts.push_back(item.token().value);
      } else {
        CROUPIER_ASSIGN_OR_RETURN(Number number, NumberFor(left, item));
        numbers.push_back(std::move(number));
      }
    }
    if (!numbers.empty())
      parts.push_back(Known({left}, Among(left.AsNumbers(), numbers), wanted));
    if (!texts.empty())
      parts.push_back(
          Known({left}, Among(left.AsTexts(), std::move(texts)), wanted));
    return Join(std::move(parts), /*is_and=*/false, wanted);
  }

  absl::StatusOr<ConditionPtr> Matches(const Term& left,
                                       std::span<const Operand> rest,
                                       bool wanted) {
    if (left.column() == nullptr || !left.IsText())
      return InvalidAt(left.token(), "LIKE needs a text column before it, not ",
                       left.Describe());
    absl::StatusOr<Pattern> pattern = Pattern::Parse(
        rest[0].token->value, rest.size() > 1 ? rest[1].token->value : "");
    if (!pattern.ok())
      return InvalidAt(*rest[0].token, pattern.status().message());
    return Known({left}, Like(left.AsTexts(), *std::move(pattern)), wanted);
  }

  Scope& scope_;
};

}  // namespace

absl::StatusOr<ConditionPtr> Compile(const Expression& expression,
                                     Scope& scope) {
  return Compiler(scope).Gives(expression, true);
}

}  // namespace croupier::filter
