#ifndef CROUPIER_FORMATS_READERS_IMAGES_H_
#define CROUPIER_FORMATS_READERS_IMAGES_H_

#include <string_view>

#include "absl/status/statusor.h"
#include "formats/input.h"

namespace croupier::ingest {

// Whether it has an ending that torchvision's ImageFolder takes.
bool IsImageName(std::string_view name);

// Folders that have a subfolder of images for each class, in ImageFolder's
// order and with its labels. The settings outlive the input.
absl::StatusOr<Input> OpenImages(const Settings& settings);

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_READERS_IMAGES_H_
