// Tables as the new values of an annotation. They go through the planner as an
// append would, to a dataset that has just the annotated columns.

#ifndef CROUPIER_FORMATS_NEW_VALUES_H_
#define CROUPIER_FORMATS_NEW_VALUES_H_

#include <functional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "formats/input.h"
#include "formats/text_ids.h"
#include "proto/curator.pb.h"

namespace croupier::ingest {

struct Annotating {
  v1::SourceInfo source;
  // If any columns are named here, the others are left out, apart from those
  // that a flag gives a role.
  std::vector<std::string> chosen;
  // If this is set, the key column has ids from this text field of the source.
  std::string id_field;
  // Whether a new field may hold nulls even if these tables have none.
  bool nullable_additions = false;
  // Opens the tables. It is called several times, with different settings.
  std::function<absl::StatusOr<Input>(const Settings&)> open;
  KeyFinder find_keys;
};

// Returns an input whose samples have keys and the columns that get new values.
// A field that the source has keeps its type. `settings` is changed, and must
// outlive the input.
absl::StatusOr<Input> OpenNewValues(Settings& settings,
                                    const Annotating& annotating);

// Reads the input, and passes it on as the later messages of an Annotate call.
absl::Status SendNewValues(
    const Input& input,
    const std::function<absl::Status(const v1::AnnotateRequest&)>& send);

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_NEW_VALUES_H_
