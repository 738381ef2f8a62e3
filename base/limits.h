// The limits on input. docs/reference/limits.md lists them for users.

#ifndef CROUPIER_BASE_LIMITS_H_
#define CROUPIER_BASE_LIMITS_H_

#include <cstdint>

namespace croupier {

inline constexpr int64_t kKiB = 1024;
inline constexpr int64_t kMiB = 1024 * kKiB;
inline constexpr int64_t kGiB = 1024 * kMiB;

inline constexpr int64_t kMaxSampleBytes = 256 * kMiB;
inline constexpr int64_t kMaxPartitionBytes = 256 * kMiB;
inline constexpr int64_t kMaxBatchBytes = 2 * kGiB;
inline constexpr int64_t kMaxNameBytes = 255;
inline constexpr int64_t kMaxFields = 10'000;
inline constexpr int64_t kMaxDimensions = 8;
inline constexpr int64_t kMaxCursorBytes = 256 * kKiB;
inline constexpr int64_t kMaxPartitions = int64_t{1} << 26;
inline constexpr int64_t kMaxLinkedPartitionsOfFile = int64_t{1} << 22;
inline constexpr int64_t kMaxAppendCount = int64_t{1} << 20;
inline constexpr int64_t kMaxGetKeys = int64_t{1} << 18;
// Modyn's trainer asks for a worker's share of a partition at once.
inline constexpr int64_t kMaxModynGetKeys = int64_t{1} << 22;
// Modyn's clients send messages of this size.
inline constexpr int64_t kMaxRequestBytes = 128 * kMiB;

// The most memory that Arrow may hold to decode a file. Arrow decodes a whole
// page at once, or a whole batch as it was written.
inline constexpr int64_t kMaxDecodedBytes = 4 * kGiB;
// The most bytes held for samples of a tar archive whose other files are still
// to come.
inline constexpr int64_t kMaxWaitingBytes = kGiB;
// The most names that the braces of one pattern may stand for.
inline constexpr int64_t kMaxPatternNames = int64_t{1} << 20;
// The largest manifest of a folder, and the most memory that xz may ask for.
inline constexpr int64_t kMaxManifestBytes = 64 * kMiB;
inline constexpr int64_t kMaxXzBytes = kGiB;
// The deepest nesting of folders, and of the lists and structs in a column.
inline constexpr int64_t kMaxDepth = 32;
inline constexpr int64_t kMaxExportedSamples = int64_t{1} << 40;

// The most samples that one selection may look at, unless it lists its keys or
// takes every sample.
inline constexpr int64_t kMaxScannedSamples = int64_t{1} << 36;
// The most labels that can be balanced or listed, and the most that a source's
// description counts.
inline constexpr int64_t kMaxGroups = int64_t{1} << 20;
inline constexpr int64_t kMaxLabelCounts = int64_t{1} << 16;
inline constexpr int64_t kMaxStrategyBytes = 64 * kKiB;
inline constexpr int64_t kMaxPipelineIdBytes = 200;
inline constexpr int64_t kMaxEpochsOfSelection = 10'000;
// The most empty triggers that one gap in the timestamps may fire.
inline constexpr int64_t kMaxEmptyTriggers = 1000;

// The longest filter, and the deepest nesting of its brackets and NOTs.
inline constexpr int64_t kMaxFilterBytes = kMiB;
inline constexpr int64_t kMaxFilterDepth = 100;
// The most selections and annotations that may lie between a source and its
// dataset.
inline constexpr int64_t kMaxAncestors = 256;
// The most that one annotation may store for one partition.
inline constexpr int64_t kMaxAnnotationBytes = kGiB;
// The most text ids in one request.
inline constexpr int64_t kMaxFoundIds = int64_t{1} << 18;

inline constexpr int64_t kMaxMixedSources = 4096;
// The limit on a mixture's number of sources times its number of weightings.
inline constexpr int64_t kMaxMixedWeights = int64_t{1} << 17;
// The longest epoch of a mixture. Up to this length, a double gives a source's
// share to well within a sample.
inline constexpr int64_t kMaxMixedSamples = int64_t{1} << 48;
// The most sources that a changed cursor can keep the places of.
inline constexpr int64_t kMaxChangedSources = 2048;

// The longest pack, and the largest budget of a bucket.
inline constexpr int64_t kMaxPackLength = int64_t{1} << 22;
inline constexpr int64_t kMaxBucketBudget = int64_t{1} << 31;
// The most buckets in one rank's batch, and in one step of all ranks.
inline constexpr int64_t kMaxBucketsInBatch = int64_t{1} << 16;
inline constexpr int64_t kMaxBucketsInStep = int64_t{1} << 22;

// The most occurrences of a key in one answer of Explain.
inline constexpr int64_t kMaxOccurrences = 10'000;
// The most epochs that one skip may pass, where each epoch has a length of its
// own.
inline constexpr int64_t kMaxSkippedEpochs = 1000;

inline constexpr int64_t kLeastTokenBytes = 16;
inline constexpr int64_t kMaxTokenBytes = 4096;
inline constexpr int64_t kMaxSecretFileBytes = 4 * kMiB;

// These two limits keep a dataset's description, with its label names, within
// one message.
inline constexpr int64_t kMaxSchemaBytes = kMiB;
inline constexpr int64_t kMaxLabelNameBytes = 2 * kMiB;

// The limits below keep positions, and the products that give them, from
// overflowing 64 bits.
inline constexpr int64_t kMaxSamples = int64_t{1} << 60;
inline constexpr int64_t kMaxBatchSize = int64_t{1} << 30;
inline constexpr int64_t kMaxWorldSize = int64_t{1} << 20;
inline constexpr int64_t kMaxWorkers = 1024;
inline constexpr int64_t kMaxReportingRanks = int64_t{1} << 16;
inline constexpr int64_t kMaxEpoch = int64_t{1} << 40;
inline constexpr int64_t kMaxGlobalStep = int64_t{1} << 62;

// The partitions in a window by default, and at most.
inline constexpr int64_t kDefaultWindow = 256;
inline constexpr int64_t kMaxWindow = int64_t{1} << 20;

// The default window of linked, packed or bucketed samples takes about this
// much memory, unless they are read by row, as linked ones of this size are.
// Both numbers decide the order.
inline constexpr int64_t kDefaultWindowBytes = 256 * kMiB;
inline constexpr int64_t kLargeRowBytes = 64 * kKiB;

// The most slots in a segment of shared memory. A grant names one in a byte.
inline constexpr int64_t kMaxSlots = 64;

// The most sample bytes in one message. With the bookkeeping for kMaxFields
// columns, the message stays under gRPC's default limit of 4 MiB.
inline constexpr int64_t kMaxPieceBytes = 2 * kMiB;

}  // namespace croupier

#endif  // CROUPIER_BASE_LIMITS_H_
