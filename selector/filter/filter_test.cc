// tests/sources/test_where.py compares the answers with DuckDB's.

#include "selector/filter/filter.h"

#include <functional>
#include <numeric>

#include "base/limits.h"
#include "base/testing.h"
#include "samples/schema.h"
#include "samples/testing.h"
#include "sources/memory_source.h"

namespace croupier {
namespace {

using testing::ElementsAre;
using Rows = std::vector<uint32_t>;

std::vector<int> IdsRead(std::string_view text, const v1::Schema& schema) {
  const auto filter = Must(Filter::Parse(text, schema, {}));
  std::vector<int> ids;
  for (const ColumnSpec& spec : filter->columns().specs())
    ids.push_back(spec.id);
  return ids;
}

class FilterTest : public testing::Test {
 protected:
  static constexpr uint32_t kRows = 2500;

  FilterTest() { named_.set_labels(v1::Schema::NAMED_LABELS); }

  static Rows Where(const std::function<bool(uint32_t)>& test) {
    Rows rows;
    for (uint32_t row = 0; row < kRows; ++row) {
      if (test(row)) rows.push_back(row);
    }
    return rows;
  }

  absl::StatusOr<std::shared_ptr<const Filter>> Parse(std::string_view text) {
    return Filter::Parse(text, named_, names_);
  }

  Rows Kept(std::string_view text, Rows rows) {
    const auto filter = Must(Parse(text));
    filter->Keep(*Must(source_->Read(filter->columns(), 0)), kRows, rows);
    return rows;
  }

  Rows Kept(std::string_view text) {
    return Kept(text, Where([](uint32_t /*row*/) { return true; }));
  }

