// What every kind of source must do. A new kind adds a line to kKinds.

#include <algorithm>
#include <array>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "base/limits.h"
#include "base/testing.h"
#include "base/text.h"
#include "engine/sample_reader.h"
#include "engine/testing.h"
#include "samples/schema.h"
#include "samples/testing.h"
#include "selector/annotate/annotate_call.h"
#include "selector/make_mixture.h"
#include "selector/make_packing.h"
#include "server/links/link_call.h"
#include "sources/memory_source.h"
#include "storage/mixtures/mixture_store.h"
#include "storage/store.h"
#include "storage/verify.h"

namespace croupier {
namespace {

using ::testing::IsSubsetOf;
using ::testing::UnorderedElementsAreArray;

// A source, and the keys of all its samples, with any repeats.
struct Made {
  std::shared_ptr<const Source> source;
  std::vector<int64_t> keys;
};

// Makes sources in a data folder.
class Maker {
 public:
  Made Dataset(const v1::Schema& schema, const std::vector<int64_t>& keys,
               const std::string& name = "d",
               const std::vector<int64_t>& values_of = {}) {
    v1::PartitionRule rule;
    rule.set_max_samples(16);
    rule.set_max_bytes(1500);
    v1::Samples samples =
        SamplesFor(schema, values_of.empty() ? keys : values_of);
    samples.mutable_keys()->Assign(keys.begin(), keys.end());
    if (schema.range()) samples.clear_keys();
    const auto ingest =
        Must(store_->datasets().BeginIngest({name, schema, rule}));
    Must(ingest->Add(samples));
    Must(ingest->Commit());
    return {Must(store_->catalog().Find(name)), keys};
  }

  Made Range() {
    v1::Schema schema;
    schema.set_range(true);
    return Dataset(schema, Keys(0, 150));
  }

  // Its keys are neither in order nor consecutive.
  Made Varied() {
    std::vector<int64_t> keys = Keys(0, 150);
    for (int64_t& key : keys) key = key * 37 % 151 * 3;
    return Dataset(RichSchema(), keys);
  }

  // Two annotations set right the values of a dataset in which every third
  // sample, and all of some partitions, have another key's.
  Made Corrected() {
    v1::Schema schema = RichSchema();
    schema.clear_timestamps();
    const std::vector<int64_t> keys = Keys(0, 150);
    std::vector<int64_t> values_of = keys;
    std::array<std::vector<int64_t>, 2> wrong;
    for (int64_t& key : values_of) {
      if (key % 3 != 0 && key < 110) continue;
      wrong[key < 110 ? key % 2 : 0].push_back(key);
      key += 1001;
    }
    const Made spoilt = Dataset(schema, keys, "d", values_of);
    return Annotate(Annotate(spoilt, schema, wrong[0]), schema, wrong[1]);
  }

  // Gives the keys the values that follow from them.
  Made Annotate(const Made& of, const v1::Schema& schema,
                const std::vector<int64_t>& keys) {
    v1::AnnotateRequest request;
    request.set_source(of.source->name());
    request.set_name(of.source->name() + " annotated");
    *request.mutable_schema() = schema;
    *request.mutable_samples() = SamplesFor(schema, keys);
    Must(AnnotateCall(*store_, [] { return false; }).Handle(request));
    return {Must(store_->catalog().Find(request.name())), of.keys};
  }

  // Adds labels, and two fields that its parent lacks.
  Made Widened(const Made& of) {
    return Annotate(of,
                    SchemaOf({RowsField("more", v1::DTYPE_INT16),
                              TensorField("loss", v1::DTYPE_INT32)}),
                    of.keys);
  }

