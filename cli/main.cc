// The flags of `croupier`.

#include <CLI/CLI.hpp>
#include <functional>
#include <iostream>

#include "absl/log/initialize.h"
#include "base/status.h"
#include "base/version.h"
#include "cli/commands.h"
#include "cli/ingest.h"
#include "cli/inspect.h"
#include "cli/job_flags.h"

namespace croupier::cli {
namespace {

int Run(int argc, char** argv) {
  CLI::App app(
      "Stores training samples on a Croupier server, and streams them back.");
  app.set_version_flag("--version", kVersion);
  app.require_subcommand(0, 1);
  app.footer("Run `croupier COMMAND --help` for a command's flags.");
  // A person at a terminal should learn soon that no server is there.
  ClientOptions connection = {.connect_timeout = absl::Seconds(2)};
  double retry_seconds = absl::ToDoubleSeconds(connection.retry_timeout);
  auto add_connection_flags = [&](CLI::App& to) {
    to.option_defaults()->group("Connection");
    AddServerFlags(to, connection);
    AddText(to, "--retry-timeout", retry_seconds, "SECONDS",
            "How long to wait for a lost server or a busy dataset [60]")
        ->check(CLI::NonNegativeNumber.description(""));
    to.option_defaults()->group("OPTIONS");
  };
  add_connection_flags(app);
  Action chosen;
  auto add = [&](CLI::App& parent, const char* name, const char* help,
                 Action action) -> CLI::App& {
    CLI::App& sub = *parent.add_subcommand(name, help)->footer("");
    add_connection_flags(sub);
    return *sub.callback(
        [&chosen, action = std::move(action)] { chosen = action; });
  };
  auto command = std::bind_front(add, std::ref(app));

  AddIngest(app, add);
  AddLink(app, add);

  bool json = false;
  command("list", "List the sources", [&](const Client& client) {
    return List(client, json);
  }).add_flag("--json", json, "Print JSON");

  std::string name;
  std::string cursor;
  bool stats = false;
  FieldFlags fields;
  CLI::App& describe =
      command("describe", "Show a source's size, identity and schema",
              [&](const Client& client) {
                return stats ? PrintValueStats(client, name, fields.names, json)
                             : Describe(client, name, cursor, json);
              });
  AddText(describe, "SOURCE", name, "", "")->required();
  AddText(describe, "--cursor", cursor, "C",
          "Show how much each source has given before it");
  describe
      .add_flag("--stats", stats,
                "Read the values, and show each column's nulls, range, "
                "quantiles and commonest values")
      ->excludes("--cursor");
  AddText(describe, "--field", fields.names, "NAME",
          "Read this field only; may be repeated")
      ->allow_extra_args(false)
      ->needs("--stats");
  describe.add_flag("--json", json, "Print JSON");

  ReaderOptions reader;
  std::optional<int64_t> max_steps;
  CLI::App& stream = command(
      "stream", "Print one worker's batches of an epoch, a JSON line each",
      [&](const Client& client) {
        return Stream(client, reader, max_steps, fields);
      });
  AddText(stream, "SOURCE", reader.source, "", "")->required();
  AddJobFlags(stream, reader);
  stream.get_option("--batch-size")->required();
  reader.worker = 0;
  AddNumber(stream, "--rank", reader.rank, "This rank [0]");
  AddNumber(stream, "--workers", reader.workers,
            "The workers that share its steps [1]");
  AddNumber(stream, "--worker", reader.worker, "This worker [0]");
  AddRunFlags(stream, reader, "Agree with the other ranks of this run");
  AddNumber(stream, "--max-steps", max_steps, "Print at most so many lines");
  AddFieldFlags(stream, fields);

  SampleWords wanted;
  CLI::App& get = command(
      "get", "Print the samples with the given keys or text ids as JSON",
      [&](const Client& client) -> absl::Status {
        CROUPIER_ASSIGN_OR_RETURN(const auto keys,
                                  ResolveKeys(client, name, wanted));
        return Get(client, name, keys, fields);
      });
  AddText(get, "SOURCE", name, "", "")->required();
  AddText(get, "KEY", wanted.words, "",
          "Text ids, if any is no number or --id-field is given")
      ->required();
  AddIdFieldFlag(get, wanted.id_field);
  AddText(get, "--field", fields.names, "NAME",
          "Print this field only; may be repeated")
      ->allow_extra_args(false);

  int64_t count = kRowsShown;
  CLI::App& head = command(
      "head", "Show a source's first samples",
      [&](const Client& client) { return Head(client, name, count, json); });
  AddText(head, "SOURCE", name, "", "")->required();
  AddNumber(head, "-n,--samples", count, "How many [5]")
      ->check(CLI::Range(1, 10'000).description(""));
  head.add_flag("--json", json, "Print them whole, as JSON");

  AddIds(app, add);
  AddExport(app, add);
  AddSelect(app, add);
  AddAnnotate(app, add);
  AddPipeline(app, add);
  AddPack(app, add);
  AddMix(app, add);
  AddScores(app, add);
  AddHistory(app, add);
  AddLocal(app, chosen);

  command("runs", "List the named runs", [&](const Client& client) {
    return ListRuns(client, json);
  }).add_flag("--json", json, "Print JSON");

  bool run = false;
  bool force = false;
  CLI::App& remove = command("delete", "Delete a source and free its space",
                             [&](const Client& client) {
                               return run     ? client.DeleteRun(name)
                                      : force ? client.ForceDelete(name)
                                              : client.Delete(name);
                             });
  AddText(remove, "NAME", name, "", "")->required();
  remove.add_flag("--run", run, "NAME is a run, not a source");
  remove
      .add_flag("--force", force,
                "Delete the sources and pipelines that use it too")
      ->excludes("--run");

  CLI::App& status_command = command(
      "status", "Show where each run's ranks are, and where their time goes",
      [&](const Client& client) { return ShowStatus(client, name, json); });
  AddText(status_command, "RUN", name, "", "[every run]");
  status_command.add_flag("--json", json, "Print JSON");

  command("health", "Succeed if the server answers", Health);

  std::vector<std::string> names;
  AddText(command("verify", "Check every stored partition",
                  [&](const Client& client) { return Verify(client, names); }),
          "SOURCE", names, "", "[every source]");

  bool list = false;
  int64_t keep = 0;
  CLI::App& backup = command(
      "backup", "Add a verified backup to the server's --backup-dir",
      [&](const Client& client) {
        return list ? ListBackups(client, json) : Backup(client, keep, json);
      });
  backup.footer("`croupier-server restore` brings one back.");
  backup.add_flag("--list", list, "List the backups, and make none")
      ->excludes(
          AddNumber(backup, "--keep", keep, "Then delete all but the newest N")
              ->check(CLI::Range(1, INT32_MAX).description("")));
  backup.add_flag("--json", json, "Print JSON");

  command("restore", "",
          [](const Client&) {
            return Invalid(
                "a restore runs where the folders are: see `croupier-server "
                "restore --help`");
          })
      .group("")
      ->allow_extras();

  CLI11_PARSE(app, argc, argv);
  if (!chosen) {
    std::cerr << app.help();
    return 2;
  }
  absl::InitializeLog();
  connection.retry_timeout = absl::Seconds(retry_seconds);
  const absl::Status status = chosen(Client(connection));
  ingest::ShutDownS3();
  if (status.ok()) return 0;
  std::cerr << "croupier: " << status.message() << " ("
            << absl::StatusCodeToString(status.code()) << ")\n";
  return 1;
}

}  // namespace
}  // namespace croupier::cli

// NOLINTNEXTLINE(bugprone-exception-escape): only a misdeclared flag throws.
int main(int argc, char** argv) { return croupier::cli::Run(argc, argv); }
