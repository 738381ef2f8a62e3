#ifndef CROUPIER_FORMATS_READERS_MEDIA_H_
#define CROUPIER_FORMATS_READERS_MEDIA_H_

#include <string_view>

#include "formats/table/table.h"

namespace croupier::ingest {

// Returns "image", "audio" or "video" for a file with such an ending, or "".
std::string_view MediaKind(std::string_view name);

// Returns whether a file of this base name describes the media around it, as in
// Hugging Face's folders.
bool IsMetadataName(std::string_view name);

// Returns metadata tables in which the column "file_name" has given way to the
// bytes of the files that it names and their paths. So has each column
// "X_file_name". The settings must have `media`, and outlive the opener.
TableOpener WithMedia(const Settings& settings, TableOpener open);

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_READERS_MEDIA_H_
