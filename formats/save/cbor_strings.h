#ifndef CROUPIER_FORMATS_SAVE_CBOR_STRINGS_H_
#define CROUPIER_FORMATS_SAVE_CBOR_STRINGS_H_

#include <cstddef>
#include <string_view>
#include <vector>

namespace croupier::ingest {

// Returns views of the first `most` strings of bytes in a CBOR value, in order,
// such as the images of a list. It stops at anything that is damaged.
std::vector<std::string_view> CborByteStrings(std::string_view cbor,
                                              size_t most);

}  // namespace croupier::ingest

#endif  // CROUPIER_FORMATS_SAVE_CBOR_STRINGS_H_
