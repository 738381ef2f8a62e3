#ifndef CROUPIER_SERVER_METRICS_H_
#define CROUPIER_SERVER_METRICS_H_

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"

namespace croupier {

// The metrics that Prometheus scrapes. A scrape needs no token, so they include
// none of a user's keys, and names only under --metrics-names. Thread-safe.
class Metrics {
 public:
  // The values of labels may be any text.
  using Labels = std::map<std::string, std::string>;

  // A value that is kept elsewhere. It is a counter if its name ends in _total,
  // and otherwise a gauge. Readings of one name must differ in their labels.
  struct Reading {
    std::string name;
    std::string help;
    double value;
    Labels labels;
  };

  Metrics();
  ~Metrics();

  // Serves /metrics at HOST:PORT until the result is destroyed, calling `read`
  // for each scrape. Sets `port` to the one that it took.
  absl::StatusOr<std::shared_ptr<void>> Serve(
      const std::string& address, std::function<std::vector<Reading>()> read,
      int& port);

  // `shared` says that the samples went through shared memory.
  void Served(int64_t samples, int64_t bytes, bool shared);
  // Records a time in which a stream could have sent a frame, but had none
  // ready.
  void StreamWaited(absl::Duration time);
  // `method` is one of the server's own names, never a client's text.
  void CallEnded(std::string_view method, absl::StatusCode code);

  // Returns the time since a call last ended, or since the metrics were made.
  absl::Duration SinceLastCall() const;

 private:
  struct Families;
  const std::unique_ptr<Families> families_;
  std::atomic<std::chrono::steady_clock::time_point> last_call_ =
      std::chrono::steady_clock::now();
};

}  // namespace croupier

#endif  // CROUPIER_SERVER_METRICS_H_
