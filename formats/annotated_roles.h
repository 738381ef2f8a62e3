// Which columns of an annotation's table are its keys, labels and weights. The
// checks here keep a column that was meant as one of those from becoming a new
// field unnoticed.

#ifndef CROUPIER_FORMATS_ANNOTATED_ROLES_H_
#define CROUPIER_FORMATS_ANNOTATED_ROLES_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "formats/input.h"
#include "proto/croupier.pb.h"

namespace croupier::ingest {

// Completes `settings.columns` with the roles that a file's columns have by
// their names, and with the columns to leave out. Returns the column of text
// ids, which then has no role, or "" if the table has keys.
absl::StatusOr<std::string> AssignRoles(const v1::Schema& source,
                                        const std::vector<v1::Field>& columns,
                                        const std::vector<std::string>& chosen,
                                        const std::string& id_field,
                                        Settings& settings);

// Refuses a new field whose name suggests a role that no column has.
absl::Status CheckMeantAsField(const Settings& settings,
                               const v1::Schema& source,
                               const v1::Field& field);

// Returns an input that fails if it has no labels, while a new field that is
// not `chosen` starts with the names of the source's classes.
Input WatchForClassNames(Input input, const v1::SourceInfo& source,
                         const std::vector<std::string>& chosen);

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_ANNOTATED_ROLES_H_
