#include "formats/save/new_folder.h"

#include "base/testing.h"

namespace croupier::ingest {
namespace {

namespace fs = std::filesystem;
using ::testing::IsEmpty;
using ::testing::UnorderedElementsAre;

class NewFolderTest : public testing::Test {
 protected:
  NewFolderTest() { fs::create_directory(root_); }

  std::unique_ptr<NewFolder> WithTwoFiles(const std::string& path) const {
    auto folder = Must(NewFolder::Begin(root_ / path));
    Must(folder->Write("a", "one"));
    Must(folder->Write("b", ""));
    return folder;
  }

  std::vector<std::string> Everything() const {
    std::vector<std::string> paths;
    for (const auto& entry : fs::recursive_directory_iterator(root_))
      paths.push_back(entry.path().lexically_relative(root_));
    return paths;
  }

  const fs::path root_ = TestPath("root");
};

TEST_F(NewFolderTest, MakesAFolderWithItsParents) {
  Must(WithTwoFiles("x/y/")->Commit());
  EXPECT_THAT(Everything(), UnorderedElementsAre("x", "x/y", "x/y/a", "x/y/b"));
  EXPECT_EQ(FolderBytes(root_), 3);
}

TEST_F(NewFolderTest, FillsAnEmptyFolderAndRefusesAnyOtherThing) {
  Must(WithTwoFiles(".")->Commit());
  EXPECT_TRUE(
      Fails(NewFolder::Begin(root_), Code::kFailedPrecondition, "not empty"));
  EXPECT_TRUE(Fails(NewFolder::Begin(root_ / "b"), Code::kFailedPrecondition,
                    "not a folder"));
  EXPECT_FALSE(NewFolder::Begin(root_ / "b/c").ok());
  EXPECT_THAT(Everything(), UnorderedElementsAre("a", "b"));
}

TEST_F(NewFolderTest, LeavesNothingWithoutACommit) {
  for (const char* path : {"x/y", "."}) {
    const auto folder = WithTwoFiles(path);
    EXPECT_TRUE(Fails(folder->Write("a", "again"), Code::kAlreadyExists));
    EXPECT_TRUE(Fails(folder->Write("../c", ""), Code::kInvalidArgument));
  }
  EXPECT_THAT(Everything(), IsEmpty());
}

TEST_F(NewFolderTest, ReplacesNothingThatAppearsMeanwhile) {
  auto in_root = WithTwoFiles(".");
  auto in_new = WithTwoFiles("b");
  std::ofstream(root_ / "b") << "theirs";
  EXPECT_TRUE(Fails(in_root->Commit(), Code::kAlreadyExists));
  EXPECT_FALSE(in_new->Commit().ok());
  in_root.reset();
  in_new.reset();
  EXPECT_THAT(Everything(), UnorderedElementsAre("b"));
  EXPECT_EQ(FolderBytes(root_), 6);
}

}  // namespace
}  // namespace croupier::ingest
