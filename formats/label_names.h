// Keeping the numbers of classes the same from one dataset to the next.

#ifndef CROUPIER_FORMATS_LABEL_NAMES_H_
#define CROUPIER_FORMATS_LABEL_NAMES_H_

#include <functional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "formats/input.h"
#include "proto/croupier.pb.h"

namespace croupier::ingest {

// How to ask the server about its sources.
struct Catalog {
  std::function<absl::StatusOr<v1::SourceInfo>(const std::string& name)>
      describe;
  std::function<absl::StatusOr<std::vector<v1::SourceInfo>>()> list;
};

// Returns the classes of a source, for --labels-like.
absl::StatusOr<std::vector<std::string>> LabelsLike(const Catalog& catalog,
                                                    const std::string& source);

// Returns an input that names these classes before any of its own, so that a
// new dataset gives them their places as numbers. An integer label is taken for
// the place of its name.
absl::StatusOr<Input> WithLabelNames(const Settings& settings, Input input,
                                     const std::vector<std::string>& names);

// Returns the input with the settings' label names. At the end of each read, it
// notes any class whose number is not what was asked for or, if nothing was
// asked for, not what another dataset has. The settings must outlive it.
absl::StatusOr<Input> NumberClasses(const Settings& settings, Input input,
                                    const Catalog& catalog);

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_LABEL_NAMES_H_
