#ifndef CROUPIER_STORAGE_DATASETS_LABEL_NAMES_H_
#define CROUPIER_STORAGE_DATASETS_LABEL_NAMES_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/types/span.h"

namespace croupier {

// Translates one ingest's numbering of label names into the dataset's. A name
// keeps its number for good, and a new one takes the next.
class LabelTranslator {
 public:
  // New names are added to `stored`, which must outlive the translator.
  explicit LabelTranslator(std::vector<std::string>& stored);

  // Declares the name of the ingest's next label.
  absl::Status Declare(std::string_view name);

  absl::Status Translate(absl::Span<int64_t> labels) const;

 private:
  std::vector<std::string>& stored_;
  absl::flat_hash_map<std::string, int64_t> numbers_;
  int64_t bytes_ = 0;
  std::vector<int64_t> declared_;
};

}  // namespace croupier

#endif  // CROUPIER_STORAGE_DATASETS_LABEL_NAMES_H_
