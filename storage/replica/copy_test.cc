#include "storage/replica/copy.h"

#include <functional>
#include <map>
#include <random>

#include "absl/time/clock.h"
#include "base/testing.h"
#include "samples/schema.h"
#include "samples/testing.h"
#include "storage/deletion.h"
#include "storage/replica/original.h"
#include "storage/rocks/keys.h"
#include "storage/verify.h"

namespace croupier {
namespace {

// An append of this many samples is staged in table files.
constexpr int64_t kLarge = 500;

// Returns every key, with a hash of its value.
std::map<std::string, std::string> Contents(Database& database) {
  std::map<std::string, std::string> contents;
  Must(database.WhileStill([&](rocksdb::DB& db, const auto&) {
    const std::unique_ptr<rocksdb::Iterator> it(db.NewIterator({}));
    for (it->SeekToFirst(); it->Valid(); it->Next()) {
      contents[it->key().ToString(/*hex=*/true)] =
          Fingerprint::Of(it->value().ToStringView()).Hex();
    }
    return FromRocks(it->status());
  }));
  return contents;
}

// The test stands between the copy and the original.
class CopyTest : public testing::Test, public Primary {
 protected:
  absl::StatusOr<v1::FolderListing> List(
      const v1::ListFilesRequest& request) override {
    auto listing = original_->List(request);
    if (after_listing_) std::exchange(after_listing_, nullptr)();
    return listing;
  }

  absl::StatusOr<v1::FilePiece> Read(
      const v1::ReadFileRequest& request) override {
    auto piece = original_->Read(request);
    if (piece.ok()) fetched_ += request.bytes();
    if (piece.ok() && garble_) (*piece->mutable_data())[0] ^= 1;
    return piece;
  }

