// The RocksDB keys of a data folder: an 8-byte owner, a kind, then the rest.
// Numbers are big-endian, so that they sort. See docs/reference/format.md.

#ifndef CROUPIER_STORAGE_ROCKS_KEYS_H_
#define CROUPIER_STORAGE_ROCKS_KEYS_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/bytes.h"

namespace croupier::keys {

// Keys that share this many bytes form a section.
inline constexpr size_t kSectionBytes = 9;
// This is the owner of the keys that belong to no source. It sorts last.
inline constexpr uint64_t kFolder = ~uint64_t{0};

inline std::string Number(uint64_t value) {
  std::string bytes;
  AppendValue(__builtin_bswap64(value), bytes);
  return bytes;
}

inline uint64_t LastNumber(std::string_view key) {
  return __builtin_bswap64(Load<uint64_t>(&key[key.size() - 8]));
}

// Returns the first key after all those that start with `prefix`. The prefix
// must include a kind's letter, so that not all its bytes are 0xff.
inline std::string After(std::string prefix) {
  while (prefix.back() == '\xff') prefix.pop_back();
  prefix.back() = static_cast<char>(prefix.back() + 1U);
  return prefix;
}

// A dataset's keys, in the order that an ingest writes them.
inline std::string Chunks(uint64_t dataset) { return Number(dataset) + 'd'; }
inline std::string Chunk(uint64_t dataset, int64_t partition, int column) {
  return Chunks(dataset) + Number(partition) + Number(column).substr(6);
}

// A linked dataset has a chunk in this column in place of its fields', and also
// has recipes and files.
inline constexpr int kLocationColumn = 0xffff;
inline std::string Recipe(uint64_t dataset, std::string_view hash) {
  return (Number(dataset) + 'e').append(hash);
}
inline std::string Files(uint64_t dataset) { return Number(dataset) + 'f'; }

// Flipping this bit makes signed keys sort as unsigned.
inline constexpr uint64_t kSignBit = uint64_t{1} << 63;
inline std::string Index(uint64_t dataset) { return Number(dataset) + 'i'; }
inline std::string Index(uint64_t dataset, int64_t last_key) {
  return Index(dataset) + Number(last_key ^ kSignBit);
}

inline std::string Table(uint64_t dataset) { return Number(dataset) + 'p'; }

inline std::string Receipt(uint64_t dataset, std::string_view request_id) {
  return (Number(dataset) + 'r').append(request_id);
}

inline std::string Scores(uint64_t dataset) { return Number(dataset) + 's'; }
inline std::string Scores(uint64_t dataset, std::string_view name) {
  return Scores(dataset).append(name) + '\0';
}

// The columns of a selection's chunks. The chunks are numbered by the dataset's
// partitions.
enum SelectionColumn : uint8_t { kRows, kWeights, kUsedRows };

// The columns of a bucketed source's chunks, which are numbered by its groups.
enum BucketColumn : uint8_t { kMembers, kBucketEnds };

// The folder's keys.
inline std::string Annotations() { return Number(kFolder) + 'a'; }
inline std::string BucketedSources() { return Number(kFolder) + 'b'; }
inline std::string Catalog() { return Number(kFolder) + 'c'; }
inline std::string Outcome(uint64_t day, std::string_view request_id) {
  return (Number(kFolder) + 'e' + Number(day)).append(request_id);
}
inline std::string Garbage() { return Number(kFolder) + 'g'; }
inline std::string Legs(std::string_view run) {
  return (Number(kFolder) + 'h').append(run) + '\0';
}
inline std::string PackedSources() { return Number(kFolder) + 'k'; }
inline std::string Pipelines() { return Number(kFolder) + 'l'; }
inline std::string Mixtures() { return Number(kFolder) + 'm'; }
inline std::string LastId() { return Number(kFolder) + 'n'; }
inline std::string TriggerRequest(uint64_t pipeline,
                                  std::string_view request_id) {
  return (Number(kFolder) + 'q' + Number(pipeline)).append(request_id);
}
inline std::string Runs() { return Number(kFolder) + 'r'; }
// A name has no zero byte, so no run's keys start with another's.
inline std::string Run(std::string_view name) {
  return Runs().append(name) + '\0';
}
inline std::string Selections() { return Number(kFolder) + 's'; }
inline std::string Triggers(uint64_t pipeline) {
  return Number(kFolder) + 't' + Number(pipeline);
}
inline std::string Version() { return Number(kFolder) + 'v'; }
inline std::string Terms() { return Number(kFolder) + 'y'; }
inline std::string Seed() { return Number(kFolder) + 'z'; }

}  // namespace croupier::keys

#endif  // CROUPIER_STORAGE_ROCKS_KEYS_H_
