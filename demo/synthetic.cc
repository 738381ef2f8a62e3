#include "demo/synthetic.h"

#include <algorithm>
#include <utility>

#include "base/bytes.h"
#include "base/limits.h"
#include "base/status.h"
#include "samples/schema.h"

namespace croupier {
namespace {

int64_t LabelOf(int64_t key) { return key % 10; }

void AppendData(int64_t key, size_t bytes, std::string& out) {
  AppendValue(key, out);
  out.append(bytes - sizeof(key), static_cast<char>(key % 251));
}

}  // namespace

absl::Status IngestSynthetic(const Client& client, const std::string& dataset,
                             int64_t count, int64_t bytes) {
  AppendOptions options = {.dataset = dataset};
  options.schema.set_labels(v1::Schema::INTEGER_LABELS);
  *options.schema.add_fields() = TensorField("data", v1::DTYPE_UINT8, {bytes});
  auto write = [&](Appender& appender) -> absl::Status {
    for (int64_t key = 0; key < count;) {
      v1::Samples samples;
      samples.set_count(std::min(CeilDiv(kMiB, bytes), count - key));
      std::string data;
      for (int64_t i = 0; i < samples.count(); ++i, ++key) {
        samples.add_labels(LabelOf(key));
        AppendData(key, bytes, data);
      }
      samples.add_fields()->set_values(absl::Cord(std::move(data)));
      CROUPIER_RETURN_IF_ERROR(appender.Write(samples));
    }
    return absl::OkStatus();
  };
  return client.Append(options, write).status();
}

bool IsSynthetic(int64_t key, int64_t label, std::string_view data) {
  thread_local std::string expected;
  expected.clear();
  AppendData(key, data.size(), expected);
  return label == LabelOf(key) && data == expected;
}

}  // namespace croupier
