#ifndef CROUPIER_SERVER_SERVER_H_
#define CROUPIER_SERVER_SERVER_H_

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "base/limits.h"

namespace grpc {
class Server;
class Service;
}  // namespace grpc

namespace croupier {

class Store;

struct ServerOptions {
  std::string data;
  // HOST:PORT or unix:PATH. Port 0 takes a free one.
  std::vector<std::string> listen = {"127.0.0.1:7451"};
  // Allows addresses that other machines can reach.
  bool insecure = false;
  int64_t cache_bytes = kGiB;
  int64_t max_streams = 4096;
};

// A running server. Destroying it ends the open calls, which clients resume
// elsewhere or later, and closes the data folder.
class Server {
 public:
  static absl::StatusOr<std::unique_ptr<Server>> Start(
      const ServerOptions& options);
  ~Server();

  // Those of the options, with the real ports.
  const std::vector<std::string>& addresses() const { return addresses_; }

 private:
  Server();

  std::vector<std::string> addresses_;
  std::unique_ptr<Store> store_;
  std::shared_ptr<grpc::Service> service_;
  std::unique_ptr<grpc::Server> server_;
};

}  // namespace croupier

#endif  // CROUPIER_SERVER_SERVER_H_
