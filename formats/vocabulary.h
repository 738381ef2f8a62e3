#ifndef CROUPIER_FORMATS_VOCABULARY_H_
#define CROUPIER_FORMATS_VOCABULARY_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/status/statusor.h"
#include "formats/input.h"

namespace croupier::ingest {

// Numbers the text labels of one pass over the input, as they first appear.
class Vocabulary {
 public:
  // If `careful` is set, Number refuses a label that looks like a missing
  // value, like another spelling of a label that the vocabulary or the dataset
  // has, or like the number of a named class.
  Vocabulary(const Settings& settings, bool careful);

  absl::StatusOr<int64_t> Number(std::string_view label);
  // Numbers a class that the input itself lists. Such a name is no typing slip,
  // so the careful checks are skipped.
  absl::StatusOr<int64_t> Declare(std::string_view label);

  // Returns the labels that are new since the last call, for Sink::name_labels.
  std::vector<std::string> TakeNew() { return std::exchange(new_, {}); }

 private:
  void Know(std::string_view label);
  absl::StatusOr<int64_t> Add(std::string_view label);

  const bool careful_;
  const bool exact_;
  // The classes that the dataset has or that were listed, an example among
  // them, and whether any of their names is a number.
  absl::flat_hash_set<std::string> known_;
  std::string known_word_;
  bool knows_number_ = false;
  absl::flat_hash_map<std::string, int64_t> numbers_;
  // Each label's first spelling, by its Likeness.
  absl::flat_hash_map<std::string, std::string> spellings_;
  std::vector<std::string> new_;
};

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_VOCABULARY_H_
