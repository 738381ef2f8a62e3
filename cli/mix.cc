// `croupier mix`.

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
  // One entry for each --at: a position, followed by weights.
  std::vector<std::vector<std::string>> changes;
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

}  // namespace

void AddMix(CLI::App& app, const AddCommand& add) {
  const auto flags = std::make_shared<MixFlags>();
  CLI::App& mix =
      add(app, "mix", "Make a source from others, each with its share",
          [flags](const Client& client) { return Mix(client, *flags); });
  AddText(mix, "NAME", flags->name, "", "Of the new mixture")->required();
  AddText(mix, "WEIGHTS", flags->weights, "SOURCE=WEIGHT",
          "Datasets and selections with the same fields")
      ->required();
  AddNumber(mix, "--samples", flags->samples, "In each epoch")->required();
  mix.add_flag("--exist-ok", flags->exist_ok,
               "Succeed if the same call has made it already");
  AddText(mix, "--at", flags->changes, "POSITION SOURCE=WEIGHT",
          "Change these weights from that position on; may be repeated");
}

}  // namespace croupier::cli
