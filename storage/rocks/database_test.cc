#include "storage/rocks/database.h"

#include <string>

#include "absl/synchronization/notification.h"
#include "base/limits.h"
#include "base/testing.h"
#include "gtest/gtest.h"
#include "storage/rocks/faulty_disk.h"

namespace croupier {
namespace {

absl::Status Put(Database& database, const std::string& key, int64_t bytes) {
  rocksdb::WriteBatch batch;
  batch.Put(key, std::string(bytes, 'x'));
  return database.Write(batch);
}

TEST(DatabaseTest, WritesResumeThoughAFlushWasQueuedWhenTheDiskFilled) {
  const std::string folder = TestPath("data");
  FaultyDisk disk(folder);
  auto database = Must(Database::Open(folder, {.env = disk.env()}));
  // This task holds up RocksDB's flushes until it is notified.
  absl::Notification flush;
  disk.env()->Schedule(
      [](void* go) {
        static_cast<absl::Notification*>(go)->WaitForNotification();
      },
      &flush, rocksdb::Env::HIGH);
  EXPECT_EQ(Put(*database, "fills the write buffer", 17 * kMiB),
            absl::OkStatus());
  EXPECT_EQ(Put(*database, "queues the flush", 1), absl::OkStatus());

  disk.SetCapacity(0);
  EXPECT_TRUE(absl::IsResourceExhausted(Put(*database, "refused", 1)));
  flush.Notify();
  EXPECT_TRUE(absl::IsResourceExhausted(Put(*database, "refused", 1)));

  disk.SetCapacity(1024 * kMiB);
  EXPECT_EQ(Put(*database, "accepted", 1), absl::OkStatus());
  EXPECT_EQ(database->Get("fills the write buffer").status(), absl::OkStatus());
  EXPECT_TRUE(absl::IsNotFound(database->Get("refused").status()));
}

TEST(DatabaseTest, NoRoomForACompactionIsAFullDisk) {
  EXPECT_TRUE(absl::IsResourceExhausted(
      FromRocks(rocksdb::Status::CompactionTooLarge())));
}

}  // namespace
}  // namespace croupier
