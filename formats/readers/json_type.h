#ifndef CROUPIER_FORMATS_READERS_JSON_TYPE_H_
#define CROUPIER_FORMATS_READERS_JSON_TYPE_H_

#include <arrow/type_fwd.h>
#include <simdjson.h>

#include <cstdint>
#include <memory>
#include <vector>

#include "absl/status/status.h"

namespace croupier::ingest {

// Infers a type that holds all the JSON values of one column.
class JsonType {
 public:
  // The inverse of type(), as far as Append is concerned.
  static JsonType Of(std::shared_ptr<arrow::DataType> type);

  // Widens the type to hold `value`. Fails if the value is of another kind than
  // the earlier ones. Arrays that are no block of numbers are kept as JSON.
  absl::Status Add(simdjson::dom::element value);
  // Makes the type accept any value, and store it as text.
  void KeepAsText() { kind_ = Kind::kAnything; }

  // Returns whether the type is text because of such arrays.
  bool falls_back() const { return kind_ == Kind::kJson; }
  bool unseen() const { return kind_ == Kind::kUnseen && depth_ == 0; }
  std::shared_ptr<arrow::DataType> type() const;

  // Appends a value that Add has seen to a builder for type().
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

  // AddNested and AddScalar return false for a value that does not fit the
  // type.
  bool AddNested(simdjson::dom::element value, size_t depth);
  bool AddScalar(simdjson::dom::element value);

  Kind kind_ = Kind::kUnseen;
  // How deeply the arrays nest, and for each depth, one more than the length of
  // the current value's inner arrays.
  size_t depth_ = 0;
  std::vector<size_t> inner_lengths_;
  bool real_ = false;
  bool negative_ = false;
  // `large_` means that an integer is past what a float64 holds exactly, and
  // `huge_` that one is past an int64.
  bool large_ = false;
  bool huge_ = false;
};

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_READERS_JSON_TYPE_H_
