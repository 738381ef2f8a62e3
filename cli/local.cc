// `croupier local`.

#include <filesystem>
#include <iostream>

#include "absl/strings/str_join.h"
#include "base/flags.h"
#include "base/status.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/table.h"
#include "client/connection/local_server.h"

namespace croupier::cli {
namespace {

// croupier.Files gives its datasets names that start so.
constexpr std::string_view kFilesPrefix = "files:";

Client LocalClient() { return Client({.server = std::string(kLocalAddress)}); }

absl::Status ListIndices() {
  CROUPIER_ASSIGN_OR_RETURN(const auto server, LocalServer::Find());
  CROUPIER_ASSIGN_OR_RETURN(const auto sources, LocalClient().List());
  std::cout << "the server `local` is process " << server->Process() << ", in "
            << Quote(server->folder()) << "\n\n";
  Table table = {{"NAME", "SAMPLES", "FILES", "PATHS"}};
  for (const v1::SourceInfo& source : sources) {
    if (source.has_link())
      table.push_back({source.name(), absl::StrCat(source.samples()),
                       absl::StrCat(source.link().files()),
                       absl::StrJoin(source.link().paths(), " ")});
  }
  PrintTable(table);
  return absl::OkStatus();
}

// Returns whether the file of the dataset's first sample has changed or gone.
bool IsStale(const Client& client, const std::string& source) {
  auto reader = client.Read({.source = source,
                             .batch_size = 1,
                             .shuffle = false,
                             .rank = 0,
                             .world_size = 1,
                             .prefetch = 0,
                             .max_steps = 1});
  return absl::IsFailedPrecondition(reader.ok() ? (*reader)->Next().status()
                                                : reader.status());
}

absl::Status Prune(bool all) {
  const Client client = LocalClient();
  CROUPIER_ASSIGN_OR_RETURN(const auto sources, client.List());
  int64_t pruned = 0;
  for (const v1::SourceInfo& source : sources) {
    if (!source.has_link() || !source.name().starts_with(kFilesPrefix) ||
        !(all || IsStale(client, source.name())))
      continue;
    const absl::Status status = client.Delete(source.name());
    if (!absl::IsFailedPrecondition(status)) CROUPIER_RETURN_IF_ERROR(status);
    if (!status.ok()) std::cerr << "note: " << status.message() << '\n';
    pruned += status.ok() ? 1 : 0;
  }
  std::cout << "pruned " << pruned << (pruned == 1 ? " index\n" : " indices\n");
  return absl::OkStatus();
}

absl::Status Stop() {
  CROUPIER_ASSIGN_OR_RETURN(const auto server, LocalServer::Find());
  return server->Stop();
}

}  // namespace

void AddLocal(CLI::App& app, Action& chosen) {
  CLI::App& local =
      *app.add_subcommand("local", "Look after this host's server `local`")
           ->require_subcommand(1)
           ->footer("");
  auto add = [&](const char* name, const char* help,
                 const std::function<absl::Status()>& action) {
    return local.add_subcommand(name, help)->callback([&chosen, action] {
      chosen = [action](const Client&) { return action(); };
    });
  };
  const auto all = std::make_shared<bool>(false);
  add("list", "List its indices of linked files", ListIndices);
  add("prune",
      "Delete the indices of croupier.Files whose first file has changed or "
      "gone",
      [all] { return Prune(*all); })
      ->add_flag("--all", *all,
                 "Delete them all; each is made again when it is next used");
  add("stop", "Stop it; the next call starts it again", Stop);
}

}  // namespace croupier::cli
