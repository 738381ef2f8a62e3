// Reading a source's samples as documents, each of which has a length.

#ifndef CROUPIER_SOURCES_DOCUMENTS_H_
#define CROUPIER_SOURCES_DOCUMENTS_H_

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "sources/partitioned_source.h"

namespace croupier {

// Returns the size of one token of a field. A tensor's tokens lie along its
// first dimension, which it must have.
int64_t TokenBytes(const v1::Field& field);

// Returns the keys and the named fields, or NOT_FOUND.
absl::StatusOr<ColumnSet> NamedColumns(const Source& source,
                                       std::span<const std::string> fields);

// Appends the number of tokens in each of a partition's first `rows` rows. A
// null has none. `columns` are the keys and some fields, and the call fails,
// naming the key, if those fields differ in length.
absl::Status AppendLengths(const Partition& partition, const ColumnSet& columns,
                           int64_t rows, std::vector<uint32_t>& lengths);

}  // namespace croupier

#endif  // CROUPIER_SOURCES_DOCUMENTS_H_
