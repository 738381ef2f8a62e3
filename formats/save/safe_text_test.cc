#include "formats/save/safe_text.h"

#include "base/testing.h"

namespace croupier::ingest {
namespace {

using ::testing::ElementsAre;

TEST(SafeTextTest, StemsAreHarmlessAndDistinct) {
  const std::string full(64, 'x');
  const std::vector<std::string> names = {
      "image", "../up", "a/b", "A_B", "a_b.2", "é", full + "1", full + "2"};
  EXPECT_THAT(FileStems(names),
              ElementsAre("image", "___up", "a_b.2", "A_B.3", "a_b_2", "__",
                          full + ".6", full + ".7"));
}

TEST(SafeTextTest, ACellIsOneCellAndNoFormula) {
  EXPECT_EQ(CsvCell(""), "");
  EXPECT_EQ(CsvCell("t-shirt"), "t-shirt");
  EXPECT_EQ(CsvCell("a, \"b\""), "\"a, \"\"b\"\"\"");
  EXPECT_EQ(CsvCell(" =1+1"), "' =1+1");
  EXPECT_EQ(CsvCell("@a,b"), "\"'@a,b\"");
}

}  // namespace
}  // namespace croupier::ingest
