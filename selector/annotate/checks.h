// What may be annotated, and with which columns.

#ifndef CROUPIER_SELECTOR_ANNOTATE_CHECKS_H_
#define CROUPIER_SELECTOR_ANNOTATE_CHECKS_H_

#include "absl/status/statusor.h"
#include "sources/partitioned_source.h"

namespace croupier {

absl::Status CheckAnnotatable(const PartitionedSource& parent);

// Returns the schema that an annotation stores when it is `given` these
// columns. Fails if one does not fit the parent's column of that name.
absl::StatusOr<v1::Schema> StoredSchema(const PartitionedSource& parent,
                                        const v1::Schema& given);

}  // namespace croupier

#endif  // CROUPIER_SELECTOR_ANNOTATE_CHECKS_H_
