#ifndef CROUPIER_SELECTOR_FILTER_SCOPE_H_
#define CROUPIER_SELECTOR_FILTER_SCOPE_H_

#include <cstdint>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "samples/column_set.h"
#include "selector/filter/lexer.h"

namespace croupier::filter {

// The names that a filter may use, and the columns that it has come to need.
class Scope {
 public:
  // The key, label, timestamp and weight are described as fields too.
  struct Column {
    ColumnSpec spec;
    v1::Field field;
  };

  // The arguments must outlive the scope.
  Scope(const v1::Schema& schema, std::span<const std::string> label_names);

  // An unknown name is refused with the nearest.
  absl::StatusOr<const Column*> Find(const Token& name) const;

  bool IsNamedLabel(const Column& column) const {
    return column.spec.id == ColumnSpec::kLabels &&
           schema_.labels() == v1::Schema::NAMED_LABELS;
  }
  // Returns the number of the label that a text names.
  absl::StatusOr<int64_t> FindLabel(const Token& text);
  // Returns a copy of the labels' names, which is made only once.
  std::shared_ptr<const std::vector<std::string>> ShareLabelNames();

  void Need(const Column& column) { needed_.insert(column.spec.id); }
  ColumnSet Needed() const;

 private:
  absl::Status Unknown(const Token& name) const;

  const v1::Schema& schema_;
  const std::span<const std::string> label_names_;
  std::vector<Column> columns_;
  absl::flat_hash_map<std::string, const Column*> exact_;
  // This has the names in lower case. Null marks one that several columns have.
  absl::flat_hash_map<std::string, const Column*> folded_;
  absl::flat_hash_map<std::string_view, int64_t> labels_;
  std::shared_ptr<const std::vector<std::string>> shared_names_;
  std::set<int> needed_;
};

}  // namespace croupier::filter

#endif  // CROUPIER_SELECTOR_FILTER_SCOPE_H_
