// The .idx file that says where the documents of Megatron's .bin file lie.

#ifndef CROUPIER_FORMATS_RAW_MEGATRON_INDEX_H_
#define CROUPIER_FORMATS_RAW_MEGATRON_INDEX_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "formats/files/input_file.h"

namespace croupier::ingest {

inline constexpr std::string_view kMegatronMagic = "MMIDIDX";

bool IsMegatronIndex(const File& file);
// Returns the Megatron index that lies beside a .bin file, if there is one.
std::optional<File> IndexBeside(const File& tokens);
// Returns the type of the tokens, or DTYPE_UNSPECIFIED if it is no integer.
v1::DType TypeInIndex(const File& index);

// Reads an index from its start to its end, in bounded memory. A document is a
// run of sequences, and the sequences lie end to end in the .bin file.
class MegatronIndex {
 public:
  static absl::StatusOr<MegatronIndex> Open(const File& file);

  v1::DType dtype() const { return dtype_; }

  // Returns the number of tokens in the next document, or nullopt at the end.
  absl::StatusOr<std::optional<int64_t>> Next();

 private:
  // One of the index's three arrays.
  struct Array {
    absl::StatusOr<int64_t> Next();

    std::shared_ptr<arrow::io::RandomAccessFile> file;
    int64_t offset = 0;
    int64_t width = 8;
    std::string block;
    size_t at = 0;
  };

  v1::DType dtype_ = v1::DTYPE_UNSPECIFIED;
  Array lengths_;
  Array starts_;
  Array bounds_;
  int64_t sequences_ = 0;
  int64_t bounds_left_ = 0;
  // Some writers list no documents. Each sequence then counts as one.
  bool listed_ = false;
  // The next sequence, and its offset in the .bin file.
  int64_t sequence_ = 0;
  int64_t offset_ = 0;
};

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_RAW_MEGATRON_INDEX_H_
