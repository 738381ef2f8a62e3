#ifndef CROUPIER_SAMPLES_COLUMN_SET_H_
#define CROUPIER_SAMPLES_COLUMN_SET_H_

#include <cstdint>
#include <span>
#include <vector>

#include "base/fingerprint.h"
#include "proto/samples.pb.h"

namespace croupier {

// A stored column. Keys, labels, timestamps and weights are columns like any
// field.
struct ColumnSpec {
  static constexpr int kKeys = 0;
  static constexpr int kLabels = 1;
  static constexpr int kTimestamps = 2;
  static constexpr int kWeights = 3;
  static constexpr int kFirstField = 4;

  int id;
  int64_t row_bytes;
  bool variable = false;
  bool nullable = false;
};

// Some of a dataset's columns, the keys first.
class ColumnSet {
 public:
  // Holds all the columns of `stored`.
  explicit ColumnSet(const v1::Schema& stored);
  // Holds the keys, the fields with the given indices, and whichever of labels,
  // timestamps and weights are both asked for and in `stored`.
  ColumnSet(const v1::Schema& stored, bool labels, bool timestamps,
            bool weights, std::span<const int> fields);

  // Holds the keys, and the columns whose ColumnSpec::id is among `ids`.
  static ColumnSet OfIds(const v1::Schema& stored, std::span<const int> ids);

  ColumnSet WithoutWeights() const;

  // The schema of samples that have these columns alone.
  const v1::Schema& schema() const { return schema_; }
  const std::vector<ColumnSpec>& specs() const { return specs_; }
  int64_t fixed_bytes() const { return fixed_bytes_; }
  bool variable() const { return variable_; }
  // Returns a hash that is equal for equal column sets of one dataset.
  const Fingerprint& id() const { return id_; }

 private:
  void Summarize();

  v1::Schema schema_;
  std::vector<ColumnSpec> specs_;
  int64_t fixed_bytes_;
  bool variable_;
  Fingerprint id_;
};

}  // namespace croupier

#endif  // CROUPIER_SAMPLES_COLUMN_SET_H_
