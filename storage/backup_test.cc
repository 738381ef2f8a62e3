// Backups, and the checks that they rest on.

#include "storage/backup.h"

#include <thread>

#include "base/limits.h"
#include "base/testing.h"
#include "samples/schema.h"
#include "samples/testing.h"
#include "storage/rocks/database.h"
#include "storage/rocks/keys.h"
#include "storage/verify.h"

namespace croupier {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
namespace fs = std::filesystem;

bool Never() { return false; }

class BackupTest : public testing::Test {
 protected:
  void Append(int64_t count) {
    const auto ingest = Must(store_->datasets().BeginIngest({"d", schema_}));
    Must(ingest->Add(SamplesFor(schema_, Keys(stored_, count))));
    stored_ = Must(ingest->Commit()).samples;
  }

  absl::StatusOr<Backup> BackUp(int64_t keep = 0) {
    return CreateBackup(*store_, restore_.backups, keep, Never);
  }

  int64_t RestoredSamples() const {
    return Must(Must(Store::Open(restore_.data))->catalog().Find("d"))
        ->samples();
  }

  std::vector<std::string> Damage() const {
    return Must(VerifySome(*store_, *Must(store_->catalog().Find("d")), 0))
        .damage;
  }

  const v1::Schema schema_ =
      SchemaOf({TensorField("x", v1::DTYPE_UINT8, {10'000})});
  const std::string data_ = TestPath("data");
  const std::unique_ptr<Store> store_ = Must(Store::Open(data_));
  RestoreOptions restore_ = {TestPath("backups"), TestPath("restored")};
  int64_t stored_ = 0;
};

TEST_F(BackupTest, EachIsAStateThatTheStoreHadWhileItWasWritten) {
  Append(1);
  {
    // Large appends, which skip the log, alternate with small ones.
    const std::jthread writer([this] {
      for (int i = 0; i < 6; ++i) {
        Append(499);
        Append(1);
      }
    });
    for (int i = 0; i < 5; ++i) Must(BackUp());
  }
  restore_.replace = true;
  ASSERT_EQ(Must(ListBackups(restore_.backups)).size(), 5U);
  for (const Backup& backup : Must(ListBackups(restore_.backups))) {
    restore_.id = backup.id;
    Must(Restore(restore_));
    EXPECT_LE(RestoredSamples() % 500, 1);
  }
  Must(BackUp(/*keep=*/1));
  EXPECT_TRUE(
      Fails(Restore(restore_), Code::kNotFound, "backup 5", "can be: 6"));
  restore_.id.reset();
  Must(Restore(restore_));
  EXPECT_EQ(RestoredSamples(), 3001);
}

TEST_F(BackupTest, RestoreLosesNoDataUnasked) {
  EXPECT_TRUE(Fails(Restore(restore_), Code::kNotFound, "does not exist"));
  Append(500);
  Must(BackUp());
  Must(Restore(restore_));
  Append(1000);
  Must(BackUp());
  EXPECT_TRUE(Fails(Restore(restore_), Code::kFailedPrecondition, "--replace"));
  EXPECT_TRUE(Fails(Restore({restore_.backups, data_, {}, true}),
                    Code::kAborted, "in use"));

  restore_.replace = true;
  const std::string file = LargestFile(restore_.backups);
  FlipByte(file, 100'000);
  EXPECT_TRUE(
      Fails(Restore(restore_), Code::kDataLoss, "cannot restore backup 2"));
  fs::remove(file);
  EXPECT_TRUE(Fails(Restore(restore_), Code::kDataLoss, "backup 2 is damaged"));
  EXPECT_EQ(RestoredSamples(), 500);
  EXPECT_FALSE(fs::exists(restore_.data + "/rocksdb.partial"));
}

TEST_F(BackupTest, AFolderTakesTheBackupsOfOneStoreAndItsRestoredCopies) {
  Append(3);
  Must(BackUp());
  EXPECT_TRUE(Fails(CreateBackup(*Must(Store::Open(TestPath("empty"))),
                                 restore_.backups, 1, Never),
                    Code::kFailedPrecondition, "another data folder"));
  Must(Restore(restore_));
  EXPECT_EQ(Must(CreateBackup(*Must(Store::Open(restore_.data)),
                              restore_.backups, 1, Never))
                .id,
            2);
}

TEST_F(BackupTest, NoNewStoreIsStartedOverAnOldOne) {
  Append(3);
  Must(BackUp());
  Must(Restore(restore_));
  fs::remove(restore_.data + "/rocksdb/CURRENT");
  EXPECT_TRUE(Fails(Store::Open(restore_.data), Code::kDataLoss, "CURRENT"));
  fs::rename(restore_.data + "/rocksdb", restore_.data + "/rocksdb.partial");
  EXPECT_TRUE(Fails(Store::Open(restore_.data), Code::kFailedPrecondition,
                    "cut short"));
  for (const std::string& wrong : {restore_.backups, data_ + "/rocksdb"}) {
    EXPECT_TRUE(Fails(Store::Open(wrong), Code::kFailedPrecondition,
                      "holds backups, or"));
  }
}

TEST_F(BackupTest, ADamagedOrCancelledOneIsNotKept) {
  Append(1000);
  EXPECT_FALSE(
      CreateBackup(*store_, restore_.backups, 0, [] { return true; }).ok());
  FlipByte(LargestFile(data_), 100'000);
  EXPECT_TRUE(Fails(BackUp(), Code::kDataLoss, "dataset \"d\", partition 0"));
  EXPECT_THAT(Must(ListBackups(restore_.backups)), IsEmpty());
  EXPECT_LT(FolderBytes(restore_.backups), kMiB);
}

TEST_F(BackupTest, VerifyReadsTheDiskAndNotWhatIsInMemory) {
  Append(1000);
  const auto held = Must(Must(store_->catalog().FindPartitioned("d"))
                             ->Read(ColumnSet(schema_), 0));
  EXPECT_THAT(Damage(), IsEmpty());
  const std::string file = LargestFile(data_);
  FlipByte(file, 100'000);
  EXPECT_THAT(Damage(), ElementsAre(HasSubstr("partition 0")));
  FlipByte(file, 100'000);
  FlipByte(file, static_cast<int64_t>(fs::file_size(file)) - 1);
  EXPECT_THAT(Damage(), ElementsAre(HasSubstr("dataset \"d\"")));
}

TEST_F(BackupTest, VerifyFindsWhatHasAGoodChecksumAndIsWrong) {
  Append(300);
  const uint64_t id = Must(store_->catalog().Find("d"))->id();
  Database& database = store_->database();
  rocksdb::WriteBatch batch;
  batch.Put(keys::Chunk(id, 1, ColumnSpec::kFirstField),
            *Must(database.Get(keys::Chunk(id, 0, ColumnSpec::kFirstField))));
  Must(database.Write(batch));
  EXPECT_THAT(Damage(),
              ElementsAre(HasSubstr("partition 1: its samples do not match")));
  batch.Delete(keys::Index(id, 299));
  Must(database.Write(batch));
  EXPECT_THAT(Damage(), testing::Contains(
                            HasSubstr("in the key index, a key is missing")));
}

}  // namespace
}  // namespace croupier
