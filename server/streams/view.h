#ifndef CROUPIER_SERVER_STREAMS_VIEW_H_
#define CROUPIER_SERVER_STREAMS_VIEW_H_

#include <memory>
#include <vector>

#include "base/status.h"
#include "base/text.h"
#include "engine/partition_cache.h"
#include "proto/croupier.pb.h"
#include "samples/schema.h"

namespace croupier {

// The columns of `dataset` that a StreamRequest or a GetRequest asks for.
template <typename Request>
absl::StatusOr<DatasetView> RequestedView(
    const std::shared_ptr<const Dataset>& dataset, const Request& request) {
  const v1::Schema& schema = dataset->schema;
  if (!request.has_columns()) {
    return DatasetView{dataset, std::make_shared<const ColumnSet>(schema)};
  }
  const v1::Columns& wanted = request.columns();
  std::vector<int> fields;
  for (int i = 0; wanted.all_fields() && i < schema.fields_size(); ++i) {
    fields.push_back(i);
  }
  std::vector<bool> taken(schema.fields_size(), wanted.all_fields());
  for (const std::string& name : wanted.fields()) {
    CROUPIER_ASSIGN_OR_RETURN(
        const int field, Annotate(FindField(schema, name), dataset->Label()));
    if (taken[field]) {
      return Invalid("the field ", Quote(name), " is asked for twice");
    }
    taken[field] = true;
    fields.push_back(field);
  }
  return DatasetView{dataset, std::make_shared<const ColumnSet>(
                                  schema, wanted.labels(), wanted.timestamps(),
                                  wanted.weights(), fields)};
}

}  // namespace croupier

#endif  // CROUPIER_SERVER_STREAMS_VIEW_H_
