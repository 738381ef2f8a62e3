// `croupier ingest`, `croupier link` and `croupier export`.

#ifndef CROUPIER_CLI_INGEST_H_
#define CROUPIER_CLI_INGEST_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cli/commands.h"
#include "formats/input.h"

namespace croupier::cli {

class Progress;

struct IngestFlags {
  std::string dataset;
  std::vector<std::string> files;
  std::vector<std::string> labels_files;
  std::optional<int64_t> range;
  std::optional<int64_t> partition_samples;
  std::string labels_like;
  std::string request_id;
  bool dry_run = false;
  ingest::Settings settings;
};

absl::Status Ingest(const Client& client, IngestFlags flags);
struct LinkFlags {
  IngestFlags ingest;
  bool checksum = false;
  bool exist_ok = false;
  bool moved = false;
};

absl::Status Link(const Client& client, const LinkFlags& flags);

// Returns the classes that --label-names gives, which is once with commas or
// once for each.
std::vector<std::string> LabelNames(const std::vector<std::string>& given);

absl::Status Export(const Client& client, const std::string& source,
                    const std::string& path);

// These four add the flags that `annotate` shares with `ingest` and `link`.
void AddFormatFlags(CLI::App& app, ingest::Settings& settings);
void AddColumnListFlags(CLI::App& app, ingest::ColumnSettings& columns);
void AddTimeUnitFlag(CLI::App& app, ingest::ColumnSettings& columns);
void AddCsvFlags(CLI::App& app, ingest::CsvSettings& csv);

// Makes the settings show their progress and their notes on standard error.
void ReportTo(Progress& progress, ingest::Settings& settings);

void AddIngest(CLI::App& app, const AddCommand& add);
void AddLink(CLI::App& app, const AddCommand& add);
void AddExport(CLI::App& app, const AddCommand& add);

}  // namespace croupier::cli

#endif  // CROUPIER_CLI_INGEST_H_
