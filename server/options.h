#ifndef CROUPIER_SERVER_OPTIONS_H_
#define CROUPIER_SERVER_OPTIONS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/limits.h"
#include "storage/rocks/open_options.h"

namespace croupier {

// Each option is the path of a file, and may be empty.
struct AccessOptions {
  std::string tls_cert;
  std::string tls_key;
  // Clients must show a certificate that one of those in this file has signed.
  std::string tls_client_ca;
  // If either of these two is set, every call needs a token.
  std::string read_tokens;
  std::string write_tokens;
  // These tokens allow copying the data folder, and nothing else.
  std::string replica_tokens;
};

// How a replica reaches its primary. All but the address are as in a client's
// Credentials.
struct PrimaryOptions {
  // If this is empty, the server follows no other.
  std::string address;
  std::string tls_ca;
  std::string tls_cert;
  std::string tls_key;
  std::string tls_server_name;
  std::string token_file;
};

struct ServerOptions {
  std::string data;
  // HOST:PORT or unix:PATH. Port 0 takes a free one.
  std::vector<std::string> listen = {"127.0.0.1:7451"};
  // Allows addresses that other machines can reach, whatever `access` says.
  bool insecure = false;
  int64_t cache_bytes = kGiB;
  int64_t max_streams = 4096;
  OpenOptions store;
  AccessOptions access;
  // These two may be empty. `metrics` is HOST:PORT.
  std::string backup_dir;
  std::string metrics;
  // The limit on all segments of shared memory. If left out, it equals
  // `cache_bytes`.
  std::optional<int64_t> shared_memory_bytes;
  // The folders and S3 prefixes whose files may be linked and read.
  std::vector<std::string> link_roots;
  // Whether the metrics of ranks may show the names of runs and sources.
  bool metrics_names = false;
  PrimaryOptions primary;
};

}  // namespace croupier

#endif  // CROUPIER_SERVER_OPTIONS_H_
