#include "stress/ledger.h"

#include "tests/support/fixture.h"

namespace croupier {
namespace {

constexpr int64_t kSampleBytes = 4000;
constexpr std::string_view kSelected = " selected";

v1::Schema Schema() {
  return SchemaOf(
      {TensorField("x", v1::DTYPE_UINT8, {kSampleBytes - 30}), TextField("t")});
}

}  // namespace

absl::Status Ledger::Write(const Client& client) {
  const std::string name = absl::StrCat(prefix_, random_() % 2);
  const std::string selection = name + std::string(kSelected);
  Datasets after = datasets_;
  absl::Status status;
  if (after.contains(name) &&
      (after[name].samples > 4000 || random_() % 5 == 0)) {
    after.erase(name);
    after.erase(selection);
    status = client.ForceDelete(name);
  } else if (after.contains(name) && after[name].samples > 1 &&
             !after.contains(selection)) {
    v1::SelectRequest request;
    request.set_dataset(name);
    request.set_name(selection);
    request.add_except_keys(after[name].first);
    after[selection] = {after[name].first + 1, after[name].samples - 1};
    status = client.Select(request).status();
  } else {
    // Each new dataset gets new keys, so that anything left by a deleted one
    // would show.
    Contents& contents =
        after.try_emplace(name, static_cast<int64_t>(random_() >> 8))
            .first->second;
    // Appends of 1,100 samples or more are staged in files, and skip the log.
    const auto count =
        static_cast<int64_t>(1 + random_() % (random_() % 3 == 0 ? 2500 : 150));
    status =
        client
            .Append({.dataset = name, .schema = Schema()},
                    SamplesFor(Schema(),
                               Keys(contents.first + contents.samples, count)))
            .status();
    contents.samples += count;
  }
  if (status.ok()) {
    datasets_ = std::move(after);
    ++counts_.acknowledged;
  } else {
    in_doubt_ = std::move(after);
  }
  return status;
}

void Ledger::Check(const Client& client) {
  std::map<std::string, int64_t> stored;
  for (const v1::SourceInfo& source : Must(client.List())) {
    if (source.name().starts_with(prefix_))
      stored[source.name()] = source.samples();
  }
  auto lengths = [](const Datasets& datasets) {
    std::map<std::string, int64_t> samples;
    for (const auto& [name, contents] : datasets)
      samples[name] = contents.samples;
    return samples;
  };
  if (const auto maybe = std::exchange(in_doubt_, std::nullopt)) {
    const bool whole = lengths(*maybe) == stored;
    if (whole) datasets_ = *maybe;
    ++(whole ? counts_.failed_whole : counts_.failed_absent);
  }
  ASSERT_EQ(stored, lengths(datasets_));
  for (const auto& [name, contents] : datasets_) {
    const auto reader = Must(client.Read({.source = name,
                                          .batch_size = 500,
                                          .shuffle = false,
                                          .world_size = 1}));
    ASSERT_EQ(RealKeys(Drain(*reader)), Keys(contents.first, contents.samples));
    ASSERT_THAT(Must(client.Verify(name)).damage(), testing::IsEmpty());
  }
}

void Ledger::DeleteAll(const Client& client) {
  for (const auto& [name, contents] : std::exchange(datasets_, {}))
    if (!name.ends_with(kSelected)) Must(client.ForceDelete(name));
}

int64_t Ledger::bytes() const {
  int64_t samples = 0;
  for (const auto& [name, contents] : datasets_)
    samples += name.ends_with(kSelected) ? 0 : contents.samples;
  return samples * kSampleBytes;
}

}  // namespace croupier
