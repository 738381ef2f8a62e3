// The C++ client as the Python loader's peer. For each line of input, "SERVER
// SOURCE BATCH_SIZE EPOCH", the program reads that epoch and prints its number
// of samples.

#include <iostream>
#include <optional>
#include <string>

#include "base/status.h"
#include "client/client.h"

namespace croupier {
namespace {

absl::Status Run() {
  ClientOptions server;
  ReaderOptions options = {.epoch = 0, .world_size = 1};
  while (std::cin >> server.server >> options.source >> options.batch_size >>
         *options.epoch) {
    CROUPIER_ASSIGN_OR_RETURN(auto reader, Client(server).Read(options));
    int64_t samples = 0;
    while (true) {
      CROUPIER_ASSIGN_OR_RETURN(const std::optional<Batch> batch,
                                reader->Next());
      if (!batch) break;
      samples += batch->size();
    }
    std::cout << samples << '\n' << std::flush;
  }
  return absl::OkStatus();
}

}  // namespace
}  // namespace croupier

int main() {
  const absl::Status status = croupier::Run();
  if (!status.ok()) std::cerr << "read_epochs: " << status.message() << '\n';
  return status.ok() ? 0 : 1;
}
