#include "trainer/loop/checkpoint.h"

#include <fstream>
#include <sstream>

#include "absl/strings/escaping.h"
#include "base/testing.h"

namespace croupier {
namespace {

class CheckpointTest : public testing::Test {
 protected:
  CheckpointTest() {
    saved_.set_cursor("cr1");
    (*saved_.mutable_settings())["--model"] = "linear";
    saved_.set_classes(3);
    saved_.set_state(std::string("\0\0\x80\x3f", 4));
    saved_.set_train_seconds(1.5);
    saved_.set_unlogged_loss(2);
    saved_.set_unlogged_samples(4);
    Must(folder_->Write(saved_));
  }

  std::string Bytes() const {
    return (std::ostringstream() << std::ifstream(file_).rdbuf()).str();
  }
  void SetBytes(const std::string& bytes) const {
    std::ofstream(file_) << bytes;
  }

  const std::string file_ = TestPath("folder") + "/checkpoint";
  std::unique_ptr<CheckpointDir> folder_ =
      Must(CheckpointDir::Open(TestPath("folder")));
  trainer::Checkpoint saved_;
};

TEST_F(CheckpointTest, Golden) {
  EXPECT_EQ(absl::Base64Escape(Bytes()),
            "Y3JvdXBpZXIgY2hlY2twb2ludCAxCssnlo9aBCFIEJEIOk/"
            "hewoKA2NyMRIRCgctLW1vZGVsEgZsaW5lYXIYAyIEAACAPykAAAAAAAD4PzEAAAAAA"
            "AAAQDgE");
  EXPECT_EQ(Must(folder_->Read())->SerializeAsString(),
            saved_.SerializeAsString());
}

TEST_F(CheckpointTest, AnyDamageIsFound) {
  const std::string whole = Bytes();
  for (size_t i = 0; i < whole.size(); ++i) {
    SetBytes(whole.substr(0, i));
    EXPECT_TRUE(Fails(folder_->Read(), Code::kDataLoss, "checkpoint")) << i;
    std::string changed = whole;
    changed[i] ^= 4;
    SetBytes(changed);
    EXPECT_FALSE(folder_->Read().ok()) << i;
  }
  SetBytes("croupier checkpoint 2\n");
  EXPECT_TRUE(Fails(folder_->Read(), Code::kUnimplemented, "version \"2\""));
}

TEST_F(CheckpointTest, AFailedWriteLeavesTheOldOne) {
  std::filesystem::create_symlink("/dev/full", file_ + ".partial");
  EXPECT_TRUE(
      Fails(folder_->Write({}), Code::kResourceExhausted, "cannot write"));
  EXPECT_EQ(Must(folder_->Read())->classes(), 3);
}

TEST_F(CheckpointTest, OneJobAtATimeHasTheFolder) {
  EXPECT_TRUE(Fails(CheckpointDir::Open(TestPath("folder")),
                    Code::kFailedPrecondition, "another job"));
  folder_.reset();
  EXPECT_TRUE(
      Must(Must(CheckpointDir::Open(TestPath("folder")))->Read()).has_value());
  EXPECT_FALSE(Must(Must(CheckpointDir::Open(TestPath("new/deep")))->Read())
                   .has_value());
}

}  // namespace
}  // namespace croupier
