#include "stress/fuzz_filters.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "absl/log/check.h"
#include "absl/strings/str_cat.h"
#include "base/testing.h"
#include "base/text.h"
#include "samples/schema.h"
#include "samples/testing.h"
#include "selector/filter/filter.h"
#include "sources/memory_source.h"

namespace croupier {
namespace {

constexpr int64_t kRows = 40;

v1::Schema FilteredSchema() {
  v1::Schema schema = RichSchema();
  schema.set_labels(v1::Schema::NAMED_LABELS);
  // Each name is one letter, so that a mutation often gives another.
  for (int dtype = v1::DTYPE_INT8; dtype <= v1::DTYPE_FLOAT64; ++dtype) {
    const std::string name(1, static_cast<char>('a' + dtype));
    *schema.add_fields() = TensorField(name, static_cast<v1::DType>(dtype));
  }
  *schema.add_fields() = TextField("t");
  return schema;
}

class Filters {
 public:
  bool Try(std::string_view input) const {
    const auto filter = Parse(input);
    if (!filter.ok()) {
      CHECK(absl::IsInvalidArgument(filter.status()));
      CHECK(IsUtf8(filter.status().message()));
      return false;
    }
    const std::vector<uint32_t> kept = Kept(**filter, 0);
    // A row's answer does not depend on which other rows are asked about.
    CHECK(std::ranges::equal(
        Kept(**filter, kRows / 2),
        std::span(std::ranges::lower_bound(kept, kRows / 2), kept.end())));
    // No row passes both a filter and its opposite, which may be too deep.
    if (const auto opposite = Parse(absl::StrCat("NOT (", input, "\n)"));
        opposite.ok()) {
      for (const uint32_t row : Kept(**opposite, 0))
        CHECK(!std::ranges::binary_search(kept, row));
    }
    return true;
  }

 private:
  absl::StatusOr<std::shared_ptr<const Filter>> Parse(
      std::string_view text) const {
    return Filter::Parse(text, schema_, names_);
  }

  std::vector<uint32_t> Kept(const Filter& filter, uint32_t first) const {
    std::vector<uint32_t> rows(kRows - first);
    std::iota(rows.begin(), rows.end(), first);
    filter.Keep(*Must(source_->Read(filter.columns(), 0)), kRows, rows);
    return rows;
  }

  const v1::Schema schema_ = FilteredSchema();
  // The source has the same columns, but cannot name its labels.
  const std::shared_ptr<MemorySource> source_ = [this] {
    v1::Schema numbered = schema_;
    numbered.set_labels(v1::Schema::INTEGER_LABELS);
    return MemorySource::Make(numbered, Keys(0, kRows), kRows);
  }();
  const std::array<std::string, 7> names_ = {"a", "b", "c", "d", "e", "f", "é"};
};

}  // namespace

FuzzTarget FilterTarget() {
  return {std::bind_front(&Filters::Try, std::make_shared<Filters>()),
          {"m >= 0.6 AND t <> 'de'", "NOT (c < -1.5e+3 OR j = i) and k > l",
           "t LIKE '%a_%é!%_' ESCAPE '!'", "caption NOT LIKE '_%b%'",
           "label IN ('a', 'é', 3, NULL, d)", "label < t OR label LIKE '_'",
           "n NOT IN (1e999, 'nan', .5, 1., 1_000, -0)",
           "j BETWEEN -1 AND 18446744073709551615.000000000000000000000001",
           "length(\"caption\") > length(audio) -- a comment",
           "score IS NOT NULL AND length(image) != key",
           "t IN ('', 'it''s', 'abcdefghi', 'x') OR 1 <= 2.0 OR NULL",
           "((sample.weight == 0.25) OR NOT NOT TRUE) AND timestamp < 0"}};
}

}  // namespace croupier
