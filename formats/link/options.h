// The settings of an ingest, as a request to link carries them.

#ifndef CROUPIER_FORMATS_LINK_OPTIONS_H_
#define CROUPIER_FORMATS_LINK_OPTIONS_H_

#include "absl/status/status.h"
#include "formats/input.h"
#include "proto/link.pb.h"

namespace croupier::ingest {

// Leaves out the files, and the options that are no part of the settings.
v1::LinkOptions OptionsOf(const Settings& settings);

// The inverse of OptionsOf.
absl::Status ApplyOptions(const v1::LinkOptions& options, Settings& settings);

std::string NameOf(Format format);

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_LINK_OPTIONS_H_
