// The main program of croupier-server.

#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <iostream>

#include "absl/log/initialize.h"
#include "absl/time/time.h"
#include "base/flags.h"
#include "base/text.h"
#include "base/version.h"
#include "formats/files/file.h"
#include "server/server.h"
#include "storage/backup.h"

// These are jemalloc's settings. A partition is freed by another thread than
// the one that made it, so a single arena lets each new partition reuse the
// memory of the last. Memory that stays unused for a second goes back to the
// system, or the holes between partitions would outgrow the cache's budget.
extern "C" {
const char* malloc_conf =
    "narenas:1,dirty_decay_ms:1000,background_thread:true,thp:always,"
    "lg_extent_max_active_fit:10";
}

namespace croupier {
namespace {

// Each connection and each table file takes a descriptor.
void AllowManyFiles() {
  rlimit files = {};
  if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }
}

// When a server stops by itself.
struct Lifetime {
  // Unless this is 0, once this process is no longer the server's parent.
  pid_t parent = 0;
  // Unless this is 0, once it has been idle for so many seconds.
  double idle_seconds = 0;
};

// Waits for one of the signals, or for the end of the lifetime. It polls, since
// the kernel's parent-death signal would come as soon as the thread that
// started the server ends.
void AwaitStop(const sigset_t& signals, const Lifetime& lifetime,
               const Server& server) {
  const auto [parent, idle] = lifetime;
  const timespec interval = {.tv_nsec = 100'000'000};
  while ((parent == 0 || getppid() == parent) &&
         (idle == 0 || server.IdleFor() < absl::Seconds(idle))) {
    if (sigtimedwait(&signals, nullptr,
                     parent == 0 && idle == 0 ? nullptr : &interval) > 0)
      return;
  }
}

int Complain(const absl::Status& status) {
  std::cerr << "croupier-server: " << status.message() << '\n';
  return 1;
}

int Serve(const ServerOptions& options, const Lifetime& lifetime) {
  // The signals are blocked before any thread starts, so that only AwaitStop
  // gets them.
  sigset_t stop;
  sigemptyset(&stop);
  sigaddset(&stop, SIGTERM);
  sigaddset(&stop, SIGINT);
  pthread_sigmask(SIG_BLOCK, &stop, nullptr);
  // The metrics' web server writes to sockets that may have closed.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  AllowManyFiles();
  absl::InitializeLog();

  auto server = Server::Start(options);
  if (!server.ok()) return Complain(server.status());
  for (const std::string& address : (*server)->addresses()) {
    std::cout << "listening on " << address << '\n';
  }
  if (!options.metrics.empty()) {
    std::cout << "metrics on http://" << (*server)->metrics_address()
              << "/metrics\n";
  }
  std::cout.flush();
  AwaitStop(stop, lifetime, **server);
  server->reset();
  ingest::ShutDownS3();
  return 0;
}

int ServeScratch(ServerOptions options, const Lifetime& lifetime) {
  std::error_code error;
  options.data =
      std::filesystem::temp_directory_path(error) / "croupier-XXXXXX";
  if (error || mkdtemp(options.data.data()) == nullptr) {
    std::cerr << "croupier-server: cannot make a folder in $TMPDIR: "
              << (error ? error.message() : std::strerror(errno)) << '\n';
    return 1;
  }
  const int status = Serve(options, lifetime);
  std::filesystem::remove_all(options.data, error);
  return status;
}

// Serves the address `local` from a folder that only the user can enter: see
// client/connection/local_server.h.
int ServeLocal(ServerOptions options, const Lifetime& lifetime,
               const std::string& folder) {
  // The server outlives the program that has started it, and must not keep that
  // program's pipes and sockets open.
  std::error_code error;
  std::vector<int> inherited;
  for (const auto& entry :
       std::filesystem::directory_iterator("/proc/self/fd", error))
    inherited.push_back(std::stoi(entry.path().filename()));
  for (const int descriptor : inherited) {
    if (descriptor > STDERR_FILENO) close(descriptor);
  }
  umask(S_IRWXG | S_IRWXO);
  if (chdir(folder.c_str()) != 0)
    return Complain(absl::ErrnoToStatus(errno, Quote(folder)));
  options.data = folder + "/data";
  options.listen = {"unix:socket"};
  options.link_roots = {"/", "s3://"};
  return Serve(options, lifetime);
}

void AddAccessFlags(CLI::App& app, AccessOptions& access) {
  AddText(app, "--tls-cert", access.tls_cert, "FILE",
          "Use TLS, with this certificate chain in PEM form");
  AddText(app, "--tls-key", access.tls_key, "FILE", "Its private key");
  AddText(app, "--tls-client-ca", access.tls_client_ca, "FILE",
          "Accept only clients with a certificate that this one has signed");
  AddText(app, "--read-tokens", access.read_tokens, "FILE",
          "Read-only tokens, one on each line");
  AddText(app, "--write-tokens", access.write_tokens, "FILE",
          "Read-write tokens");
  AddText(app, "--replica-tokens", access.replica_tokens, "FILE",
          "Tokens that allow a replica to copy the data folder");
}

void AddReplicaFlags(CLI::App& app, PrimaryOptions& primary) {
  CLI::Option* address =
      AddText(app, "--replica-of", primary.address, "HOST:PORT",
              "Serve a read-only copy of that server, and keep it up to date");
  for (CLI::Option* option :
       {AddText(app, "--primary-token-file", primary.token_file, "FILE",
                "A token from the primary's --replica-tokens"),
        AddText(
            app, "--primary-tls-ca", primary.tls_ca, "FILE",
            "Use TLS, and trust a primary that this certificate has signed"),
        AddText(app, "--primary-tls-cert", primary.tls_cert, "FILE",
                "The certificate to show to the primary, for mutual TLS"),
        AddText(app, "--primary-tls-key", primary.tls_key, "FILE",
                "Its private key"),
        AddText(app, "--primary-tls-server-name", primary.tls_server_name,
                "NAME", "The name in the primary's certificate [its address]")})
    option->needs(address);
}

int RestoreMain(int argc, char** argv) {
  RestoreOptions options;
  CLI::App app("Fills a data folder from a backup, verifies it, and exits.",
               "croupier-server restore");
  AddText(app, "--backup-dir", options.backups, "DIR", "Where the backups are")
      ->required();
  bool list = false;
  CLI::App& action = *app.add_option_group("Action")->require_option(1);
  AddText(action, "--data", options.data, "DIR",
          "The data folder; created if missing");
  action.add_flag("--list", list, "List the backups, and restore none");
  AddNumber(app, "--backup", options.id, "Which one [the newest]");
  app.add_flag("--replace", options.replace, "Lose what the data folder holds");
  CLI11_PARSE(app, argc, argv);
  if (list) {
    const auto backups = ListBackups(options.backups);
    if (!backups.ok()) return Complain(backups.status());
    for (const Backup& backup : *backups) {
      std::cout << backup.id << "  " << absl::FromUnixSeconds(backup.time)
                << "  " << FormatBytes(backup.bytes) << '\n';
    }
    return backups->empty() ? Complain(absl::NotFoundError("found no backup"))
                            : 0;
  }
  AllowManyFiles();
  const absl::StatusOr<Backup> backup = Restore(options);
  if (!backup.ok()) return Complain(backup.status());
  std::cout << "restored and verified backup " << backup->id << '\n';
  return 0;
}

}  // namespace
}  // namespace croupier

