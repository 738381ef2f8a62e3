// Makes a stored value longer without writing it again. The value is some
// sections, each of which may grow at its end, and then a trailer. An extension
// holds what is added and the new trailer, and is stored as a RocksDB merge
// operand. See docs/reference/format.md.

#ifndef CROUPIER_STORAGE_ROCKS_EXTENSION_H_
#define CROUPIER_STORAGE_ROCKS_EXTENSION_H_

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "rocksdb/merge_operator.h"

namespace croupier {

// The size of each section of a value.
using Sections = std::array<int64_t, 3>;

// Returns the extension that turns a value with the sections `before` into
// `grown`, which has the sections `after`.
std::string EncodeExtension(const Sections& before, const Sections& after,
                            std::string_view grown);

// Returns the merge operator that applies extensions. If they do not fit their
// value, the result is empty, and the reader reports the damage.
std::shared_ptr<rocksdb::MergeOperator> MakeExtender();

}  // namespace croupier

#endif  // CROUPIER_STORAGE_ROCKS_EXTENSION_H_
