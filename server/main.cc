// croupier-server.

#include <sys/resource.h>

#include <CLI/CLI.hpp>
#include <csignal>
#include <iostream>

#include "absl/log/initialize.h"
#include "base/version.h"
#include "server/server.h"

// jemalloc's settings. Partitions are freed by other threads than made them, so
// one arena lets each reuse the last one's memory. What stays unused for a
// second goes back, or holes between partitions would outgrow the cache's
// budget.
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

int Serve(const ServerOptions& options) {
  // Blocked before any thread starts, so that only sigwait gets them.
  sigset_t stop;
  sigemptyset(&stop);
  sigaddset(&stop, SIGTERM);
  sigaddset(&stop, SIGINT);
  pthread_sigmask(SIG_BLOCK, &stop, nullptr);
  AllowManyFiles();
  absl::InitializeLog();

  auto server = Server::Start(options);
  if (!server.ok()) {
    std::cerr << "croupier-server: " << server.status().message() << '\n';
    return 1;
  }
  for (const std::string& address : (*server)->addresses()) {
    std::cout << "listening on " << address << '\n';
  }
  std::cout.flush();
  int signal = 0;
  sigwait(&stop, &signal);
  return 0;
}

}  // namespace
}  // namespace croupier

// NOLINTNEXTLINE(bugprone-exception-escape): only a misdeclared flag throws.
int main(int argc, char** argv) {
  croupier::ServerOptions options;
  CLI::App app(
      "Keeps training samples, shuffles them, and deals them to trainers.");
  app.set_version_flag("--version", croupier::kVersion);
  app.add_option("--data", options.data, "The data folder; created if missing")
      ->type_name("DIR")
      ->required();
  app.add_option("--listen", options.listen,
                 "HOST:PORT or unix:PATH; repeat it for more. Port 0 takes a "
                 "free one [127.0.0.1:7451]")
      ->type_name("ADDRESS");
  app.add_flag("--insecure", options.insecure,
               "Allow addresses that other machines can reach, with no "
               "encryption and no authentication");
  app.add_option("--cache", options.cache_bytes,
                 "Memory for partitions and queued frames, as in 512MiB [1GiB]")
      ->transform(CLI::AsSizeValue(/*kb_is_1000=*/true).description(""))
      ->type_name("SIZE");
  app.add_option("--max-streams", options.max_streams,
                 "The most streams open at once [4096]")
      ->type_name("N");
  CLI11_PARSE(app, argc, argv);
  return croupier::Serve(options);
}
