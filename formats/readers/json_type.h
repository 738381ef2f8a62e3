#ifndef CROUPIER_FORMATS_READERS_JSON_TYPE_H_
#define CROUPIER_FORMATS_READERS_JSON_TYPE_H_

#include <arrow/type_fwd.h>
#include <simdjson.h>

#include <cstdint>
#include <memory>
#include <vector>

#include "absl/status/status.h"

namespace croupier::ingest {

// The type that holds all the JSON values which it has seen.
class JsonType {
 public:
  // Fails for a value of another kind than the earlier ones. Arrays that are no
  // tensors are kept as JSON.
  absl::Status Add(simdjson::dom::element value);
  // Makes it hold anything, as text.
  void KeepAsText() { kind_ = Kind::kAnything; }

  // Whether it is text because its arrays are no tensors.
  bool falls_back() const { return kind_ == Kind::kJson; }
  bool unseen() const { return kind_ == Kind::kUnseen && depth_ == 0; }
  std::shared_ptr<arrow::DataType> type() const;

  // For a value that Add has seen, and a builder of type().
  arrow::Status Append(simdjson::dom::element value,
                       arrow::ArrayBuilder& builder, size_t depth = 0) const;

 private:
  enum class Kind : uint8_t {
    kUnseen,
    kBool,
    kNumber,
    kString,
    kJson,
    kAnything
  };

  // These return false for what does not fit.
  bool AddNested(simdjson::dom::element value, size_t depth);
  bool AddScalar(simdjson::dom::element value);

  Kind kind_ = Kind::kUnseen;
  // Of arrays, and the length of those that are inside others.
  size_t depth_ = 0;
  std::vector<size_t> inner_lengths_;
  bool real_ = false;
  bool negative_ = false;
  // Past what a float64 holds exactly, and past an int64.
  bool large_ = false;
  bool huge_ = false;
};

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_READERS_JSON_TYPE_H_