  // Links two files of JSON Lines, whose keys are out of order.
  Made LinkedTables() {
    const v1::Field tokens = RowsField("tokens", v1::DTYPE_INT64);
    v1::Field caption = TextField("caption");
    caption.set_nullable(true);
    std::vector<int64_t> keys = Keys(0, 150);
    std::array<std::string, 2> files;
    for (int64_t& key : keys) {
      std::string& file = files[key / 100];
      key = key * 37 % 151 * 3;
      const std::string values = ValueFor(tokens, key).value_or("");
      std::vector<int64_t> numbers(values.size() / 8);
      for (int64_t i = 0; i < std::ssize(numbers); ++i)
        numbers[i] = Load<int64_t>(values.data(), i);
      const std::optional<std::string> text = ValueFor(caption, key);
      absl::StrAppend(&file, R"({"id": )", key, R"(, "y": )", LabelFor(key),
                      R"(, "tokens": [)", absl::StrJoin(numbers, ","),
                      R"(], "caption": )", text ? Quote(*text) : "null", "}\n");
    }
    v1::LinkOptions options;
    options.set_key_column("id");
    options.set_label_column("y");
    return {Link(files, ".jsonl", options), keys};
  }

  // Links two files of records that are so large that they are read by row.
  Made LinkedRows() {
    const v1::Field data =
        TensorField("data", v1::DTYPE_UINT8, {kLargeRowBytes});
    const std::vector<int64_t> keys = Keys(0, 30);
    std::array<std::string, 2> files;
    for (const int64_t key : keys) {
      AppendValue(LabelFor(key), files[key / 20]);
      files[key / 20] += ValueFor(data, key).value_or("");
    }
    v1::LinkOptions options;
    options.set_record_size(8 + kLargeRowBytes);
    options.set_label_size(8);
    return {Link(files, ".bin", options), keys};
  }

  // Takes the dataset's sample number i `times(i)` times.
  Made Select(const Made& from, int (*times)(int64_t),
              storage::SelectionRecord record = {}) {
    const auto dataset = Must(from.source->AsPartitioned());
    record.set_name(from.source->name() + " selected");
    const auto writer = Must(store_->selections().Begin(dataset, record));
    std::vector<int64_t> keys;
    for (int64_t partition = 0; partition < dataset->partitions();
         ++partition) {
      std::vector<uint32_t> rows;
      for (uint32_t row = 0; row < dataset->Size(partition); ++row) {
        const int64_t sample = dataset->Start(partition) + row;
        rows.insert(rows.end(), times(sample), row);
        keys.insert(keys.end(), times(sample), from.keys[sample]);
      }
      Must(writer->Add(
          partition, rows,
          std::vector<float>(record.own_weights() ? rows.size() : 0, 2), {}));
    }
    return {Must(writer->Commit()), keys};
  }

  Made Packs(const Made& of, v1::Packing::Mode mode) {
    v1::PackRequest request;
    request.set_source(of.source->name());
    request.set_name("p");
    request.add_fields("tokens");
    request.set_length(mode == v1::Packing::FIT ? 12 : 4);
    request.set_mode(mode);
    request.set_overlap(mode == v1::Packing::FIT ? 0 : 1);
    Must(MakePacks(*store_, request, [] { return false; }));
    const auto made = Must(store_->catalog().Find("p"));
    return {made, Keys(0, made->samples())};
  }

  Made Buckets(const Made& of) {
    v1::BucketRequest request;
    request.set_source(of.source->name());
    request.set_name("b");
    request.set_field("tokens");
    request.set_budget(20);
    Must(MakeBuckets(*store_, request, [] { return false; }));
    return {Must(store_->catalog().Find("b")), of.keys};
  }

  // An epoch has one pass over the first dataset, and five over the second.
  Made Mixture() {
    std::vector<int64_t> keys = Varied().keys;
    const Made small = Dataset(RichSchema(), Keys(1000, 10), "e");
    for (int pass = 0; pass < 5; ++pass)
      keys.insert(keys.end(), small.keys.begin(), small.keys.end());
    v1::MixRequest request;
    request.set_name("m");
    request.set_samples(200);
    request.add_sources("d");
    request.add_sources("e");
    request.add_weightings()->mutable_weights()->Add(3);
    request.mutable_weightings(0)->add_weights(1);
    return {Must(MakeMixture(*store_, request)), keys};
  }

  // Returns the source of that name as a restarted server has it, or null if
  // the folder does not hold it.
  std::shared_ptr<const Source> Reopen(const std::string& name) {
    store_.reset();
    store_ = Must(Store::Open(folder_));
    Attach();
    Must(VerifyAll(*store_, [] { return false; }));
    return store_->catalog().Find(name).value_or(nullptr);
  }

