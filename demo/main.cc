// `./dev demo`. Its one argument is the path of croupier-server.

#include <iostream>

#include "absl/log/initialize.h"
#include "base/status.h"
#include "demo/drill.h"
#include "demo/synthetic.h"

namespace croupier {
namespace {

// A prime, so that the last step is uneven at every world size.
constexpr int64_t kSamples = 500'009;
constexpr int64_t kBytes = 160;

absl::Status Demo(const char* program) {
  CROUPIER_ASSIGN_OR_RETURN(auto server, ServerProcess::Start(program));
  std::cout << "Started a server on " << server->address()
            << " with a scratch folder.\n";
  CROUPIER_RETURN_IF_ERROR(IngestSynthetic(
      Client({.server = server->address()}), "demo", kSamples, kBytes));
  std::cout << "Ingested " << kSamples << " samples of " << kBytes
            << " bytes.\n";
  return RunDrill(*server, "demo", IsSynthetic, std::cout);
}

}  // namespace
}  // namespace croupier

int main(int argc, char** argv) {
  absl::InitializeLog();
  const absl::Status status = argc == 2
                                  ? croupier::Demo(argv[1])
                                  : croupier::Invalid("it takes no arguments");
  if (!status.ok()) std::cerr << "demo: " << status.message() << '\n';
  return status.ok() ? 0 : 1;
}
