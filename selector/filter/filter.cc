#include "selector/filter/filter.h"

#include <algorithm>
#include <utility>

#include "base/status.h"
#include "selector/filter/compiler.h"

namespace croupier {

Filter::Filter(ColumnSet columns, filter::ConditionPtr condition)
    : columns_(std::move(columns)), condition_(std::move(condition)) {}

Filter::~Filter() = default;

absl::StatusOr<std::shared_ptr<const Filter>> Filter::Parse(
    std::string_view text, const v1::Schema& schema,
    std::span<const std::string> label_names) {
  CROUPIER_ASSIGN_OR_RETURN(const auto tokens, filter::Tokenize(text));
  CROUPIER_ASSIGN_OR_RETURN(const auto expression, filter::ParseTokens(tokens));
  filter::Scope scope(schema, label_names);
  CROUPIER_ASSIGN_OR_RETURN(auto condition, filter::Compile(expression, scope));
  return std::shared_ptr<const Filter>(
      new Filter(scope.Needed(), std::move(condition)));
}

void Filter::Keep(const Partition& read, int64_t size,
                  std::vector<uint32_t>& rows) const {
  const std::vector<ColumnSpec>& specs = columns_.specs();
  std::vector<Chunk> chunks(specs.back().id + 1);
  for (size_t i = 0; i < specs.size(); ++i)
    chunks[specs[i].id] = read.chunks[i];

  filter::Mask mask = {};
  auto kept = rows.begin();
  for (auto next = rows.begin(); next != rows.end();) {
    const uint32_t first = *next;
    const auto end = std::lower_bound(
        next, next + std::min(rows.end() - next, filter::Stretch::kMostRows),
        first + filter::Stretch::kMostRows);
    const int64_t count = end[-1] - first + 1;
    if (count == end - next) {
      mask.fill(1);
    } else {
      mask.fill(0);
      for (auto row = next; row != end; ++row) mask[*row - first] = 1;
    }
    condition_->Narrow({chunks, first, count, size}, mask);
    // This loop has no branch, since the answers are often as good as random.
    for (; next != end; ++next) {
      const uint32_t row = *next;
      *kept = row;
      kept += mask[row - first];
    }
  }
  rows.erase(kept, rows.end());
}

}  // namespace croupier
