// `croupier mix` and `reweight`.

#include <algorithm>
#include <iostream>
#include <map>
#include <memory>
#include <span>
#include <utility>

#include "base/flags.h"
#include "base/status.h"
#include "base/text.h"
#include "cli/commands.h"
#include "samples/schema.h"

namespace croupier::cli {
namespace {

struct MixFlags {
  std::string name;
  std::vector<std::string> weights;
  int64_t samples = 0;
  bool exist_ok = false;
  bool in_tokens = false;
  bool shuffle_turns = false;
  // One entry for each --at: a position, followed by weights.
  std::vector<std::vector<std::string>> changes;
};

struct ReweightFlags {
  std::string source;
  std::string cursor;
  std::vector<std::string> weights;
  bool carry_over = false;
  std::optional<uint64_t> seed;
  std::optional<int64_t> window;
};

// Parses SOURCE=WEIGHT at the last equals sign, since a source's name may have
// one too.
absl::StatusOr<std::pair<std::string, double>> ParseWeight(
    const std::string& text) {
  const size_t sign = text.rfind('=');
  double weight = 0;
  if (sign == std::string::npos ||
      !absl::SimpleAtod(text.substr(sign + 1), &weight))
    return Invalid(Quote(text), " is not SOURCE=WEIGHT, as in web=0.7");
  return std::pair(text.substr(0, sign), weight);
}

absl::StatusOr<v1::MixRequest> RequestOf(const MixFlags& flags) {
  v1::MixRequest request;
  request.set_name(flags.name);
  request.set_samples(flags.samples);
  request.set_exist_ok(flags.exist_ok);
  request.set_weights_in_tokens(flags.in_tokens);
  request.set_shuffle_turns(flags.shuffle_turns);
  v1::Weighting now;
  for (const std::string& text : flags.weights) {
    CROUPIER_ASSIGN_OR_RETURN(const auto given, ParseWeight(text));
    request.add_sources(given.first);
    now.add_weights(given.second);
  }
  *request.add_weightings() = now;
  std::map<int64_t, std::vector<std::string>> changes;
  for (const std::vector<std::string>& change : flags.changes) {
    int64_t position = 0;
    if (change.size() < 2 || !absl::SimpleAtoi(change[0], &position))
      return Invalid(
          "--at takes a position and weights, as in --at 1000 web=1 code=3");
    changes[position].insert(changes[position].end(), change.begin() + 1,
                             change.end());
  }
  for (const auto& [position, weights] : changes) {
    now.set_position(position);
    for (const std::string& text : weights) {
      CROUPIER_ASSIGN_OR_RETURN(const auto given, ParseWeight(text));
      const auto source = std::ranges::find(request.sources(), given.first);
      if (source == request.sources().end())
        return Invalid("--at names ", Quote(given.first),
                       ", which is not among the sources: list it there with "
                       "the weight 0");
      now.set_weights(static_cast<int>(source - request.sources().begin()),
                      given.second);
    }
    *request.add_weightings() = now;
  }
  return request;
}

absl::Status Mix(const Client& client, const MixFlags& flags) {
  CROUPIER_ASSIGN_OR_RETURN(const v1::MixRequest request, RequestOf(flags));
  CROUPIER_ASSIGN_OR_RETURN(const v1::SourceInfo made, client.Mix(request));
  std::cout << "mixed " << made.samples() << " samples an epoch as "
            << Quote(flags.name) << "\n\n";
  PrintMixedSources(made);
  for (const v1::MixedSource& part : made.sources()) {
    if (part.epoch_samples() == 0)
      std::cerr << "note: " << Quote(part.name()) << " gets no sample\n";
    CROUPIER_ASSIGN_OR_RETURN(const v1::SourceInfo source,
                              client.Describe(part.name()));
    for (const auto& [what, left_out] :
         {std::pair("labels",
                    HasLabels(source.schema()) && !HasLabels(made.schema())),
          {"timestamps",
           source.schema().timestamps() && !made.schema().timestamps()}}) {
      if (left_out)
        std::cerr << "note: the " << what << " of " << Quote(part.name())
                  << " are left out, since another source has none\n";
    }
  }
  return absl::OkStatus();
}

absl::Status Reweight(const Client& client, const ReweightFlags& flags) {
  v1::ReweightRequest request;
  request.set_source(flags.source);
  request.set_cursor(flags.cursor);
  request.set_carry_over(flags.carry_over);
  if (flags.seed) request.set_seed(*flags.seed);
  if (flags.window) request.set_window(*flags.window);
  for (const std::string& text : flags.weights) {
    CROUPIER_ASSIGN_OR_RETURN(const auto given, ParseWeight(text));
    v1::ReweightRequest::Weight& weight = *request.add_weights();
    weight.set_source(given.first);
    weight.set_weight(given.second);
  }
  CROUPIER_ASSIGN_OR_RETURN(const v1::CursorInfo info,
                            client.Reweight(request));
  for (const v1::SourceUse& use : info.sources()) {
    std::cerr << Quote(use.name()) << " has the weight " << use.weight()
              << ", and " << 100 * use.share() << "% of the samples";
    if (use.has_token_share())
      std::cerr << " and " << 100 * use.token_share() << "% of the tokens";
    std::cerr << '\n';
  }
  PrintNotes(info.notes());
  std::cout << info.cursor() << '\n';
  return absl::OkStatus();
}

void AddReweight(CLI::App& app, const AddCommand& add) {
  const auto flags = std::make_shared<ReweightFlags>();
  CLI::App& reweight =
      add(app, "reweight", "Print a cursor that goes on with other weights",
          [flags](const Client& client) { return Reweight(client, *flags); });
  AddText(reweight, "SOURCE", flags->source, "", "A mixture")->required();
  AddText(reweight, "WEIGHTS", flags->weights, "SOURCE=WEIGHT",
          "The other sources keep theirs");
  AddText(reweight, "--cursor", flags->cursor, "C", "Where the job is")
      ->required();
  CLI::Option* carry = reweight.add_flag(
      "--carry-over", flags->carry_over,
      "The cursor is of another source; the sources in both go on");
  AddSeed(reweight, "--seed", flags->seed, "Of the new job [the cursor's]")
      ->needs(carry);
  AddNumber(reweight, "--window", flags->window,
            "Of the new job [the source's default]")
      ->needs(carry);
}

}  // namespace

void AddMix(CLI::App& app, const AddCommand& add) {
  const auto flags = std::make_shared<MixFlags>();
  CLI::App& mix =
      add(app, "mix", "Make a source from others, each with its share",
          [flags](const Client& client) { return Mix(client, *flags); });
  AddText(mix, "NAME", flags->name, "", "Of the new mixture")->required();
  AddText(mix, "WEIGHTS", flags->weights, "SOURCE=WEIGHT",
          "Sources with the same fields")
      ->required();
  AddNumber(mix, "--samples", flags->samples, "In each epoch")->required();
  mix.add_flag("--exist-ok", flags->exist_ok,
               "Succeed if the same call has made it already");
  AddText(mix, "--at", flags->changes, "POSITION SOURCE=WEIGHT",
          "Change these weights from that position on; may be repeated");
  mix.add_flag("--in-tokens", flags->in_tokens,
               "The weights are shares of the tokens of packs or buckets");
  mix.add_flag("--shuffle-turns", flags->shuffle_turns,
               "Shuffle the sources' turns, so that every rank sees them all");
  AddReweight(app, add);
}

}  // namespace croupier::cli
