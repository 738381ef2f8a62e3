// `croupier pipeline`.

#include <cmath>
#include <iostream>
#include <memory>

#include "base/flags.h"
#include "base/limits.h"
#include "base/names.h"
#include "base/small_file.h"
#include "base/status.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/table.h"

namespace croupier::cli {
namespace {

struct PipelineFlags {
  std::string id;
  std::string dataset;
  std::string strategy_file;
  int64_t workers = 0;
  int64_t every_samples = 0;
  int64_t every_interval = 0;
  int64_t keep = 0;
  int64_t epochs = 0;
  std::optional<uint64_t> seed;
  std::string request_id;
  std::optional<int64_t> trigger;
  double timeout = HUGE_VAL;
  bool json = false;
  bool is_template = false;
};

Json Summary(const v1::PipelineInfo& info) {
  return {{"id", info.settings().id()},
          {"dataset", info.settings().dataset()},
          {"triggers", info.triggers()},
          {"oldest_kept", info.oldest_kept()},
          {"pending_samples", info.pending_samples()},
          {"template", info.settings().is_template()}};
}

absl::Status Print(const absl::StatusOr<v1::PipelineInfo>& info, bool json) {
  CROUPIER_RETURN_IF_ERROR(info.status());
  const v1::PipelineSettings& settings = info->settings();
  Json object = Summary(*info);
  object.update(
      {{"source", absl::StrCat(kPipelinePrefix, settings.id())},
       {"workers", settings.workers()},
       {"every_samples", settings.every_samples()},
       {"every_interval", settings.every_interval()},
       {"keep", settings.keep()},
       {"epochs", settings.epochs()},
       {"seed", settings.has_seed() ? Json(settings.seed()) : Json()},
       {"strategy",
        Json::parse(settings.strategy(), nullptr, /*allow_exceptions=*/false,
                    /*ignore_comments=*/true)},
       {"fault", info->fault().empty() ? Json() : Json(info->fault())}});
  if (json) {
    std::cout << object.dump() << '\n';
    return absl::OkStatus();
  }
  Table table;
  for (const auto& [key, value] : object.items()) {
    if (!value.is_null())
      table.push_back(
          {key, value.is_string() ? value.get<std::string>() : value.dump()});
  }
  PrintTable(table);
  return absl::OkStatus();
}

absl::Status Print(const absl::StatusOr<v1::TriggerInfo>& info, bool json) {
  CROUPIER_RETURN_IF_ERROR(info.status());
  std::cout << (json ? Json({{"trigger", info->trigger()},
                             {"selection", info->selection()},
                             {"samples", info->samples()},
                             {"arrived", info->arrived()}})
                           .dump()
                     : absl::StrCat("trigger ", info->trigger(), " selected ",
                                    info->samples(), " samples as ",
                                    Quote(info->selection())))
            << '\n';
  return absl::OkStatus();
}

absl::Status CreatePipeline(const Client& client, const PipelineFlags& flags) {
  v1::PipelineSettings settings;
  CROUPIER_ASSIGN_OR_RETURN(
      *settings.mutable_strategy(),
      ReadSmallFile(flags.strategy_file,
                    "the strategy file " + Quote(flags.strategy_file),
                    kMaxStrategyBytes));
  settings.set_id(flags.id);
  settings.set_dataset(flags.dataset);
  settings.set_workers(flags.workers);
  settings.set_every_samples(flags.every_samples);
  settings.set_every_interval(flags.every_interval);
  settings.set_keep(flags.keep);
  settings.set_epochs(flags.epochs);
  settings.set_is_template(flags.is_template);
  if (flags.seed) settings.set_seed(*flags.seed);
  const bool absent = absl::IsNotFound(client.Describe(flags.dataset).status());
  CROUPIER_RETURN_IF_ERROR(Print(client.CreatePipeline(settings), flags.json));
  if (absent) {
    std::cerr << "note: there was no dataset " << Quote(flags.dataset)
              << ", so one of keys, labels and timestamps was created; for "
                 "samples with fields, ingest them first\n";
  }
  if (!flags.is_template) return absl::OkStatus();
  CROUPIER_ASSIGN_OR_RETURN(const auto pipelines, client.ListPipelines());
  for (const v1::PipelineInfo& other : pipelines) {
    if (other.settings().is_template() && other.settings().id() != flags.id) {
      std::cerr << "note: the template " << Quote(other.settings().id())
                << " is waiting too, and the oldest is taken first; delete it "
                   "if it is left over\n";
    }
  }
  return absl::OkStatus();
}

absl::Status Trigger(const Client& client, const PipelineFlags& flags) {
  return Print(client.Trigger(flags.id, flags.request_id), flags.json);
}

absl::Status Wait(const Client& client, const PipelineFlags& flags) {
  CROUPIER_ASSIGN_OR_RETURN(const v1::PipelineInfo info,
                            client.DescribePipeline(flags.id));
  return Print(
      client.WaitForTrigger(flags.id, flags.trigger.value_or(info.triggers()),
                            absl::Seconds(flags.timeout)),
      flags.json);
}

absl::Status ListPipelines(const Client& client, const PipelineFlags& flags) {
  CROUPIER_ASSIGN_OR_RETURN(const auto pipelines, client.ListPipelines());
  Json list = Json::array();
  for (const v1::PipelineInfo& info : pipelines) list.push_back(Summary(info));
  PrintList(list, flags.json,
            "no pipelines yet: add one with `croupier pipeline create`");
  return absl::OkStatus();
}

absl::Status DescribePipeline(const Client& client,
                              const PipelineFlags& flags) {
  return Print(client.DescribePipeline(flags.id), flags.json);
}

absl::Status DeletePipeline(const Client& client, const PipelineFlags& flags) {
  return client.DeletePipeline(flags.id);
}

}  // namespace

void AddPipeline(CLI::App& app, const AddCommand& add) {
  const auto shared = std::make_shared<PipelineFlags>();
  PipelineFlags& flags = *shared;
  CLI::App& pipeline = *app.add_subcommand(
      "pipeline", "Make a selection at each trigger, as data arrives");
  pipeline.require_subcommand(1)->fallthrough()->footer("");
  auto command = [&](const char* name, const char* help,
                     absl::Status (*run)(const Client&,
                                         const PipelineFlags&)) -> CLI::App& {
    CLI::App& sub = add(
        pipeline, name, help,
        [shared, run](const Client& client) { return run(client, *shared); });
    if (run != ListPipelines)
      AddText(sub, "ID", flags.id, "", "The pipeline")->required();
    if (run != DeletePipeline) sub.add_flag("--json", flags.json, "Print JSON");
    return sub;
  };

  CLI::App& create =
      command("create", "Create one, and a keys-only dataset if there is none",
              CreatePipeline);
  AddText(create, "DATASET", flags.dataset, "", "")->required();
  AddText(create, "--strategy", flags.strategy_file, "FILE",
          "Modyn's strategy settings, as JSON")
      ->required();
  const CLI::Validator positive =
      CLI::Range(int64_t{1}, INT64_MAX).description("");
  AddNumber(
      create, "--workers", flags.workers,
      "For Modyn's protocol: the slices of each partition; 0 means 1 [1]");
  create.add_flag("--template", flags.is_template,
                  "Let Modyn's first call with an unknown id take it");
  AddNumber(create, "--every-samples", flags.every_samples,
            "Fire each time that so many have arrived")
      ->check(positive);
  AddNumber(create, "--every-interval", flags.every_interval,
            "Fire each time that the timestamps have moved on so far")
      ->check(positive);
  AddNumber(create, "--keep", flags.keep,
            "Let all but the newest N selections expire")
      ->check(positive);
  AddNumber(create, "--epochs", flags.epochs,
            "That a follower spends on each selection [1]")
      ->check(positive);
  AddSeed(create, "--seed", flags.seed, "Of the strategy [0]");

  AddText(command("trigger", "Make its next selection now", Trigger),
          "--request-id", flags.request_id, "ID", "Fire only once for this id");
  CLI::App& wait = command("wait", "Wait for a trigger to have fired", Wait);
  AddNumber(wait, "--trigger", flags.trigger, "Its number, from 0 [the next]");
  AddReal(wait, "--timeout", flags.timeout, "[for ever]", "SECONDS")
      ->check(CLI::NonNegativeNumber.description(""));
  command("list", "List the pipelines", ListPipelines);
  command("describe", "Show its settings and triggers", DescribePipeline);
  command("delete", "Delete it with its selections, and keep its dataset",
          DeletePipeline);
}

}  // namespace croupier::cli
