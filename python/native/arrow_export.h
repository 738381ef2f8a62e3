// Presenting NumPy's buffers through Arrow's C stream interface.

#ifndef CROUPIER_PYTHON_NATIVE_ARROW_EXPORT_H_
#define CROUPIER_PYTHON_NATIVE_ARROW_EXPORT_H_

#include <arrow/c/abi.h>

#include <deque>
#include <string>
#include <vector>

#include "python/native/calls.h"

namespace croupier::python {

// A table from Python as a C stream. The table is the capsule that
// __arrow_c_stream__ returns, or a croupier._append.arrays.Layout of a struct.
// The object keeps the table alive, so it needs the GIL to be made and to be
// destroyed, and must outlive all that is read from the stream.
class ExportedTable {
 public:
  explicit ExportedTable(nb::object table);
  ExportedTable(const ExportedTable&) = delete;
  ExportedTable& operator=(const ExportedTable&) = delete;

  ArrowArrayStream* stream() { return stream_; }

 private:
  struct Node {
    ArrowSchema schema = {};
    ArrowArray array = {};
    std::string name;
    std::string format;
    std::vector<const void*> buffers;
    std::vector<ArrowSchema*> schemas;
    std::vector<ArrowArray*> arrays;
  };

  // `column` is a Layout, or the two capsules that __arrow_c_array__ returns.
  Node& Add(std::string name, nb::handle column);

  const nb::object table_;
  std::deque<Node> nodes_;
  ArrowArrayStream own_ = {};
  ArrowArrayStream* stream_ = &own_;
};

}  // namespace croupier::python

#endif  // CROUPIER_PYTHON_NATIVE_ARROW_EXPORT_H_