 private:
  Links Attach() {
    std::filesystem::create_directories(files_);
    return Must(Links::Attach(*store_, {&files_, 1}, kGiB));
  }

  std::shared_ptr<const Source> Link(std::span<const std::string> files,
                                     std::string_view ending,
                                     const v1::LinkOptions& options) {
    const Links links = Attach();
    v1::LinkRequest request;
    request.set_dataset("d");
    *request.mutable_options() = options;
    request.mutable_options()->set_partition_samples(8);
    for (const std::string& contents : files) {
      request.add_paths(
          absl::StrCat(files_, "/", request.paths_size(), ending));
      std::ofstream(*request.paths().rbegin()) << contents;
    }
    Must(links.Link(request));
    return Must(store_->catalog().Find("d"));
  }

  const std::string files_ = TestPath("files");
  const std::string folder_ = TestPath("data");
  std::unique_ptr<Store> store_ = Must(Store::Open(folder_));
};

int First100(int64_t sample) { return sample < 100 ? 1 : 0; }
int Sparse(int64_t sample) {
  return sample % 3 != 0 && sample / 30 != 2 ? 1 : 0;
}
int Repeated(int64_t sample) { return static_cast<int>(sample % 4); }

storage::SelectionRecord Weighted() {
  storage::SelectionRecord record;
  record.set_own_weights(true);
  return record;
}

storage::SelectionRecord EpochsOf(int64_t samples) {
  storage::SelectionRecord record;
  record.set_epoch_samples(samples);
  return record;
}

struct Kind {
  const char* name;
  Made (*make)(Maker&);
};

constexpr Kind kKinds[] = {
    {"InMemory",
     [](Maker&) {
       return Made{MemorySource::Make(RichSchema(), Keys(7, 99), 10),
                   Keys(7, 99)};
     }},
    {"UniformDataset",
     [](Maker& m) {
       return m.Dataset(SchemaOf({TensorField("x", v1::DTYPE_INT32, {3})}),
                        Keys(0, 150));
     }},
    {"VariedDataset", [](Maker& m) { return m.Varied(); }},
    {"Range", [](Maker& m) { return m.Range(); }},
    {"Prefix", [](Maker& m) { return m.Select(m.Varied(), First100); }},
    {"PrefixOfRange", [](Maker& m) { return m.Select(m.Range(), First100); }},
    {"Rows", [](Maker& m) { return m.Select(m.Varied(), Sparse); }},
    {"RowsOfRange", [](Maker& m) { return m.Select(m.Range(), Sparse); }},
    {"RepeatedRows",
     [](Maker& m) { return m.Select(m.Varied(), Repeated, Weighted()); }},
    {"RowsInShortEpochs",
     [](Maker& m) { return m.Select(m.Varied(), Sparse, EpochsOf(20)); }},
    {"LinkedTables", [](Maker& m) { return m.LinkedTables(); }},
    {"LinkedRows", [](Maker& m) { return m.LinkedRows(); }},
    {"PrefixOfLinked",
     [](Maker& m) { return m.Select(m.LinkedTables(), First100); }},
    {"RepeatedLinkedRows",
     [](Maker& m) { return m.Select(m.LinkedRows(), Repeated, Weighted()); }},
    {"Annotations", [](Maker& m) { return m.Corrected(); }},
    {"AnnotatedRange", [](Maker& m) { return m.Widened(m.Range()); }},
    {"AnnotatedLinkedRows", [](Maker& m) { return m.Widened(m.LinkedRows()); }},
    {"AnnotatedRepeatedRows",
     [](Maker& m) { return m.Widened(m.Select(m.LinkedTables(), Repeated)); }},
    {"AnnotatedShortEpochs",
     [](Maker& m) {
       return m.Widened(m.Select(m.Varied(), Sparse, EpochsOf(20)));
     }},
    {"RowsOfAnnotations",
     [](Maker& m) { return m.Select(m.Corrected(), Sparse); }},
    {"RowsOfRepeatedRows",
     [](Maker& m) { return m.Select(m.Select(m.Varied(), Repeated), Sparse); }},
    {"PacksOfAnnotations",
     [](Maker& m) { return m.Packs(m.Corrected(), v1::Packing::CONCAT); }},
    {"BucketsOfAnnotations", [](Maker& m) { return m.Buckets(m.Corrected()); }},
    {"JoinedPacks",
     [](Maker& m) { return m.Packs(m.Varied(), v1::Packing::CONCAT); }},
    {"FittedPacksOfRepeatedRows",
     [](Maker& m) {
       return m.Packs(m.Select(m.Varied(), Repeated), v1::Packing::FIT);
     }},
    {"Buckets", [](Maker& m) { return m.Buckets(m.Varied()); }},
    {"BucketsOfRepeatedLinkedRows",
     [](Maker& m) { return m.Buckets(m.Select(m.LinkedTables(), Repeated)); }},
    {"Mixture", [](Maker& m) { return m.Mixture(); }},
};

class SourceContract : public testing::TestWithParam<Kind> {
 protected:
  PlainSink ReadEpoch(int64_t epoch) {
    return engine_.Read(source_, StartOfEpoch(*source_, epoch),
                        {.batch_size = 13, .tail = Tail::kExact});
  }

