// The flags that `croupier` and `croupier-train` share.

#ifndef CROUPIER_CLIENT_FLAGS_H_
#define CROUPIER_CLIENT_FLAGS_H_

#include "base/flags.h"
#include "client/options.h"

namespace croupier {

inline void AddServerFlags(CLI::App& app, ClientOptions& options) {
  AddText(
      app, "--server", options.server, "ADDRESS",
      "HOST:PORT, unix:PATH or local; several with commas, the primary first "
      "[$CROUPIER_SERVER, or 127.0.0.1:7451]");
  Credentials& credentials = options.credentials;
  AddText(app, "--tls-ca", credentials.tls_ca, "FILE",
          "Use TLS, and trust what this has signed [$CROUPIER_TLS_CA]");
  AddText(app, "--tls-cert", credentials.tls_cert, "FILE",
          "Your certificate, for mutual TLS [$CROUPIER_TLS_CERT]");
  AddText(app, "--tls-key", credentials.tls_key, "FILE",
          "Its private key [$CROUPIER_TLS_KEY]");
  AddText(app, "--tls-server-name", credentials.tls_server_name, "NAME",
          "The name in the server's certificate [$CROUPIER_TLS_SERVER_NAME, or "
          "its address]");
  AddText(app, "--token-file", credentials.token_file, "FILE",
          "Holds a bearer token [$CROUPIER_TOKEN_FILE]");
  AddChoice<std::optional<TransportChoice>, TransportChoice>(
      app, "--transport", options.transport,
      {{"auto", TransportChoice::kAuto}, {"grpc", TransportChoice::kGrpc}},
      "With auto, a server on this host streams through shared memory "
      "[$CROUPIER_TRANSPORT, or auto]");
  app.add_flag_callback(
      "--pool", [&options] { options.pool = true; },
      "Have each server read and cache only its share of a stream "
      "[$CROUPIER_POOL]");
}

inline void AddTailFlag(CLI::App& app, Tail& tail) {
  AddChoice<Tail, Tail>(app, "--tail", tail,
                        {{"pad", Tail::kPad},
                         {"drop", Tail::kDrop},
                         {"exact", Tail::kExact},
                         {"whole", Tail::kWhole}},
                        "What becomes of an epoch's last, partial step [pad]");
}

}  // namespace croupier

#endif  // CROUPIER_CLIENT_FLAGS_H_