  void Append(const std::string& name, int64_t count) {
    const v1::Schema schema =
        SchemaOf({TensorField("x", v1::DTYPE_UINT8, {10'000})});
    const auto ingest = Must(store_->datasets().BeginIngest({name, schema}));
    Must(ingest->Add(SamplesFor(schema, Keys(next_key_, count))));
    Must(ingest->Commit());
    next_key_ += count;
  }

  void Put(const std::string& key, std::string_view value) {
    rocksdb::WriteBatch batch;
    batch.Put(key, value);
    Must(store_->database().Write(batch));
  }

  void RestartPrimary() {
    store_.reset();
    store_ = Must(Store::Open(TestPath("primary")));
    original_ = std::make_unique<Original>(store_->database());
  }

  absl::Status Update() { return copy_->Update(*this, deleted_); }

  // A compaction may drop a listed file at any time.
  void CatchUp() {
    absl::Status status = Update();
    for (int retries = 0; absl::IsNotFound(status) && retries < 8; ++retries)
      status = Update();
    Must(status);
  }

  std::shared_ptr<const Source> Copied(std::string_view name) {
    return Must(copy_->store().catalog().Find(name));
  }

  void ExpectSame(std::string_view name) {
    EXPECT_EQ(Copied(name)->identity(),
              Must(store_->catalog().Find(name))->identity());
    EXPECT_EQ(Contents(copy_->store().database()),
              Contents(store_->database()));
    Must(VerifyAll(copy_->store(), [] { return false; }));
  }

  void SetUp() override { RestartPrimary(); }

  std::unique_ptr<Store> store_;
  std::unique_ptr<Original> original_;
  std::unique_ptr<Copy> copy_ = Must(Copy::Open(TestPath("replica")));
  std::vector<uint64_t> deleted_;
  std::function<void()> after_listing_;
  bool garble_ = false;
  int64_t fetched_ = 0;
  int64_t next_key_ = 0;
};

TEST_F(CopyTest, FetchesAndLoadsOnlyWhatHasChanged) {
  Append("still", kLarge);
  Append("growing", 50);
  CatchUp();
  const auto still = Copied("still");
  const auto shorter = Copied("growing");
  fetched_ = 0;
  CatchUp();
  EXPECT_EQ(fetched_, 0);
  Append("growing", 1);
  CatchUp();
  EXPECT_LT(fetched_, 30'000);
  ExpectSame("growing");
  EXPECT_EQ(Copied("still"), still);

  Must(DeleteSource(*store_, "growing"));
  CatchUp();
  EXPECT_THAT(deleted_, testing::ElementsAre(shorter->id()));
  EXPECT_TRUE(Fails(shorter->CheckExists(), Code::kNotFound));
  EXPECT_EQ(Copied("still"), still);
}

// The second large append overlaps the first, and nothing in the log. So its
// tables are the oldest of level 0, and yet newer than the log's writes.
TEST_F(CopyTest, ALargeAppendHidesNoEarlierWriteInTheLog) {
  Append("large", kLarge);
  Append("small", 1);
  CatchUp();
  Append("small", 1);
  Append("large", kLarge);
  for (int round = 0; round < 3; ++round) {
    fetched_ = 0;
    CatchUp();
    ExpectSame("small");
    if (round > 0) EXPECT_LT(fetched_, 30'000);
    Append("small", 1);
  }
}

TEST_F(CopyTest, HasEveryKeyOfThePrimaryAfterAnyChanges) {
  std::mt19937 random(GTEST_FLAG_GET(random_seed));
  for (int step = 0; step < 40; ++step) {
    const std::string name = absl::StrCat("d", random() % 4);
    const unsigned change = random() % 20;
    if (change < 9) {
      Append(name, 1 + random() % 20);
    } else if (change < 15) {
      Append(name, kLarge);
    } else if (change < 18) {
      DeleteSource(*store_, name).IgnoreError();
    } else if (change < 19) {
      RestartPrimary();
    } else {
      copy_.reset();
      copy_ = Must(Copy::Open(TestPath("replica")));
    }
    if (random() % 3 == 0) continue;
    CatchUp();
    ASSERT_EQ(Contents(copy_->store().database()), Contents(store_->database()))
        << "step " << step;
    for (const auto& source : store_->catalog().List("", 9))
      ASSERT_EQ(Copied(source->name())->identity(), source->identity());
  }
}

TEST_F(CopyTest, KeepsWhatItFetchedWhenThePrimaryDropsAFile) {
  Append("kept", kLarge);
  Append("dropped", kLarge);
  after_listing_ = [&] { Must(DeleteSource(*store_, "dropped")); };
  EXPECT_TRUE(Fails(Update(), Code::kNotFound));
  EXPECT_FALSE(copy_->store().database().has_data());
  copy_.reset();
  copy_ = Must(Copy::Open(TestPath("replica")));
  fetched_ = 0;
  CatchUp();
  EXPECT_LT(fetched_, 100'000);
  ExpectSame("kept");
}

TEST_F(CopyTest, NeverMixesTheFilesOfTwoSessions) {
  Append("d", kLarge);
  after_listing_ = [&] { RestartPrimary(); };
  EXPECT_TRUE(Fails(Update(), Code::kNotFound, "restarted"));
  CatchUp();
  ExpectSame("d");
}

TEST_F(CopyTest, RefusesPiecesThatWereDamagedOnTheirWay) {
  for (const int64_t count : {int64_t{1}, int64_t{1}, kLarge}) {
    Append("d", count);
    garble_ = true;
    EXPECT_TRUE(Fails(Update(), Code::kDataLoss, "on its way"));
    garble_ = false;
    CatchUp();
    ExpectSame("d");
  }
}

TEST_F(CopyTest, NeverSkipsADamagedWriteInTheLog) {
  Append("d", 1);
  CatchUp();
  Append("damaged", 20);
  const std::string log = LargestFile(TestPath("primary"));
  FlipByte(log, 100'000);
  Append("later", 20);
  // The first attempt extends the log, and the second makes a new view.
  for (int attempt = 0; attempt < 2; ++attempt) {
    EXPECT_TRUE(Fails(Update(), Code::kDataLoss));
    EXPECT_EQ(copy_->store().catalog().List("", 9).size(), 1);
  }
  FlipByte(log, 100'000);
  CatchUp();
  ExpectSame("later");
}

TEST_F(CopyTest, RefusesAFolderOfALaterVersion) {
  Append("d", 1);
  CatchUp();
  Put(keys::Version(), "99");
  EXPECT_TRUE(Fails(Update(), Code::kFailedPrecondition, "upgrade", "99"));
  copy_.reset();
  copy_ = Must(Copy::Open(TestPath("replica")));
  EXPECT_EQ(Copied("d")->samples(), 1);
}

TEST_F(CopyTest, NoIdIsUsedAgainAfterARestart) {
  Append("d", 1);
  const uint64_t id = Must(store_->catalog().Find("d"))->id();
  Must(DeleteSource(*store_, "d"));
  RestartPrimary();
  EXPECT_GT(store_->catalog().NewId(), id);
}

TEST_F(CopyTest, StopsServingAnIdThatAnEarlierReleaseHasUsedAgain) {
  Append("d", 1);
  CatchUp();
  const auto old = Copied("d");
  Must(DeleteSource(*store_, "d"));
  Put(keys::LastId(), keys::Number(0));
  RestartPrimary();
  Append("d", 2);
  absl::Time listed;
  after_listing_ = [&] {
    listed = absl::Now();
    absl::SleepFor(absl::Milliseconds(20));
  };
  EXPECT_TRUE(Fails(Update(), Code::kFailedPrecondition, "restart"));
  // The new files are in place, and do not pass for newer than their listing.
  EXPECT_LE(copy_->UpdatedAt(), listed);
  EXPECT_TRUE(Fails(old->CheckExists(), Code::kNotFound));
  copy_.reset();
  copy_ = Must(Copy::Open(TestPath("replica")));
  ExpectSame("d");
}

}  // namespace
}  // namespace croupier
