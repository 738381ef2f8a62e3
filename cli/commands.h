// What each command of `croupier` does. Results go to standard output.

#ifndef CROUPIER_CLI_COMMANDS_H_
#define CROUPIER_CLI_COMMANDS_H_

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "client/client.h"

namespace CLI {
class App;
}

namespace croupier::cli {

using Action = std::function<absl::Status(const Client&)>;
// Adds a command to an app, with the flags of the connection.
using AddCommand = std::function<CLI::App&(CLI::App& parent, const char* name,
                                           const char* help, Action)>;

// Which fields to print besides the keys, labels, timestamps and weights.
struct FieldFlags {
  std::vector<std::string> names;
  bool all = false;
};

absl::Status Stream(const Client& client, ReaderOptions options,
                    std::optional<int64_t> max_steps, const FieldFlags& fields);
absl::Status Get(const Client& client, const std::string& source,
                 const std::vector<int64_t>& keys, const FieldFlags& fields);

// Hands each rank's batch of a step to `take`, and prints any doubts about the
// step on standard error.
absl::StatusOr<v1::FoundStep> ReplayBatches(
    const Client& client, ReplayOptions options, const FieldFlags& fields,
    const std::function<absl::Status(int64_t rank, const Batch&)>& take);
absl::Status Replay(const Client& client, const ReplayOptions& options,
                    const FieldFlags& fields);
// Writes a step's samples into a new folder. If `fields` names none, it saves
// every field.
absl::Status SaveStep(const Client& client, const ReplayOptions& options,
                      FieldFlags fields, const std::string& folder);

void AddSelect(CLI::App& app, const AddCommand& add);
void AddAnnotate(CLI::App& app, const AddCommand& add);
void AddPipeline(CLI::App& app, const AddCommand& add);
// Adds the commands pack and bucket.
void AddPack(CLI::App& app, const AddCommand& add);
// Adds the commands mix and reweight.
void AddMix(CLI::App& app, const AddCommand& add);
void AddLocal(CLI::App& app, Action& chosen);
void AddScores(CLI::App& app, const AddCommand& add);
// Adds the commands explain, history, replay and skip.
void AddHistory(CLI::App& app, const AddCommand& add);

inline constexpr int64_t kRowsShown = 5;
absl::Status Head(const Client& client, const std::string& source,
                  int64_t count, bool json);
// Prints samples as a table, with long values cut short. Label i is shown as
// `label_names[i]` if there is such a name.
void PrintRows(const SampleSet& samples,
               const std::vector<std::string>& label_names);

// Describes a source. Fails for a pipeline, which has no samples of its own.
absl::StatusOr<v1::SourceInfo> DescribeFixed(const Client& client,
                                             const std::string& source);
void PrintSchema(const v1::Schema& schema);
void PrintMixedSources(const v1::SourceInfo& mixture);
// Prints the server's warnings on standard error.
void PrintNotes(const google::protobuf::RepeatedPtrField<std::string>& notes);
// Returns the share of real tokens in a source's packs or buckets.
double FillOf(const v1::Packing& packing);

absl::Status List(const Client& client, bool json);
// With a cursor, it also shows how much each source has given before that.
absl::Status Describe(const Client& client, const std::string& source,
                      const std::string& cursor, bool json);
absl::Status ListRuns(const Client& client, bool json);

absl::Status ShowStatus(const Client& client, const std::string& run,
                        bool json);
absl::Status Health(const Client& client);
absl::Status Verify(const Client& client, std::vector<std::string> sources);
absl::Status Backup(const Client& client, int64_t keep, bool json);
absl::Status ListBackups(const Client& client, bool json);

}  // namespace croupier::cli

#endif  // CROUPIER_CLI_COMMANDS_H_
