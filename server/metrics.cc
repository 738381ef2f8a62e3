#include "server/metrics.h"

#include <prometheus/counter.h>
#include <prometheus/exposer.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>

#include <exception>
#include <utility>

#include "base/status.h"

namespace croupier {
namespace {

class Readings : public prometheus::Collectable {
 public:
  explicit Readings(std::function<std::vector<Metrics::Reading>()> read)
      : read_(std::move(read)) {}

  std::vector<prometheus::MetricFamily> Collect() const override {
    std::vector<prometheus::MetricFamily> families;
    std::map<std::string, size_t> places;
    for (const auto& [name, help, value, labels] : read_()) {
      const auto [place, is_new] = places.try_emplace(name, families.size());
      if (is_new) {
        families.push_back({name, help,
                            name.ends_with("_total")
                                ? prometheus::MetricType::Counter
                                : prometheus::MetricType::Gauge});
      }
      prometheus::ClientMetric& metric =
          families[place->second].metric.emplace_back();
      metric.counter.value = metric.gauge.value = value;
      for (const auto& [label, text] : labels)
        metric.label.push_back({label, text});
    }
    return families;
  }

 private:
  const std::function<std::vector<Metrics::Reading>()> read_;
};

}  // namespace

struct Metrics::Families {
  prometheus::Family<prometheus::Counter>& Counters(const char* name,
                                                    const char* help) const {
    return prometheus::BuildCounter().Name(name).Help(help).Register(*registry);
  }

  std::shared_ptr<prometheus::Registry> registry =
      std::make_shared<prometheus::Registry>();
  prometheus::Counter& samples = Counters("croupier_served_samples_total",
                                          "Samples sent by Stream and Get.")
                                     .Add({});
  prometheus::Counter& bytes = Counters("croupier_served_bytes_total",
                                        "Their size, in the columns asked for.")
                                   .Add({});
  prometheus::Counter& shared_bytes =
      Counters("croupier_served_shared_bytes_total",
               "The served bytes that went through shared memory.")
          .Add({});
  prometheus::Family<prometheus::Counter>& calls =
      Counters("croupier_calls_total", "Calls that have ended.");
  prometheus::Family<prometheus::Counter>& errors =
      Counters("croupier_errors_total",
               "Calls that failed, other than by being cancelled.");
  prometheus::Histogram& waits =
      prometheus::BuildHistogram()
          .Name("croupier_stream_wait_seconds")
          .Help("Waits of a stream for the server to make its next frame.")
          .Register(*registry)
          .Add({},
               std::vector{0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0});
};

Metrics::Metrics() : families_(std::make_unique<Families>()) {}

Metrics::~Metrics() = default;

absl::StatusOr<std::shared_ptr<void>> Metrics::Serve(
    const std::string& address, std::function<std::vector<Reading>()> read,
    int& port) {
  struct Endpoint {
    Endpoint(std::shared_ptr<Readings> readings, const std::string& address)
        : readings(std::move(readings)), exposer(address) {}

    // The exposer holds only a weak pointer to the readings.
    std::shared_ptr<Readings> readings;
    prometheus::Exposer exposer;
  };
  try {
    auto endpoint = std::make_shared<Endpoint>(
        std::make_shared<Readings>(std::move(read)), address);
    endpoint->exposer.RegisterCollectable(families_->registry);
    endpoint->exposer.RegisterCollectable(endpoint->readings);
    port = endpoint->exposer.GetListeningPorts().at(0);
    return endpoint;
  } catch (const std::exception& error) {
    return Conflict("cannot serve metrics on ", address, ": ", error.what());
  }
}

void Metrics::Served(int64_t samples, int64_t bytes, bool shared) {
  if (shared) families_->shared_bytes.Increment(static_cast<double>(bytes));
  families_->samples.Increment(static_cast<double>(samples));
  families_->bytes.Increment(static_cast<double>(bytes));
}

void Metrics::StreamWaited(absl::Duration time) {
  families_->waits.Observe(absl::ToDoubleSeconds(time));
}

absl::Duration Metrics::SinceLastCall() const {
  return absl::FromChrono(std::chrono::steady_clock::now() - last_call_.load());
}

void Metrics::CallEnded(std::string_view method, absl::StatusCode code) {
  last_call_ = std::chrono::steady_clock::now();
  prometheus::Labels labels = {{"method", std::string(method)}};
  families_->calls.Add(labels).Increment();
  if (code == absl::StatusCode::kOk || code == absl::StatusCode::kCancelled)
    return;
  labels["code"] = absl::StatusCodeToString(code);
  families_->errors.Add(labels).Increment();
}

}  // namespace croupier
