#ifndef CROUPIER_SERVER_SERVER_H_
#define CROUPIER_SERVER_SERVER_H_

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "server/options.h"

namespace grpc {
class Server;
class ServerCredentials;
}  // namespace grpc

namespace croupier {

class Follower;
class ListenAddress;
class Metrics;
class Services;
class Store;

// A running server. Destroying it ends the open calls, which clients resume
// elsewhere or later, and closes the data folder.
class Server {
 public:
  static absl::StatusOr<std::unique_ptr<Server>> Start(
      const ServerOptions& options);
  ~Server();

  // Returns the addresses in ServerOptions::listen, with the ports that were
  // really taken.
  const std::vector<std::string>& addresses() const { return addresses_; }
  const std::string& metrics_address() const { return metrics_address_; }

  // Returns how long ago the last call ended, or 0 while a long one is open.
  absl::Duration IdleFor() const;

 private:
  Server();

  absl::Status ServeMetrics(const ListenAddress& address, bool with_names);
  absl::StatusOr<Store*> OpenFolder(const ServerOptions& options);
  // Sets what gRPC's own health service says.
  void SetServing(bool serving);

  std::vector<std::string> addresses_;
  std::string metrics_address_;
  std::unique_ptr<Metrics> metrics_;
  // A replica with --replica-of has a follower, which owns its store.
  std::unique_ptr<Store> store_;
  std::unique_ptr<Follower> follower_;
  std::unique_ptr<Services> services_;
  std::shared_ptr<void> metrics_endpoint_;
  std::vector<std::shared_ptr<grpc::ServerCredentials>> credentials_;
  std::unique_ptr<grpc::Server> server_;
};

}  // namespace croupier

#endif  // CROUPIER_SERVER_SERVER_H_
