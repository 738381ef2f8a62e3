// The commands that go by text ids, and `describe --stats`.

#ifndef CROUPIER_CLI_INSPECT_H_
#define CROUPIER_CLI_INSPECT_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "cli/commands.h"

namespace croupier::cli {

// The words by which a user has named samples. They are keys if each is a whole
// number and there is no --id-field, and otherwise they are all text ids.
struct SampleWords {
  std::vector<std::string> words;
  std::string id_field;
};

void AddIdFieldFlag(CLI::App& app, std::string& id_field);

// Returns the keys that the words spell, or nullopt if they are ids.
absl::StatusOr<std::optional<std::vector<int64_t>>> SpelledKeys(
    const SampleWords& given);

// Returns the keys that the words stand for in `source`.
absl::StatusOr<std::vector<int64_t>> ResolveKeys(const Client& client,
                                                 const std::string& source,
                                                 const SampleWords& given);

// Adds the command ids.
void AddIds(CLI::App& app, const AddCommand& add);

// Prints statistics of the labels, timestamps and weights, and of the named
// fields or else of all.
absl::Status PrintValueStats(const Client& client, const std::string& source,
                             const std::vector<std::string>& fields, bool json);

}  // namespace croupier::cli

#endif  // CROUPIER_CLI_INSPECT_H_
