#ifndef CROUPIER_SELECTOR_FILTER_COMPILER_H_
#define CROUPIER_SELECTOR_FILTER_COMPILER_H_

#include "absl/status/statusor.h"
#include "selector/filter/condition.h"
#include "selector/filter/parser.h"
#include "selector/filter/scope.h"

namespace croupier::filter {

// Checks an expression's names and types, and returns a condition that passes
// the rows for which the expression is TRUE. The condition refers to neither
// argument, and reads only the columns that the scope then calls needed.
absl::StatusOr<ConditionPtr> Compile(const Expression& expression,
                                     Scope& scope);

}  // namespace croupier::filter

#endif  // CROUPIER_SELECTOR_FILTER_COMPILER_H_
