#ifndef CROUPIER_CLIENT_CONNECTION_LOCAL_SERVER_H_
#define CROUPIER_CLIENT_CONNECTION_LOCAL_SERVER_H_

#include <sys/types.h>

#include <memory>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "base/descriptor.h"

namespace croupier {

inline constexpr std::string_view kLocalAddress = "local";

// The server behind the address `local`: one for each user, host and release,
// which a client starts when it finds none. Its folder under $CROUPIER_HOME has
// its socket, its log and its data, and only the user can enter it.
// Thread-safe, also between processes.
class LocalServer {
 public:
  // Creates the folder if need be, and starts nothing.
  static absl::StatusOr<std::unique_ptr<LocalServer>> Find();

  const std::string& folder() const { return path_; }

  // Returns the server's address for gRPC. It is valid while this object lives,
  // and is short however long the folder's path is.
  std::string Target() const { return "unix:" + SocketPath(); }

  // Returns the id of the server's process, or 0 if no server answers.
  pid_t Process() const;

  // Returns once a server answers, and starts one if there is none.
  absl::Status Start() const;

  // Returns once the server has ended. The next call of any client starts it
  // again.
  absl::Status Stop() const;

 private:
  LocalServer(std::string path, Descriptor folder)
      : path_(std::move(path)), folder_(std::move(folder)) {}

  std::string SocketPath() const;
  // Returns whether a server has the data folder open.
  bool InUse() const;
  absl::Status Spawn() const;

  const std::string path_;
  const Descriptor folder_;
};

}  // namespace croupier

#endif  // CROUPIER_CLIENT_CONNECTION_LOCAL_SERVER_H_
