// Test samples whose every value follows from the key, so that a test can check
// that no code pairs a key with another sample's values.

#ifndef CROUPIER_SAMPLES_TESTING_H_
#define CROUPIER_SAMPLES_TESTING_H_

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "proto/samples.pb.h"

namespace croupier {

// Returns a schema with integer labels and the given fields.
v1::Schema SchemaOf(std::initializer_list<v1::Field> fields);

// Returns a schema with every kind of column, with and without nulls.
v1::Schema RichSchema();

// Returns the `count` keys begin, begin + 1, ...
std::vector<int64_t> Keys(int64_t begin, int64_t count);

// Returns a field's value for a key, or nullopt if the value is null.
std::optional<std::string> ValueFor(const v1::Field& field, int64_t key);

inline int64_t LabelFor(int64_t key) { return key % 7; }
inline int64_t TimestampFor(int64_t key) { return ~key; }
inline float WeightFor(int64_t key) { return static_cast<float>(key & 15) / 4; }

v1::Samples SamplesFor(const v1::Schema& schema, std::span<const int64_t> keys);

}  // namespace croupier

#endif  // CROUPIER_SAMPLES_TESTING_H_
