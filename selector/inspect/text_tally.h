#ifndef CROUPIER_SELECTOR_INSPECT_TEXT_TALLY_H_
#define CROUPIER_SELECTOR_INSPECT_TEXT_TALLY_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "base/fingerprint.h"
#include "proto/curator.pb.h"

namespace croupier {

// Finds the commonest of any amount of texts in at most 16 MiB, by the method
// of Misra and Gries. The counts are exact for up to kMaxCountedValues
// different texts. Otherwise each is too low by at most one for each
// kMaxCountedValues / 2 texts.
class TextTally {
 public:
  // `text` is UTF-8.
  void Add(std::string_view text);
  // Sets `common` and `distinct`.
  void Summarize(v1::ColumnStats& stats) const;

 private:
  struct Entry {
    // How often the text has come since it got this entry.
    int64_t count = 0;
    // The most times that it can have come before.
    int64_t missed = 0;
    std::string shown;
  };

  void DropRarerHalf();

  absl::flat_hash_map<Fingerprint, Entry> entries_;
  // No text that lacks an entry has come more often than this.
  int64_t most_missed_ = 0;
};

}  // namespace croupier

#endif  // CROUPIER_SELECTOR_INSPECT_TEXT_TALLY_H_
