#ifndef CROUPIER_SOURCES_REQUESTED_COLUMNS_H_
#define CROUPIER_SOURCES_REQUESTED_COLUMNS_H_

#include <memory>
#include <vector>

#include "base/status.h"
#include "base/text.h"
#include "proto/croupier.pb.h"
#include "samples/schema.h"
#include "sources/source.h"

namespace croupier {

// Returns the columns of `source` that a request, such as a StreamRequest, asks
// for.
template <typename Request>
absl::StatusOr<std::shared_ptr<const ColumnSet>> RequestedColumns(
    const Source& source, const Request& request) {
  const v1::Schema& schema = source.schema();
  if (!request.has_columns()) return std::make_shared<const ColumnSet>(schema);
  const v1::Columns& wanted = request.columns();
  std::vector<int> fields;
  for (int i = 0; wanted.all_fields() && i < schema.fields_size(); ++i) {
    fields.push_back(i);
  }
  std::vector<bool> taken(schema.fields_size(), wanted.all_fields());
  for (const std::string& name : wanted.fields()) {
    CROUPIER_ASSIGN_OR_RETURN(const int field, Annotate(FindField(schema, name),
                                                        source.DisplayName()));
    if (taken[field]) {
      return Invalid("the field ", Quote(name), " is asked for twice");
    }
    taken[field] = true;
    fields.push_back(field);
  }
  // A pack's last field has its documents' keys.
  if (wanted.document_keys() && schema.has_overlap() && !taken.back())
    fields.push_back(schema.fields_size() - 1);
  return std::make_shared<const ColumnSet>(
      schema, wanted.labels(), wanted.timestamps(), wanted.weights(), fields);
}

}  // namespace croupier

#endif  // CROUPIER_SOURCES_REQUESTED_COLUMNS_H_
