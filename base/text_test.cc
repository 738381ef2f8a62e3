#include "base/text.h"

#include "base/testing.h"

namespace croupier {
namespace {

TEST(CheckName, TakesAnyPrintableText) {
  for (const char* name : {"a", "../x/y", "größe 2", "it's \"so\""}) {
    EXPECT_TRUE(CheckName("name", name).ok()) << name;
  }
  EXPECT_TRUE(CheckName("name", std::string(255, 'x')).ok());
}

TEST(CheckName, RefusesTheRest) {
  EXPECT_TRUE(Fails(CheckName("name", ""), Code::kInvalidArgument, "empty"));
  EXPECT_TRUE(Fails(CheckName("name", std::string(256, 'x')),
                    Code::kInvalidArgument, "256", "255"));
  EXPECT_TRUE(
      Fails(CheckName("name", "a\nb"), Code::kInvalidArgument, R"("a\nb")"));
  EXPECT_TRUE(
      Fails(CheckName("name", "\xff"), Code::kInvalidArgument, "UTF-8"));
}

TEST(Quote, StaysShortAndValid) {
  std::string text;
  for (int i = 0; i < 5000; ++i) text += "é";
  EXPECT_LT(Quote(text).size(), 1100U);
  EXPECT_TRUE(IsUtf8(Quote(text)));
}

TEST(FormatBytes, PicksAUnit) {
  EXPECT_EQ(FormatBytes(12), "12 B");
  EXPECT_EQ(FormatBytes(1536), "1.5 KiB");
  EXPECT_EQ(FormatBytes(int64_t{1} << 30), "1 GiB");
}

}  // namespace
}  // namespace croupier
