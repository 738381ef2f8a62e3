#ifndef CROUPIER_DEMO_SERVER_PROCESS_H_
#define CROUPIER_DEMO_SERVER_PROCESS_H_

#include <sys/types.h>

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace croupier {

// A croupier-server on a scratch folder and a free loopback port, for the demo,
// the benchmarks and tests. Destroying it ends the process and removes the
// folder.
class ServerProcess {
 public:
  static absl::StatusOr<std::unique_ptr<ServerProcess>> Start(
      std::string program, std::vector<std::string> flags = {});
  ~ServerProcess();

  const std::string& address() const { return address_; }
  const std::string& folder() const { return folder_; }

  // Kills the server as kill -9 does.
  void Kill();

  // Kills the server if it is running, and starts it again on the same folder
  // and port.
  absl::Status Restart();

  // Returns the server's peak resident memory since it started.
  int64_t PeakBytes() const;

 private:
  ServerProcess() = default;

  std::string program_;
  std::vector<std::string> flags_;
  std::string folder_;
  std::string address_ = "127.0.0.1:0";
  pid_t pid_ = 0;
};

// Returns the peak resident memory of any process.
int64_t PeakBytesOf(pid_t pid);

}  // namespace croupier

#endif  // CROUPIER_DEMO_SERVER_PROCESS_H_