  v1::Schema named_ = RichSchema();
  const std::vector<std::string> names_ = {"owl", "cat", "dog", "eel",
                                           "cow", "ant", "bee"};
  const std::shared_ptr<MemorySource> source_ =
      MemorySource::Make(RichSchema(), Keys(0, kRows), kRows);
};

TEST_F(FilterTest, KeepsOnlyAmongTheRowsThatItIsGiven) {
  for (const uint32_t step : {1, 2, 341, 1023, 1024, 1025}) {
    EXPECT_EQ(Kept("weight > 1 OR key >= 2046",
                   Where([&](uint32_t row) { return row % step == 0; })),
              Where([&](uint32_t row) {
                return row % step == 0 && (WeightFor(row) > 1 || row >= 2046);
              }));
  }
  EXPECT_EQ(Kept("TRUE", {}), Rows());
}

TEST_F(FilterTest, ANullPassesNeitherATestNorItsOpposite) {
  const Rows known =
      Where([&](uint32_t row) { return !!ValueFor(named_.fields(3), row); });
  EXPECT_EQ(Kept("caption = 'a' OR NOT caption = 'a'"), known);
  EXPECT_EQ(Kept("NOT (length(caption) < 0 AND NULL)"), known);
  EXPECT_EQ(Kept("caption IS NOT NULL"), known);
  EXPECT_EQ(Kept("key NOT IN (1, NULL)"), Rows());
}

TEST_F(FilterTest, FindsEachTextWhereverItLies) {
  const v1::Field& field = named_.fields(3);
  for (const uint32_t row : {0, 1, 2, 1023, 1024, 2047, 2497, 2498, 2499}) {
    const std::string text = ValueFor(field, row).value_or("");
    EXPECT_EQ(Kept("caption = '" + text + "'"), Where([&](uint32_t other) {
                return ValueFor(field, other) == text;
              }));
  }
}

TEST_F(FilterTest, NamedLabelsGoByNameOrByNumber) {
  const Rows first = {0, 1, 2, 3, 4, 5, 6};
  EXPECT_THAT(Kept("label IN ('dog', 0)", first), ElementsAre(0, 2));
  EXPECT_THAT(Kept("label LIKE 'c%'", first), ElementsAre(1, 4));
  EXPECT_THAT(Kept("'cat' > label", first), ElementsAre(5, 6));
  EXPECT_THAT(Kept("label < 2", first), ElementsAre(0, 1));
}

TEST_F(FilterTest, TakesTheLongestChainsAndLists) {
  std::string chain = "key = 0";
  std::string list = "key IN (0";
  for (int key = 2; std::ssize(chain) < kMaxFilterBytes - 20; key += 2) {
    absl::StrAppend(&chain, " OR key=", key);
    absl::StrAppend(&list, ",", key);
  }
  EXPECT_THAT(Kept(chain, {1, 2, 3, 4}), ElementsAre(2, 4));
  EXPECT_THAT(Kept(list + ")", {1, 2, 3, 4}), ElementsAre(2, 4));
  std::string deep;
  for (int i = 0; i < kMaxFilterDepth; ++i) deep += "key = 1 OR key > 2 AND (";
  EXPECT_THAT(
      Kept(deep + "key = 4" + std::string(kMaxFilterDepth, ')'), {1, 2, 3, 4}),
      ElementsAre(1, 4));
}

TEST_F(FilterTest, RefusesWrongNamesAndTypes) {
  for (const auto& [text, advice] :
       std::initializer_list<std::pair<std::string_view, std::string_view>>{
           {"key > 0 AND scroe > 1", "character 13"},
           {"scroe > 1", "the nearest is score"},
           {"caption = \"de\"", "single quotes"},
           {"label = 'dgo'", "the nearest is \"dog\""},
           {"score = '1'", "without quotes"},
           {"1 = caption", "caption (nullable text) cannot be compared"},
           {"score <> NULL", "IS NOT NULL"},
           {"score BETWEEN NULL AND 1", "IS NULL"},
           {"tokens = 1", "only length()"},
           {"length(score) = 1", "no length"},
           {"weight = TRUE", "cannot be compared"},
           {"score", "not a condition"},
           {"blob LIKE 'a'", "needs a text"}}) {
    EXPECT_TRUE(Fails(Parse(text), Code::kInvalidArgument, advice)) << text;
  }
}

TEST(Filter, ReadsOnlyTheColumnsThatDecide) {
  EXPECT_THAT(IdsRead("score > weight OR caption IS NULL OR blob IS NULL",
                      RichSchema()),
              ElementsAre(0, ColumnSpec::kWeights, 7, 8));
}

TEST(Filter, AFieldHidesAColumnOfItsNameAndCaseDecidesOnlyTies) {
  const v1::Schema schema = SchemaOf({TensorField("label", v1::DTYPE_INT8),
                                      TensorField("Ab", v1::DTYPE_INT8),
                                      TensorField("aB", v1::DTYPE_INT8)});
  EXPECT_THAT(IdsRead("LABEL = 1", schema), ElementsAre(0, 4));
  EXPECT_THAT(IdsRead("sample.label = 1", schema), ElementsAre(0, 1));
  EXPECT_THAT(IdsRead("aB = 1", schema), ElementsAre(0, 6));
  EXPECT_TRUE(Fails(Filter::Parse("ab = 1", schema, {}), Code::kInvalidArgument,
                    "several"));
  EXPECT_TRUE(Fails(Filter::Parse("weight = 1", schema, {}),
                    Code::kInvalidArgument, "has no weights"));
}

TEST(Filter, ReadsHalfFloats) {
  // Each has 0.6 and its two neighbours, and then a NaN.
  for (const auto& [dtype, values] :
       {std::pair(v1::DTYPE_FLOAT16,
                  std::array<uint16_t, 4>{0x38cc, 0x38cd, 0x38ce, 0xfe00}),
        {v1::DTYPE_BFLOAT16, {0x3f19, 0x3f1a, 0x3f1b, 0x7fc0}}}) {
    for (const auto& [text, due] : {std::pair("x = 0.6", Rows{1}),
                                    {"x > 0.6", {2, 3}},
                                    {"x <> 'nan'", {0, 1, 2}}}) {
      Rows rows = {0, 1, 2, 3};
      Must(Filter::Parse(text, SchemaOf({TensorField("x", dtype)}), {}))
          ->Keep({.chunks = {{}, {.values = AsBytes(values).data()}}}, 4, rows);
      EXPECT_EQ(rows, due) << text;
    }
  }
}

}  // namespace
}  // namespace croupier
