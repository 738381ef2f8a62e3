#include "samples/partition.h"

#include <algorithm>
#include <limits>

#include "base/status.h"

namespace croupier {
namespace {

enum Encoding : uint8_t { kPlain = 1, kCountingKeys = 2 };

// A chunk's trailer holds the number of samples as a uint32, then the encoding.
constexpr int64_t kTrailerBytes = 5;

bool CanCount(int64_t first_key, int64_t samples) {
  return first_key <= std::numeric_limits<int64_t>::max() - (samples - 1);
}

bool KeysCountUp(const Chunk& keys, int64_t samples) {
  if (keys.values == nullptr) return true;
  const int64_t first = keys.Key(0);
  if (!CanCount(first, samples)) return false;
  for (int64_t row = 1; row < samples; ++row) {
    if (keys.Key(row) != first + row) return false;
  }
  return true;
}

absl::Status Damaged(std::string_view why) {
  return Error(absl::StatusCode::kDataLoss,
               "a stored column is damaged: ", why);
}

}  // namespace

void EncodeChunk(const ColumnSpec& spec, int64_t samples, std::string_view ends,
                 std::string_view nulls, std::string& values) {
  Encoding encoding = kPlain;
  if (spec.id == ColumnSpec::kKeys && KeysCountUp({values.data()}, samples)) {
    encoding = kCountingKeys;
    values.resize(sizeof(int64_t));
  }
  values.append(ends).append(nulls);
  AppendValue(static_cast<uint32_t>(samples), values);
  AppendValue(encoding, values);
}

absl::StatusOr<Chunk> DecodeChunk(const ColumnSpec& spec, int64_t samples,
                                  std::string_view stored) {
  int64_t size = std::ssize(stored) - kTrailerBytes;
  if (size < 0) return Damaged("it is cut short");
  const int64_t count = Load<uint32_t>(&stored[size]);
  if (count < samples || count == 0) return Damaged("samples are missing");

  Chunk chunk;
  if (stored.back() == kCountingKeys && spec.id == ColumnSpec::kKeys &&
      size == sizeof(int64_t)) {
    chunk.first_key = Load<int64_t>(stored.data());
    if (!CanCount(chunk.first_key, count)) return Damaged("its keys overflow");
    return chunk;
  }
  if (stored.back() != kPlain) return Damaged("its encoding is unknown");

  const int64_t ends_bytes = spec.variable ? 4 * count : 0;
  size -= ends_bytes + (spec.nullable ? count : 0);
  if (size < 0) return Damaged("it is cut short");
  chunk.values = stored.data();
  if (spec.variable) chunk.ends = &stored[size];
  if (spec.nullable) chunk.nulls = &stored[size + ends_bytes];
  for (int64_t row = 0; spec.variable && row < count; ++row) {
    if (chunk.Offset(spec, row + 1) < chunk.Offset(spec, row)) {
      return Damaged("its offsets go backwards");
    }
  }
  if (chunk.Offset(spec, count) != size) return Damaged("its size is wrong");
  return chunk;
}

std::shared_ptr<Partition> WithWeights(const Partition& partition,
                                       const ColumnSet& columns,
                                       const Chunk& weights) {
  auto weighted = std::make_shared<Partition>(partition);
  const auto column =
      std::ranges::find(columns.specs(), ColumnSpec::kWeights, &ColumnSpec::id);
  weighted->chunks.insert(
      weighted->chunks.begin() + (column - columns.specs().begin()), weights);
  return weighted;
}

Fingerprint HashSamples(const ColumnSet& columns, std::span<const Chunk> chunks,
                        int64_t samples,
                        std::span<const std::string> label_names) {
  Fingerprint hash = Fingerprint().Then(samples);
  auto add = [&hash](const char* data, int64_t size) {
    hash = hash.Then(std::string_view(data, size));
  };
  for (size_t i = 0; i < chunks.size(); ++i) {
    const ColumnSpec& spec = columns.specs()[i];
    const Chunk& chunk = chunks[i];
    if (spec.id == ColumnSpec::kKeys && KeysCountUp(chunk, samples)) {
      hash = hash.Then(chunk.Key(0));
      continue;
    }
    add(chunk.values, chunk.Offset(spec, samples));
    if (spec.variable) add(chunk.ends, 4 * samples);
    if (spec.nullable) add(chunk.nulls, samples);
    if (spec.id == ColumnSpec::kLabels && !label_names.empty()) {
      std::string names;
      for (int64_t row = 0; row < samples; ++row) {
        const auto label = Load<uint64_t>(chunk.values, row);
        if (label < label_names.size()) names += label_names[label];
        names += '\0';
      }
      hash = hash.Then(names);
    }
  }
  return hash;
}

}  // namespace croupier
