#ifndef CROUPIER_CLIENT_CONNECTION_H_
#define CROUPIER_CLIENT_CONNECTION_H_

#include <atomic>
#include <memory>
#include <string>
#include <string_view>

#include "client/call.h"
#include "client/options.h"
#include "proto/croupier.pb.h"

namespace croupier {

// Thread-safe. It connects, and connects again, when a call needs it.
class Connection {
 public:
  explicit Connection(const ClientOptions& options);
  ~Connection();

  // `method` is one of croupier.v1.Croupier, as in "Stream".
  std::unique_ptr<Call> Start(std::string_view method);

  const std::string& server() const { return options_.server; }

  // How long to go on trying after a failure.
  absl::Duration patience() const;

 private:
  ClientOptions options_;
  std::atomic<bool> answered_ = false;
};

}  // namespace croupier

#endif  // CROUPIER_CLIENT_CONNECTION_H_
