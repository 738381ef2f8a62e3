// `croupier explain`, `history`, `replay` and `skip`.

#include <algorithm>
#include <iostream>
#include <memory>

#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"
#include "absl/time/time.h"
#include "base/status.h"
#include "base/text.h"
#include "cli/inspect.h"
#include "cli/job_flags.h"
#include "cli/table.h"
#include "client/text_ids.h"

namespace croupier::cli {
namespace {

struct Flags {
  ReaderOptions job;
  ReplayOptions replay;
  FieldFlags fields;
  std::string save;
  std::string key;
  std::string id_field;
  int64_t steps = 0;
  bool json = false;
};

Json ToJson(const v1::Occurrence& one) {
  auto if_dealt = [&](int64_t value) {
    return one.has_step() ? Json(value) : Json();
  };
  Json object = {{"epoch", one.epoch()},
                 {"position", one.position()},
                 {"step", if_dealt(one.step())},
                 {"global_step", if_dealt(one.global_step())},
                 {"rank", if_dealt(one.rank())},
                 {"index", if_dealt(one.index())}};
  if (one.has_source()) object["source"] = one.source();
  if (one.has_pack()) object["pack"] = one.pack();
  if (one.has_leg())
    object.update({{"padding", one.padding()},
                   {"leg", one.leg()},
                   {"replaced", one.replaced()}});
  return object;
}

absl::Status CheckSourceOfRun(const Client& client, const ReaderOptions& job) {
  if (job.source.empty()) return absl::OkStatus();
  CROUPIER_ASSIGN_OR_RETURN(const auto runs, client.ListRuns());
  const auto run = std::ranges::find(runs, job.run, &v1::RunInfo::name);
  if (run == runs.end() || run->source() == job.source) return absl::OkStatus();
  return Conflict("run ", Quote(job.run), " has the source ",
                  Quote(run->source()), ", and not ", Quote(job.source));
}

absl::StatusOr<int64_t> KeyToExplain(const Client& client, const Flags& flags) {
  CROUPIER_ASSIGN_OR_RETURN(const auto keys,
                            SpelledKeys({{flags.key}, flags.id_field}));
  if (keys) return keys->front();
  return FindKeyToExplain(client, flags.job.source, flags.job.run, flags.key,
                          flags.id_field);
}

absl::Status Explain(const Client& client, const Flags& flags) {
  const ReaderOptions& job = flags.job;
  const bool of_run = !job.run.empty();
  if (!of_run && (job.source.empty() || job.batch_size == 0))
    return Invalid("give a SOURCE and --batch-size, or --run");
  if (of_run) CROUPIER_RETURN_IF_ERROR(CheckSourceOfRun(client, job));
  CROUPIER_ASSIGN_OR_RETURN(const int64_t key, KeyToExplain(client, flags));
  CROUPIER_ASSIGN_OR_RETURN(
      const v1::Explanation answer,
      of_run ? client.ExplainRun(job.run, key) : client.Explain(job, key));
  Json list = Json::array();
  for (const v1::Occurrence& one : answer.occurrences())
    list.push_back(ToJson(one));
  if (answer.more())
    std::cerr << "note: there are more than these " << list.size() << '\n';
  if (answer.unknown_legs() > 0)
    std::cerr << "note: legs whose selection is gone, and which are left out: "
              << answer.unknown_legs() << '\n';
  if (!flags.json) {
    PrintList(list, false,
              of_run ? "the run has not dealt the key"
                     : "the key is not in this epoch");
    if (!std::ranges::all_of(answer.occurrences(), &v1::Occurrence::has_step))
      std::cerr << "note: null means that the tail drops it, or that it lies "
                   "before the start\n";
    return absl::OkStatus();
  }
  Json object = {{"key", key}};
  if (!of_run) {
    object.update(
        list.empty()
            ? Json{{"position", nullptr}, {"step", nullptr}, {"rank", nullptr}}
            : list[0]);
  }
  object.update({{"occurrences", list}, {"more", answer.more()}});
  std::cout << object.dump() << '\n';
  return absl::OkStatus();
}

absl::Status History(const Client& client, const Flags& flags) {
  CROUPIER_ASSIGN_OR_RETURN(const auto legs, client.ListLegs(flags.job.run));
  Json list = Json::array();
  for (const v1::Leg& leg : legs) {
    list.push_back(
        {{"leg", leg.number()},
         {"kind", absl::AsciiStrToLower(v1::Leg::Kind_Name(leg.kind()))},
         {"time", absl::FormatTime("%Y-%m-%dT%H:%M:%SZ",
                                   absl::FromUnixSeconds(leg.time()),
                                   absl::UTCTimeZone())},
         {"epoch", leg.epoch()},
         {"position", leg.position()},
         {"global_step", leg.global_step()},
         {"steps", leg.steps()},
         {"world_size", leg.world_size()},
         {"batch_size", leg.batch_size()},
         {"tail", absl::AsciiStrToLower(
                      absl::StripPrefix(v1::Tail_Name(leg.tail()), "TAIL_"))},
         {"source", leg.source()}});
  }
  PrintList(list, flags.json, "the run has dealt nothing yet");
  return absl::OkStatus();
}

absl::Status Skip(const Client& client, const Flags& flags) {
  CROUPIER_ASSIGN_OR_RETURN(const std::string cursor,
                            client.Skip(flags.job, flags.steps));
  std::cout << cursor << '\n';
  return absl::OkStatus();
}

}  // namespace

void AddHistory(CLI::App& app, const AddCommand& add) {
  const auto shared = std::make_shared<Flags>();
  Flags& flags = *shared;
  CLI::App& explain =
      add(app, "explain", "Show the step and the rank that get a key",
          [shared](const Client& client) { return Explain(client, *shared); });
  AddText(explain, "SOURCE", flags.job.source, "", "");
  AddText(explain, "--key", flags.key, "KEY",
          "A key or a text id; for packs, that of a document")
      ->required();
  AddIdFieldFlag(explain, flags.id_field);
  explain.add_flag("--json", flags.json, "Print JSON");
  CLI::Option* run = AddText(
      explain, "--run", flags.job.run, "NAME",
      "In place of the job's flags: every step that this run has dealt it in");
  explain.option_defaults()->group("The job");
  AddJobFlags(explain, flags.job);
  for (CLI::Option* option : explain.get_options()) {
    if (option->get_group() == "The job") run->excludes(option);
  }

  CLI::App& history =
      add(app, "history",
          "Show a run's starts, resumes, jumps and changes of source",
          [shared](const Client& client) { return History(client, *shared); });
  AddText(history, "RUN", flags.job.run, "", "")->required();
  history.add_flag("--json", flags.json, "Print JSON");

  CLI::App& replay =
      add(app, "replay",
          "Print a step of a run again, or save its samples as files",
          [shared](const Client& client) {
            return shared->save.empty()
                       ? Replay(client, shared->replay, shared->fields)
                       : SaveStep(client, shared->replay, shared->fields,
                                  shared->save);
          });
  AddText(replay, "RUN", flags.replay.run, "", "")->required();
  AddNumber(replay, "--step", flags.replay.global_step, "Its global_step")
      ->required();
  AddNumber(replay, "--rank", flags.replay.rank, "[every rank]");
  AddNumber(replay, "--leg", flags.replay.leg,
            "As `history` numbers them [the latest that dealt it]");
  AddFieldFlags(replay, flags.fields);
  AddText(replay, "--save", flags.save, "DIR",
          "Write the samples into a new or empty folder, with every field "
          "unless --field names some");

  CLI::App& skip =
      add(app, "skip", "Print a cursor that is some steps further on",
          [shared](const Client& client) { return Skip(client, *shared); });
  AddText(skip, "SOURCE", flags.job.source, "", "")->required();
  AddNumber(skip, "--steps", flags.steps, "How many to jump over")->required();
  AddJobFlags(skip, flags.job);
  skip.get_option("--batch-size")->required();
  AddRunFlags(skip, flags.job, "Record the jump in this run");
}

}  // namespace croupier::cli
