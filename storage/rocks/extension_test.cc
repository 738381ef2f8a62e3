#include "storage/rocks/extension.h"

#include <string>
#include <vector>

#include "absl/strings/escaping.h"
#include "base/testing.h"

namespace croupier {
namespace {

std::string Apply(const std::string& value,
                  const std::vector<std::string>& extensions) {
  const rocksdb::Slice stored(value);
  const std::vector<rocksdb::Slice> operands(extensions.begin(),
                                             extensions.end());
  std::string result;
  rocksdb::Slice unused;
  rocksdb::MergeOperator::MergeOperationOutput output(result, unused);
  const rocksdb::Slice key("key");
  const rocksdb::MergeOperator::MergeOperationInput input(key, &stored,
                                                          operands, nullptr);
  EXPECT_TRUE(MakeExtender()->FullMergeV2(input, &output));
  return result;
}

std::string First() { return EncodeExtension({2, 1, 0}, {3, 3, 0}, "abcXYZ+"); }
std::string Second() {
  return EncodeExtension({3, 3, 0}, {5, 3, 1}, "abcdeXYZ0!");
}

TEST(ExtensionTest, EachSectionGrowsAtItsEnd) {
  EXPECT_EQ(Apply("abX.", {First()}), "abcXYZ+");
  EXPECT_EQ(Apply("abX.", {First(), Second()}), "abcdeXYZ0!");
}

TEST(ExtensionTest, OneThatDoesNotFitGivesNothing) {
  EXPECT_EQ(Apply("abX.", {Second()}), "");
  EXPECT_EQ(Apply("abX.", {First(), First()}), "");
  EXPECT_EQ(Apply("abcXYZ+", {First()}), "");
  for (size_t size = 0; size < First().size(); ++size)
    EXPECT_EQ(Apply("abX.", {First().substr(0, size)}), "");
}

TEST(ExtensionTest, GoldenBytes) {
  EXPECT_EQ(absl::BytesToHexString(First()),
            "020000000100000001000000020000000000000000000000"
            "63595a2b");
}

}  // namespace

}  // namespace croupier
