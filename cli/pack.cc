// `croupier pack` and `bucket`.

#include <iostream>
#include <memory>

#include "absl/strings/str_format.h"
#include "base/flags.h"
#include "base/status.h"
#include "base/text.h"
#include "cli/commands.h"

namespace croupier::cli {
namespace {

struct PackFlags {
  std::string source;
  std::string name;
  std::vector<std::string> fields;
  std::string field;
  int64_t length = 0;
  v1::Packing::Mode mode = v1::Packing::CONCAT;
  int64_t overlap = 0;
  std::optional<int64_t> eos;
  uint64_t seed = 0;
  int64_t budget = 0;
  bool exist_ok = false;
};

template <typename Request>
Request RequestOf(const PackFlags& flags) {
  Request request;
  request.set_source(flags.source);
  request.set_name(flags.name);
  request.set_exist_ok(flags.exist_ok);
  return request;
}

absl::Status Report(const absl::StatusOr<v1::PackResponse>& response) {
  CROUPIER_RETURN_IF_ERROR(response.status());
  const v1::SourceInfo& made = response->source();
  const v1::Packing& packing = made.packing();
  const bool buckets = made.schema().buckets();
  std::cout << absl::StrFormat(
      "put %d tokens of %d documents into %d %s as %s, which are %.2f%% full\n",
      packing.tokens(), packing.documents(),
      buckets ? packing.buckets() : made.samples(),
      buckets ? "buckets" : "packs", Quote(made.name()), 100 * FillOf(packing));
  PrintNotes(response->notes());
  return absl::OkStatus();
}

absl::Status Pack(const Client& client, const PackFlags& flags) {
  auto request = RequestOf<v1::PackRequest>(flags);
  request.mutable_fields()->Add(flags.fields.begin(), flags.fields.end());
  request.set_length(flags.length);
  request.set_mode(flags.mode);
  request.set_overlap(flags.overlap);
  if (flags.eos) request.set_eos(*flags.eos);
  request.set_seed(flags.seed);
  return Report(client.Pack(request));
}

absl::Status Bucket(const Client& client, const PackFlags& flags) {
  auto request = RequestOf<v1::BucketRequest>(flags);
  request.set_field(flags.field);
  request.set_budget(flags.budget);
  return Report(client.Bucket(request));
}

}  // namespace

void AddPack(CLI::App& app, const AddCommand& add) {
  const auto flags = std::make_shared<PackFlags>();
  CLI::App& pack =
      add(app, "pack", "Make a source of token sequences of one length",
          [flags](const Client& client) { return Pack(client, *flags); });
  CLI::App& bucket =
      add(app, "bucket", "Make a source that deals samples of like length",
          [flags](const Client& client) { return Bucket(client, *flags); });
  for (CLI::App* command : {&pack, &bucket}) {
    AddText(*command, "SOURCE", flags->source, "", "A dataset or a selection")
        ->required();
    AddText(*command, "NAME", flags->name, "", "Of the new source")->required();
    command->add_flag("--exist-ok", flags->exist_ok,
                      "Succeed if the same call has made it already");
  }
  AddText(pack, "--field", flags->fields, "NAME",
          "The tokens, then any fields to cut alike, such as a loss mask")
      ->required();
  AddNumber(pack, "--length", flags->length, "Tokens in a pack")->required();
  AddChoice<v1::Packing::Mode, v1::Packing::Mode>(
      pack, "--mode", flags->mode,
      {{"concat", v1::Packing::CONCAT}, {"fit", v1::Packing::FIT}},
      "fit cuts only documents longer than a pack [concat]");
  AddNumber(pack, "--overlap", flags->overlap,
            "Tokens of the next pack to add, as 1 for shifted labels [0]");
  AddNumber(pack, "--eos", flags->eos, "A token to add after each document");
  AddSeed(pack, "--seed", flags->seed, "Of which documents share a pack [0]");

  AddText(bucket, "--field", flags->field, "NAME", "Whose length counts")
      ->required();
  AddNumber(bucket, "--budget", flags->budget,
            "The most that a bucket's samples times its longest may be")
      ->required();
}

}  // namespace croupier::cli
