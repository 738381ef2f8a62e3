// Decoding a Parquet column of numbers or short texts straight into a chunk.
// That is several times faster than the way through Arrow's arrays, whose costs
// for each value are large beside such a value.

#ifndef CROUPIER_FORMATS_READERS_PARQUET_FLAT_H_
#define CROUPIER_FORMATS_READERS_PARQUET_FLAT_H_

#include <parquet/column_reader.h>
#include <parquet/metadata.h>

#include <cstdint>
#include <memory>

#include "proto/samples.pb.h"
#include "samples/partition.h"

namespace croupier::ingest {

// Returns whether DecodeFlat takes a column for this field. The field must be
// a scalar or a text, and of the same type as the column.
bool SuitsFlat(const parquet::RowGroupMetaData& group, int leaf,
               const v1::Field& field);

// Adds a chunk to `out` that has `rows` values, after `skipped` others. Its
// memory is from Pool(). Returns false if rows are missing, or if the field
// cannot hold a value. May throw as Parquet's library does.
bool DecodeFlat(const parquet::ColumnDescriptor& column,
                std::unique_ptr<parquet::PageReader> pages,
                const v1::Field& field, int64_t skipped, int64_t rows,
                Partition& out);

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_READERS_PARQUET_FLAT_H_
