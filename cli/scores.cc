// `croupier scores`.

#include <cmath>
#include <iostream>
#include <memory>

#include "base/flags.h"
#include "base/status.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/csv_flags.h"
#include "cli/table.h"
#include "formats/score_file.h"

namespace croupier::cli {
namespace {

struct Flags {
  std::string dataset;
  std::string name = "loss";
  std::string file;
  std::string score_column;
  std::vector<int64_t> keys;
  ingest::Settings settings = {.note = [](std::string_view text) {
    std::cerr << "note: " << text << '\n';
  }};
};

absl::Status Report(const Client& client, Flags flags) {
  CROUPIER_ASSIGN_OR_RETURN(
      const ingest::Input input,
      ingest::OpenScoreFile(flags.file, flags.score_column, flags.settings));
  // Check the whole file first, so that a fault in a late row leaves the stored
  // scores unchanged.
  int64_t count = 0;
  CROUPIER_RETURN_IF_ERROR(
      ingest::ReadScores(input, [&](const v1::ScoreReport& part) {
        count += part.keys_size();
        return client.Get(flags.dataset, part.keys(), v1::Columns()).status();
      }));
  CROUPIER_RETURN_IF_ERROR(ingest::ReadScores(input, [&](v1::ScoreReport part) {
    part.set_source(flags.dataset);
    part.set_name(flags.name);
    return client.ReportScores(part);
  }));
  std::cout << "reported " << count << " scores named " << Quote(flags.name)
            << " for " << Quote(flags.dataset) << '\n';
  return absl::OkStatus();
}

absl::Status Show(const Client& client, const Flags& flags) {
  CROUPIER_ASSIGN_OR_RETURN(
      const std::vector<float> scores,
      client.GetScores(flags.dataset, flags.name, flags.keys));
  Json line = {{"keys", flags.keys}, {"scores", Json::array()}};
  for (const float score : scores)
    line["scores"].push_back(std::isnan(score) ? Json() : Json(Widen(score)));
  std::cout << line.dump() << '\n';
  return absl::OkStatus();
}

absl::Status ListNames(const Client& client, const Flags& flags) {
  CROUPIER_ASSIGN_OR_RETURN(const auto names, client.ListScores(flags.dataset));
  if (names.empty())
    std::cerr << "no scores yet: add some with `croupier scores report`\n";
  for (const std::string& name : names) std::cout << name << '\n';
  return absl::OkStatus();
}

absl::Status Delete(const Client& client, const Flags& flags) {
  return client.DeleteScores(flags.dataset, flags.name);
}

}  // namespace

void AddScores(CLI::App& app, const AddCommand& add) {
  const auto shared = std::make_shared<Flags>();
  Flags& flags = *shared;
  CLI::App& scores =
      *app.add_subcommand("scores", "Keep a score for each key, to select by");
  scores.require_subcommand(1)->fallthrough()->footer("");
  auto command = [&](std::string_view name, const char* help,
                     auto run) -> CLI::App& {
    CLI::App& sub = add(
        scores, std::string(name).c_str(), help,
        [shared, run](const Client& client) { return run(client, *shared); });
    AddText(sub, "DATASET", flags.dataset, "", "")->required();
    if (name != "list")
      AddText(sub, "--name", flags.name, "NAME", "Of the scores [loss]");
    return sub;
  };
  CLI::App& report = command("report", "Store the scores in a table", Report);
  AddText(report, "FILE", flags.file, "", "CSV, JSON Lines, Parquet or Arrow")
      ->required();
  AddText(report, "--key-column", flags.settings.columns.key_column, "C",
          "[key]");
  AddText(report, "--score-column", flags.score_column, "C",
          "[score, or the only other one]");
  AddCsvLayoutFlags(report, flags.settings.csv);
  AddNumber(command("get", "Print the scores of some keys as JSON", Show),
            "KEY", flags.keys, "")
      ->required()
      ->type_name("");
  command("list", "List the names of a dataset's scores", ListNames);
  command("delete", "Delete the scores of one name", Delete);
}

}  // namespace croupier::cli
