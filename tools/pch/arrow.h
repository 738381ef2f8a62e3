// The headers of files that use Arrow.

#ifndef CROUPIER_TOOLS_PCH_ARROW_H_
#define CROUPIER_TOOLS_PCH_ARROW_H_

#include <arrow/api.h>
#include <arrow/io/api.h>

#include "tools/pch/core.h"

#endif  // CROUPIER_TOOLS_PCH_ARROW_H_
