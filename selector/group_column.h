#ifndef CROUPIER_SELECTOR_GROUP_COLUMN_H_
#define CROUPIER_SELECTOR_GROUP_COLUMN_H_

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "sources/partitioned_source.h"

namespace croupier {

// A column whose equal values make a group, for a split or a balance. It gives
// each value a code, which is a stored format (docs/reference/format.md). An
// integer is its own code, and a text, some bytes or a label's name has its
// hash. Thread-safe.
class GroupColumn {
 public:
  // Stands for the keys.
  GroupColumn() = default;

  // Finds a field, or else "key", "label" or "timestamp", which may have
  // "sample." before them. Fails if the column's values make no groups. `verb`
  // says what they are for, as in "split".
  static absl::StatusOr<GroupColumn> Find(const PartitionedSource& source,
                                          std::string_view name,
                                          std::string_view verb);

  const std::string& name() const { return name_; }
  // Returns the column's ColumnSpec::id.
  int id() const { return spec_.id; }

  bool IsNull(const Chunk& chunk, uint32_t row) const {
    return spec_.nullable && chunk.nulls[row] != 0;
  }

  // Returns the code of each of `rows`. That of a null has no meaning.
  std::vector<int64_t> Codes(const Chunk& chunk,
                             std::span<const uint32_t> rows) const;

 private:
  std::string name_ = "key";
  ColumnSpec spec_ = {ColumnSpec::kKeys, 8};
  v1::DType dtype_ = v1::DTYPE_INT64;
  // For named labels, the code of each name.
  std::vector<int64_t> named_;
};

}  // namespace croupier

#endif  // CROUPIER_SELECTOR_GROUP_COLUMN_H_
