// Conditions on text. None of them looks at the null flags.

#ifndef CROUPIER_SELECTOR_FILTER_TEXT_CONDITIONS_H_
#define CROUPIER_SELECTOR_FILTER_TEXT_CONDITIONS_H_

#include <memory>
#include <string>
#include <vector>

#include "samples/column_set.h"
#include "selector/filter/condition.h"
#include "selector/filter/pattern.h"

namespace croupier::filter {

// A text for each row: the value of a text field, or the name of a label.
struct Texts {
  ColumnSpec spec;
  // This is set only for labels.
  std::shared_ptr<const std::vector<std::string>> names;
};

// Texts are ordered by their bytes, which is the order of their code points.
ConditionPtr Compare(const Texts& left, Relation relation, std::string right);
ConditionPtr Compare(const Texts& left, Relation relation, const Texts& right);
ConditionPtr Among(const Texts& left, std::vector<std::string> list);
ConditionPtr Like(const Texts& left, Pattern pattern);

}  // namespace croupier::filter

#endif  // CROUPIER_SELECTOR_FILTER_TEXT_CONDITIONS_H_
