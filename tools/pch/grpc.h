// The headers of files that use gRPC.

#ifndef CROUPIER_TOOLS_PCH_GRPC_H_
#define CROUPIER_TOOLS_PCH_GRPC_H_

#include <grpcpp/generic/async_generic_service.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/impl/proto_utils.h>
#include <grpcpp/impl/server_callback_handlers.h>
#include <grpcpp/support/async_stream.h>
#include <grpcpp/support/client_callback.h>
#include <grpcpp/support/method_handler.h>

#include "tools/pch/core.h"

#endif  // CROUPIER_TOOLS_PCH_GRPC_H_
