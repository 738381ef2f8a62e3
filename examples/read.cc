// Stores some points, and reads them back shuffled. docs/reference/client.md
// shows how to build it against dist/.

#include <iostream>
#include <optional>
#include <string_view>
#include <vector>

#include "client/client.h"
#include "samples/schema.h"

namespace {

absl::Status Store(const croupier::Client& client) {
  croupier::AppendOptions options = {.dataset = "points",
                                     .request_id = "example"};
  *options.schema.add_fields() =
      croupier::TensorField("x", croupier::v1::DTYPE_FLOAT32);
  const std::vector<float> points = {0, 0.5, 1, 1.5, 2, 2.5};
  croupier::v1::Samples samples;
  samples.set_count(std::ssize(points));
  samples.add_fields()->set_values(
      std::string_view(reinterpret_cast<const char*>(points.data()),
                       points.size() * sizeof(float)));
  return client.Append(options, samples).status();
}

absl::Status Print(const croupier::Client& client) {
  auto reader = client.Read({.source = "points", .batch_size = 4});
  if (!reader.ok()) return reader.status();
  while (true) {
    const absl::StatusOr<std::optional<croupier::Batch>> next =
        (*reader)->Next();
    if (!next.ok() || !next->has_value()) return next.status();
    const croupier::Batch& batch = **next;
    const auto points = batch.field(0).values<float>();
    if (!points.ok()) return points.status();
    for (int64_t i = 0; i < batch.size(); ++i) {
      std::cout << "step " << batch.step() << ": key " << batch.keys()[i]
                << " is " << (*points)[i] << '\n';
    }
  }
}

}  // namespace

int main() {
  const croupier::Client client;  // At $CROUPIER_SERVER.
  absl::Status status = Store(client);
  if (status.ok()) status = Print(client);
  if (!status.ok()) std::cerr << status << '\n';
  return status.ok() ? 0 : 1;
}
