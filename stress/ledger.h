#ifndef CROUPIER_STRESS_LEDGER_H_
#define CROUPIER_STRESS_LEDGER_H_

#include <cstdint>
#include <map>
#include <optional>
#include <random>
#include <string>

#include "client/client.h"

namespace croupier {

// Makes random writes to a few datasets of its own, and remembers which were
// acknowledged. Not thread-safe.
class Ledger {
 public:
  struct Counts {
    int64_t acknowledged = 0;
    // These two count the writes that failed, by whether they turned out to be
    // stored.
    int64_t failed_whole = 0;
    int64_t failed_absent = 0;
  };

  Ledger(std::string prefix, uint64_t seed)
      : prefix_(std::move(prefix)), random_(seed) {}

  // Makes one write: a small or large ingest, a selection, or a deletion. After
  // an error, call Check before writing again.
  absl::Status Write(const Client& client);

  // Fails the test unless the server has every acknowledged write whole, and
  // the one that failed whole or not at all.
  void Check(const Client& client);

  void DeleteAll(const Client& client);

  // Returns the size of all the samples that should be stored.
  int64_t bytes() const;
  const Counts& counts() const { return counts_; }

 private:
  // The dataset has `samples` keys, from `first` on.
  struct Contents {
    int64_t first = 0;
    int64_t samples = 0;
  };
  using Datasets = std::map<std::string, Contents>;

  const std::string prefix_;
  std::mt19937_64 random_;
  Datasets datasets_;
  // What `datasets_` would be if the last write, which failed, was stored all
  // the same.
  std::optional<Datasets> in_doubt_;
  Counts counts_;
};

}  // namespace croupier

#endif  // CROUPIER_STRESS_LEDGER_H_