// NOLINTNEXTLINE(bugprone-exception-escape): only a misdeclared flag throws.
int main(int argc, char** argv) {
  if (argc > 1 && std::string_view(argv[1]) == "restore") {
    return croupier::RestoreMain(argc - 1, argv + 1);
  }
  croupier::ServerOptions options;
  CLI::App app(
      "Keeps training samples, shuffles them, and deals them to trainers.");
  app.set_version_flag("--version", croupier::kVersion);
  app.footer("To bring a backup back, see `croupier-server restore --help`.");
  bool scratch = false;
  std::string local;
  croupier::Lifetime lifetime;
  CLI::App* folder = app.add_option_group("Folder")->require_option(1);
  folder
      ->add_option("--data", options.data,
                   "The data folder; created if missing")
      ->type_name("DIR");
  folder->add_flag("--scratch", scratch,
                   "Use a new folder in $TMPDIR, and delete it on stopping");
  folder
      ->add_option("--local", local,
                   "What a client runs for the address `local`")
      ->type_name("DIR");
  croupier::AddReal(app, "--idle-exit", lifetime.idle_seconds,
                    "Stop once no call has come for so long", "SECONDS")
      ->check(CLI::NonNegativeNumber.description(""));
  croupier::AddText(
      app, "--link-root", options.link_roots, "DIR|s3://BUCKET/PREFIX",
      "Files under it may be linked and read; repeat it for more");
  app.add_option("--parent", lifetime.parent,
                 "Stop once this process is no longer the server's parent")
      ->type_name("PID");
  app.add_option("--listen", options.listen,
                 "HOST:PORT or unix:PATH; repeat it for more. Port 0 takes a "
                 "free one [127.0.0.1:7451]")
      ->type_name("ADDRESS");
  app.add_flag("--insecure", options.insecure,
               "Allow addresses that other machines can reach, without TLS and "
               "a way to authenticate");
  app.add_option("--cache", options.cache_bytes,
                 "Memory for partitions and queued frames, as in 512MiB [1GiB]")
      ->transform(CLI::AsSizeValue(/*kb_is_1000=*/true).description(""))
      ->type_name("SIZE");
  app.add_option("--shared-memory", options.shared_memory_bytes,
                 "Further memory for batches that readers on this host map; 0 "
                 "leaves them gRPC [as much as --cache]")
      ->transform(CLI::AsSizeValue(/*kb_is_1000=*/true).description(""))
      ->type_name("SIZE");
  app.add_option("--max-streams", options.max_streams,
                 "The most streams open at once [4096]")
      ->type_name("N");
  app.add_flag("--read-only", options.store.read_only,
               "Serve a restored copy as a replica, and change nothing");
  croupier::AddText(app, "--backup-dir", options.backup_dir, "DIR",
                    "Where `croupier backup` puts backups");
  croupier::AddText(app, "--metrics", options.metrics, "HOST:PORT",
                    "Serve Prometheus metrics at /metrics");
  app.add_flag("--metrics-names", options.metrics_names,
               "Show the names of runs and sources there, to anyone who asks")
      ->needs("--metrics");
  croupier::AddAccessFlags(*app.add_option_group("Security"), options.access);
  CLI::App& replica = *app.add_option_group("Replica");
  croupier::AddReplicaFlags(replica, options.primary);
  replica.get_option("--replica-of")->excludes(app.get_option("--read-only"));
  CLI11_PARSE(app, argc, argv);
  if (!local.empty()) return croupier::ServeLocal(options, lifetime, local);
  return scratch ? croupier::ServeScratch(options, lifetime)
                 : croupier::Serve(options, lifetime);
}
