#include "demo/patterns.h"

#include <random>
#include <utility>

#include "samples/schema.h"

namespace croupier {

absl::Status IngestPatterns(const Client& client, const std::string& dataset,
                            int64_t count, uint64_t seed, bool weighted) {
  constexpr int kSide = 28;
  constexpr int kClasses = 10;
  AppendOptions options = {.dataset = dataset};
  options.schema.set_labels(v1::Schema::INTEGER_LABELS);
  options.schema.set_weights(weighted);
  *options.schema.add_fields() =
      TensorField("image", v1::DTYPE_UINT8, {kSide, kSide});

  std::mt19937_64 noise(seed);
  v1::Samples samples;
  samples.set_count(count);
  std::string pixels;
  for (int64_t i = 0; i < count; ++i) {
    const uint64_t label = noise() % kClasses;
    samples.add_labels(static_cast<int64_t>(label));
    if (weighted) samples.add_weights(static_cast<float>(noise() % 4) / 2);
    std::minstd_rand pattern(label + 1);
    for (int pixel = 0; pixel < kSide * kSide; ++pixel) {
      pixels.push_back(static_cast<char>(pattern() % 32 + noise() % 224));
    }
  }
  samples.add_fields()->set_values(absl::Cord(std::move(pixels)));
  return client.Append(options, samples).status();
}

}  // namespace croupier