  Maker maker_;
  const Made made_ = GetParam().make(maker_);
  std::shared_ptr<const Source> source_ = made_.source;
  TestEngine engine_;
};

TEST_P(SourceContract, EpochsGoThroughAllItsSamplesBeforeAnyComesAgain) {
  const int64_t epochs =
      source_->schema().buckets() ? 1 : source_->samples() / source_->length();
  std::array<std::vector<int64_t>, 2> rounds;
  for (int64_t epoch = 0; epoch < 2 * epochs; ++epoch) {
    const PlainSink read = ReadEpoch(epoch);
    const std::vector<int64_t> keys = read.keys();
    EXPECT_EQ(std::ssize(read.Dealt()), source_->length());
    EXPECT_TRUE(read.MatchesKeys(source_->schema()));
    rounds[epoch / epochs].insert(rounds[epoch / epochs].end(), keys.begin(),
                                  keys.end());
  }
  EXPECT_THAT(rounds[0], UnorderedElementsAreArray(made_.keys));
  EXPECT_THAT(rounds[1], UnorderedElementsAreArray(made_.keys));
  EXPECT_NE(rounds[0], rounds[1]);
}

TEST_P(SourceContract, ASeekAtAnyWorldSizeGoesOnInTheSameOrder) {
  const auto all = ReadEpoch(1).Dealt();
  Cursor start = StartOfEpoch(*source_, 1);
  const int64_t stride = source_->schema().has_overlap() ? 7 : 1;
  for (; start.position < start.length; start.position += stride) {
    const int64_t ranks = 1 + start.position % 3;
    std::vector<std::vector<int64_t>> rest(start.length - start.position);
    for (int64_t rank = 0; rank < ranks; ++rank) {
      const Seat seat = {.batch_size = 4,
                         .world_size = ranks,
                         .rank = rank,
                         .tail = Tail::kExact};
      const Deal deal = Must(Deal::Resume(start, seat));
      const auto keys = engine_.Read(source_, start, seat).Dealt();
      size_t next = 0;
      for (int64_t step = 0; step < deal.steps(); ++step) {
        const Hand hand = deal.HandAt(step);
        for (int64_t i = 0; i < hand.size; ++i)
          rest.at(hand.begin - start.position + i) = keys.at(next++);
      }
      ASSERT_EQ(next, keys.size());
    }
    ASSERT_EQ(rest, std::vector(all.begin() + start.position, all.end()));
  }
}

TEST_P(SourceContract, TheInverseFindsEveryPositionOfAKey) {
  std::vector<std::set<int64_t>> all;
  for (const auto& keys : ReadEpoch(3).Documents(source_->schema()))
    all.emplace_back(keys.begin(), keys.end());
  const SourceOrder order =
      Must(source_->Order(engine_.orders, StartOfEpoch(*source_, 3), 0));
  std::vector<std::set<int64_t>> rebuilt(all.size());
  for (int part = 0; part < std::ssize(order.parts()); ++part) {
    const PartitionedSource& source = *order.parts()[part].source;
    EXPECT_EQ(&source, source_->Parts()[part].get());
    for (int64_t key = -1; key < 1100; ++key) {
      for (const auto [first, count] : Must(source.FindDealt(key))) {
        for (const int64_t position : order.PositionsOf(
                 part, first, count, 0, source_->length(), INT64_MAX))
          rebuilt.at(position).insert(key);
      }
    }
  }
  EXPECT_EQ(rebuilt, all);
}

TEST_P(SourceContract, ALookupFindsItsKeysAndNoOthers) {
  const auto partitioned = source_->AsPartitioned();
  if (source_->schema().sources()) {
    EXPECT_TRUE(Fails(partitioned, Code::kFailedPrecondition,
                      "name one of its sources"));
    return;
  }
  const auto source = Must(partitioned);
  const std::vector<int64_t> keys(made_.keys.rbegin(), made_.keys.rend());
  std::vector<int64_t> samples = keys;
  Must(source->LookUp(samples));
  PlainSink read;
  SampleReader reader(engine_.cache,
                      {source, std::make_shared<ColumnSet>(source->schema())},
                      std::ssize(keys), [&](int64_t i) { return samples[i]; });
  while (!reader.done()) Must(reader.Next(read));
  EXPECT_EQ(read.keys(), keys);
  EXPECT_TRUE(read.MatchesKeys(source->schema()));
  for (int64_t key = -1; key < 500; ++key) {
    int64_t sample = key;
    if (std::ranges::count(keys, key) == 0)
      ASSERT_TRUE(Fails(source->LookUp({&sample, 1}), Code::kNotFound,
                        absl::StrCat("no key ", key)));
  }
}

TEST_P(SourceContract, InAMixtureItGivesAllItsSamplesInEachPass) {
  // A mixture joins another through its parts.
  for (const auto& part : source_->Parts()) {
    v1::Schema schema = part->schema();
    schema.clear_range();
    // Packs and buckets mix only with their like.
    const bool alike = part->packing() != nullptr;
    const auto mixture = MixtureOf(
        {{alike ? part : MemorySource::Make(schema, Keys(9000, 40), 8), 40},
         {part, 2 * part->LayoutOf(part->samples()).samples()}});
    const PlainSink read =
        engine_.Read(mixture, StartOfEpoch(*mixture, 2, 6),
                     {.batch_size = 13, .tail = Tail::kExact});
    EXPECT_TRUE(read.MatchesKeys(schema));
    const std::vector<int32_t> sources = read.sources();
    std::vector<int64_t> keys;
    for (size_t i = 0; const int64_t key : read.keys()) {
      if (sources.at(i++) == 1) keys.push_back(key);
    }
    ASSERT_EQ(std::ssize(keys), 2 * part->samples());
    const std::vector first(keys.begin(), keys.begin() + part->samples());
    EXPECT_THAT(first, IsSubsetOf(made_.keys));
    EXPECT_THAT(std::vector(keys.begin() + part->samples(), keys.end()),
                UnorderedElementsAreArray(first));
  }
}

TEST_P(SourceContract, ItKeepsItsIdentityAndOrderAcrossARestart) {
  const std::vector<int64_t> keys = ReadEpoch(0).keys();
  EXPECT_EQ(Must(source_->IdentityAt(source_->length())), source_->identity());
  EXPECT_NE(Must(source_->IdentityAt(source_->length() - 1)),
            source_->identity());
  if (const auto stored = maker_.Reopen(source_->name())) source_ = stored;
  EXPECT_EQ(source_->identity(), made_.source->identity());
  EXPECT_EQ(TestEngine()
                .Read(source_, StartOfEpoch(*source_, 0),
                      {.batch_size = 50, .tail = Tail::kExact})
                .keys(),
            keys);
}

INSTANTIATE_TEST_SUITE_P(Kinds, SourceContract, testing::ValuesIn(kKinds),
                         [](const auto& info) { return info.param.name; });

}  // namespace
}  // namespace croupier
