#ifndef CROUPIER_CLI_STEP_TABLE_H_
#define CROUPIER_CLI_STEP_TABLE_H_

#include <cstdint>
#include <string>
#include <vector>

#include "client/batch.h"
#include "proto/croupier.pb.h"

namespace croupier::cli {

// The table that `replay --save` writes, with a row for each sample of a step.
// Its own columns say where a sample was and what label it has. The caller's
// columns follow them.
class StepTable {
 public:
  // A name in `columns` that is taken gains a leading underscore.
  StepTable(const v1::Schema& schema, const std::vector<std::string>& columns);

  // `cells` has a cell for each of the caller's columns, ready for CSV.
  void Add(int64_t rank, const Batch& batch, int64_t index,
           const std::vector<std::string>& cells);

  int64_t rows() const { return std::ssize(rows_); }

  // Returns the table as CSV. `source` gives the names of the labels, and of a
  // mixture's sources.
  std::string Csv(const v1::SourceInfo& source) const;

 private:
  struct Row {
    // The cells before and after the source and the label, joined by commas.
    std::string before;
    std::string after;
    int32_t source = 0;
    int64_t label = 0;
  };

  const v1::Schema schema_;
  std::string header_;
  std::vector<Row> rows_;
};

}  // namespace croupier::cli

#endif  // CROUPIER_CLI_STEP_TABLE_H_
