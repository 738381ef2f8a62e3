#include "storage/store.h"

#include <random>

#include "base/limits.h"
#include "base/testing.h"
#include "samples/schema.h"
#include "samples/testing.h"
#include "storage/deletion.h"
#include "storage/rocks/database.h"
#include "storage/rocks/keys.h"

namespace croupier {
namespace {

using ::testing::ElementsAre;

v1::Schema Wide() {
  return SchemaOf({TensorField("x", v1::DTYPE_UINT8, {10'000})});
}

class StoreTest : public testing::Test {
 protected:
  absl::StatusOr<Receipt> Append(
      const IngestOptions& options, const v1::Samples& samples,
      std::initializer_list<const char*> names = {}) {
    auto ingest = store_->datasets().BeginIngest(options);
    if (!ingest.ok()) return ingest.status();
    for (const char* name : names) Must((*ingest)->DeclareLabel(name));
    if (absl::Status added = (*ingest)->Add(samples); !added.ok()) return added;
    return (*ingest)->Commit();
  }

  absl::StatusOr<Receipt> Append(const std::string& name,
                                 const v1::Schema& schema, int64_t first,
                                 int64_t count) {
    return Append({name, schema, rule_},
                  SamplesFor(schema, Keys(first, count)));
  }

  std::shared_ptr<const PartitionedSource> Find(std::string_view name) {
    return Must(store_->catalog().FindPartitioned(name));
  }

  void Reopen() {
    store_.reset();
    store_ = Must(Store::Open(folder_));
  }

  int64_t DiskBytes() const { return FolderBytes(folder_); }

  const std::string folder_ = TestPath("data");
  std::unique_ptr<Store> store_ = Must(Store::Open(folder_));
  v1::PartitionRule rule_;
};

TEST_F(StoreTest, PartitionsAndIdentityIgnoreHowAppendsWereSplit) {
  rule_.set_max_bytes(1500);
  std::mt19937 random(5);
  for (const v1::Schema& schema : {RichSchema(), SchemaOf({}), Wide()}) {
    Must(Append("whole", schema, 0, 300));
    for (int64_t done = 0; done < 300;) {
      const int64_t count = std::min<int64_t>(random() % 25, 300 - done);
      Must(Append("split", schema, done, count));
      done += count;
      ASSERT_EQ(Find("split")->identity(),
                Must(Find("whole")->IdentityAt(done)));
    }
    Reopen();
    ASSERT_EQ(Find("split")->partitions(), Find("whole")->partitions());
    for (int64_t i = 0; i < Find("whole")->partitions(); ++i) {
      EXPECT_EQ(Find("split")->Size(i), Find("whole")->Size(i));
    }
    EXPECT_EQ(Find("split")->identity(), Find("whole")->identity());
    Must(DeleteSource(*store_, "whole"));
    Must(DeleteSource(*store_, "split"));
  }
}

// Saved cursors hold identities, so these values must never change.
TEST_F(StoreTest, GoldenIdentities) {
  rule_.set_max_samples(16);
  Must(Append("rich", RichSchema(), -3, 50));
  EXPECT_EQ(Find("rich")->identity().Hex(), "174084fc0a658e540a05eaedd5070552");
  v1::Schema range;
  range.set_range(true);
  v1::Samples samples;
  samples.set_count(int64_t{1} << 40);
  Must(Append({"range", range}, samples));
  EXPECT_EQ(Find("range")->identity().Hex(),
            "23ff25070a5168cd9bc56a7dd3749f5a");
  EXPECT_EQ(Find("range")->partitions(), 1 << 24);
}

TEST_F(StoreTest, OneChangedByteChangesTheIdentity) {
  v1::Samples samples = SamplesFor(Wide(), Keys(0, 3));
  Must(Append({"a", Wide()}, samples));
  std::string values(samples.fields(0).values());
  values[12'345] ^= 1;
  samples.mutable_fields(0)->set_values(values);
  Must(Append({"b", Wide()}, samples));
  EXPECT_NE(Find("a")->identity(), Find("b")->identity());
}

TEST_F(StoreTest, AFailedIngestLeavesNothing) {
  std::vector<int64_t> keys = Keys(0, 2000);
  keys.back() = 77;
  EXPECT_TRUE(Fails(Append({"d", Wide()}, SamplesFor(Wide(), keys)),
                    Code::kAlreadyExists, "key 77"));
  EXPECT_TRUE(Fails(store_->catalog().Find("d"), Code::kNotFound));
  EXPECT_LT(DiskBytes(), kMiB);

  Must(Append("d", Wide(), 0, 5));
  const Fingerprint before = Find("d")->identity();
  EXPECT_TRUE(
      Fails(Append("d", Wide(), 4, 2000), Code::kAlreadyExists, "key 4"));
  EXPECT_TRUE(Fails(Append("d", RichSchema(), 9, 1), Code::kFailedPrecondition,
                    "schema mismatch"));
  Reopen();
  EXPECT_EQ(Find("d")->identity(), before);
}

TEST_F(StoreTest, RefusesValuesThatAFieldCannotHold) {
  v1::Samples samples = SamplesFor(SchemaOf({}), Keys(42, 1));
  samples.add_fields()->set_values("\xff");
  EXPECT_TRUE(Fails(
      Append({"d", SchemaOf({TensorField("b", v1::DTYPE_BOOL)})}, samples),
      Code::kInvalidArgument, "key 42", "bool"));
  samples.mutable_fields(0)->add_lengths(1);
  EXPECT_TRUE(Fails(Append({"d", SchemaOf({TextField("t")})}, samples),
                    Code::kInvalidArgument, "key 42", "UTF-8"));
  samples = SamplesFor(RichSchema(), Keys(42, 1));
  samples.set_weights(0, -1);
  EXPECT_TRUE(Fails(Append({"d", RichSchema()}, samples),
                    Code::kInvalidArgument, "key 42", "weight"));
}

TEST_F(StoreTest, ARequestIdIsTakenOnceEvenAcrossARestart) {
  v1::Samples samples;
  samples.set_count(10);
  const IngestOptions options = {"d", v1::Schema(), {}, "first"};
  Must(Append(options, samples));
  Must(Append({"d"}, samples));
  Reopen();
  const Receipt earlier = Must(store_->datasets().BeginIngest(options))
                              ->earlier()
                              .value_or(Receipt());
  EXPECT_EQ(earlier.appended, 10);
  EXPECT_EQ(earlier.samples, 10);
  std::vector<int64_t> keys = {19, 0};
  Must(Find("d")->LookUp(keys));
  EXPECT_THAT(keys, ElementsAre(19, 0));
}

TEST_F(StoreTest, OneMessageCannotAskForEndlessDefaultKeys) {
  v1::Samples samples;
  samples.set_count(1 << 30);
  EXPECT_TRUE(Fails(Append({"d", v1::Schema()}, samples),
                    Code::kResourceExhausted, "1048576 samples"));
}

TEST_F(StoreTest, ADatasetHasOneWriterAtATime) {
  auto ingest = Must(store_->datasets().BeginIngest({"d", Wide()}));
  EXPECT_TRUE(
      Fails(store_->datasets().BeginIngest({"d", Wide()}), Code::kAborted));
  EXPECT_TRUE(Fails(DeleteSource(*store_, "d"), Code::kAborted));
  EXPECT_TRUE(store_->datasets().BeginIngest({"other", Wide()}).ok());
}

TEST_F(StoreTest, LabelNamesKeepTheirNumbers) {
  v1::Schema schema;
  schema.set_labels(v1::Schema::NAMED_LABELS);
  v1::Samples samples;
  samples.set_count(2);
  samples.add_labels(0);
  samples.add_labels(1);
  Must(Append({"d", schema}, samples, {"cat", "dog"}));
  const Fingerprint first = Find("d")->identity();
  Must(Append({"d"}, samples, {"owl", "cat"}));
  EXPECT_TRUE(Fails(Append({"d"}, samples, {"eel"}), Code::kInvalidArgument,
                    "label 1"));
  Must(Append({"swapped", schema}, samples, {"dog", "cat"}));
  Reopen();
  EXPECT_THAT(Find("d")->label_names(), ElementsAre("cat", "dog", "owl"));
  const auto partition = Must(Find("d")->Read(ColumnSet(schema), 0));
  EXPECT_EQ(Load<int64_t>(partition->chunks[1].values, 2), 2);
  EXPECT_EQ(Load<int64_t>(partition->chunks[1].values, 3), 0);
  EXPECT_EQ(Must(Find("d")->IdentityAt(2)), first);
  EXPECT_NE(Find("swapped")->identity(), first);
}

TEST_F(StoreTest, DeletingReturnsTheSpace) {
  Must(Append("keep", Wide(), 0, 20));
  Must(Append("large", Wide(), 0, 3000));
  for (int i = 0; i < 5; ++i)
    Must(Append("large", Wide(), 3000 + 200 * i, 200));
  const auto large = Find("large");
  ASSERT_GT(DiskBytes(), 35 * kMiB);
  Must(DeleteSource(*store_, "large"));
  EXPECT_LT(DiskBytes(), kMiB);
  EXPECT_TRUE(
      Fails(large->Read(ColumnSet(Wide()), 0), Code::kNotFound, "deleted"));
  Reopen();
  EXPECT_TRUE(Find("keep")->Read(ColumnSet(Wide()), 0).ok());
  // The new dataset takes the deleted one's id, and none of its keys.
  EXPECT_EQ(Must(Append("large", Wide(), 0, 3000)).samples, 3000);
}

TEST_F(StoreTest, OpeningFinishesADeletionThatWasCutShort) {
  Must(Append("d", Wide(), 0, 1000));
  const std::string id = keys::Number(Find("d")->id());
  store_.reset();
  rocksdb::WriteBatch batch;
  batch.Delete(keys::Catalog() + id);
  batch.Put(keys::Garbage() + id, "");
  Must(Must(Database::Open(folder_))->Write(batch));
  Reopen();
  EXPECT_LT(DiskBytes(), kMiB);
}

TEST_F(StoreTest, AReaderSharesAFolderWithReadersAlone) {
  const OpenOptions reading = {.read_only = true};
  Must(Append("d", Wide(), 0, 3));
  EXPECT_TRUE(Fails(Store::Open(folder_, reading), Code::kFailedPrecondition,
                    "in use"));
  store_.reset();
  const int64_t bytes = DiskBytes();
  store_ = Must(Store::Open(folder_, reading));
  EXPECT_TRUE(Store::Open(folder_, reading).ok());
  EXPECT_TRUE(Fails(Store::Open(folder_), Code::kFailedPrecondition, "in use"));
  EXPECT_EQ(Find("d")->samples(), 3);
  EXPECT_TRUE(
      Fails(Append("d", Wide(), 3, 1), Code::kFailedPrecondition, "read-only"));
  EXPECT_TRUE(Fails(DeleteSource(*store_, "d"), Code::kFailedPrecondition,
                    "read-only"));
  EXPECT_EQ(DiskBytes(), bytes);
  EXPECT_TRUE(Fails(Store::Open(TestPath("none"), reading),
                    Code::kFailedPrecondition, "holds no data"));
}

TEST_F(StoreTest, RefusesAFolderInUseOrFromALaterRelease) {
  EXPECT_TRUE(Fails(Store::Open(folder_), Code::kFailedPrecondition, "in use"));
  store_.reset();
  rocksdb::WriteBatch batch;
  batch.Put(keys::Version(), "99");
  Must(Must(Database::Open(folder_))->Write(batch));
  EXPECT_TRUE(Fails(Store::Open(folder_), Code::kFailedPrecondition,
                    "format version \"99\""));
}

TEST_F(StoreTest, RunsKeepARecordForEachEpoch) {
  for (auto [run, epoch] : {std::pair{"a", 3}, {"a", 300}, {"ab", 0}}) {
    storage::RunRecord record;
    record.set_run(run);
    record.set_epoch(epoch);
    Must(store_->runs().Put(run, {&record, 1}, {}));
  }
  Reopen();
  RunLog& runs = store_->runs();
  for (auto [asked, found] : {std::pair{0, 3}, {3, 3}, {299, 3}, {999, 300}}) {
    EXPECT_EQ(
        Must(runs.Nearest("a", asked)).value_or(storage::RunRecord()).epoch(),
        found);
  }
  const auto listed = Must(runs.List("", 10));
  ASSERT_EQ(listed.size(), 2U);
  EXPECT_EQ(listed[0].epoch(), 300);
  EXPECT_EQ(Must(runs.List("a", 10)).size(), 1U);
  Must(runs.Delete("a"));
  EXPECT_TRUE(Fails(runs.Delete("a"), Code::kNotFound));
  EXPECT_TRUE(Must(runs.Nearest("ab", 0)).has_value());
}

}  // namespace
}  // namespace croupier
