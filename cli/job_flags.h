// The flags that `stream`, `explain` and `skip` share.

#ifndef CROUPIER_CLI_JOB_FLAGS_H_
#define CROUPIER_CLI_JOB_FLAGS_H_

#include "cli/commands.h"
#include "client/flags.h"

namespace croupier::cli {

// Adds the flags for the settings that all the ranks of a job share.
inline void AddJobFlags(CLI::App& app, ReaderOptions& options) {
  options.rank = 0;
  options.world_size = 1;
  AddNumber(app, "--batch-size", options.batch_size,
            "Samples a rank takes in a step");
  AddSeed(app, "--seed", options.seed, "Of the shuffle [0, or the cursor's]");
  AddNumber(app, "--epoch", options.epoch, "[0, or the cursor's]");
  app.add_flag_callback(
      "--no-shuffle", [&options] { options.shuffle = false; },
      "Keep the order of ingest");
  AddNumber(app, "--window", options.window,
            "The most partitions shuffled together [256, or the cursor's]");
  AddNumber(app, "--world-size", options.world_size, "The number of ranks [1]");
  AddNumber(app, "--replication", options.replication,
            "So many adjacent ranks get the same batches [1]");
  AddNumber(app, "--outer-replication", options.outer_replication,
            "So many equal parts of the world get the same batches [1]");
  AddTailFlag(app, options.tail);
  AddNumber(app, "--position", options.position,
            "Start here in the epoch's order");
  AddText(app, "--cursor", options.cursor, "C",
          "Resume after the step that printed it");
}

inline void AddRunFlags(CLI::App& app, ReaderOptions& options,
                        const char* help) {
  AddText(app, "--run", options.run, "NAME", help);
  app.add_flag("--follow", options.follow,
               "Take in appended samples when the run starts an epoch");
}

inline void AddFieldFlags(CLI::App& app, FieldFlags& fields) {
  AddText(app, "--field", fields.names, "NAME",
          "Print a field too; may be repeated")
      ->allow_extra_args(false);
  app.add_flag("--all-fields", fields.all, "Print every field");
}

}  // namespace croupier::cli

#endif  // CROUPIER_CLI_JOB_FLAGS_H_
