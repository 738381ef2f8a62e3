#include "selector/making.h"

#include "base/limits.h"
#include "base/names.h"
#include "base/status.h"
#include "base/text.h"

namespace croupier {

absl::Status CheckNewName(std::string_view what, const std::string& name,
                          const std::string& request_id) {
  CROUPIER_RETURN_IF_ERROR(CheckName(what, name));
  if (name.starts_with(kPipelinePrefix))
    return Invalid("names that start with ", Quote(kPipelinePrefix),
                   " are for pipelines");
  return request_id.empty() ? absl::OkStatus()
                            : CheckName("request id", request_id);
}

absl::StatusOr<std::shared_ptr<const PartitionedSource>> FindLasting(
    const Catalog& catalog, const std::string& name) {
  if (catalog.MeansPipeline(name))
    return Conflict(Quote(name), " is a pipeline: name one of its selections");
  CROUPIER_ASSIGN_OR_RETURN(auto source, catalog.FindPartitioned(name));
  if (source->samples() == 0)
    return Conflict(source->DisplayName(), " is empty");
  const auto maker = catalog.FindPipeline(source->facts().pipeline);
  if (maker.ok() && (*maker)->record.keep() > 0)
    return Conflict(source->DisplayName(),
                    " will expire: use those of a pipeline with no --keep");
  return source;
}

absl::Status CheckChainCanGrow(const PartitionedSource& parent) {
  int64_t links = 0;
  for (const auto* link = &parent; link->parent() != nullptr;
       link = link->parent())
    ++links;
  if (links < kMaxAncestors) return absl::OkStatus();
  return OverLimit(
      "a chain may have at most ", kMaxAncestors,
      " selections and annotations: start from a source that is nearer to ",
      parent.dataset().DisplayName());
}

}  // namespace croupier
