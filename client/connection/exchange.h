// Helpers for the calls that send a single request.

#ifndef CROUPIER_CLIENT_CONNECTION_EXCHANGE_H_
#define CROUPIER_CLIENT_CONNECTION_EXCHANGE_H_

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "base/random_id.h"
#include "base/status.h"
#include "client/connection/retrier.h"

namespace croupier {

// Sends one request, and has `read` take the answers. It does both again if the
// call breaks.
inline absl::Status Exchange(Connection& connection, std::string_view method,
                             const google::protobuf::MessageLite& request,
                             absl::FunctionRef<void(Call&)> read,
                             absl::Time stop_waiting = absl::InfiniteFuture()) {
  Retrier retrier(connection);
  retrier.StopWaitingAt(stop_waiting);
  while (true) {
    const std::unique_ptr<Call> call =
        connection.Start(method, retrier.route());
    call->WriteLast(request);
    read(*call);
    absl::Status status = call->Finish();
    if (status.ok()) return status;
    CROUPIER_RETURN_IF_ERROR(retrier.After(status));
  }
}

template <typename Response>
absl::StatusOr<Response> Ask(Connection& connection, std::string_view method,
                             const google::protobuf::MessageLite& request) {
  Response response;
  CROUPIER_RETURN_IF_ERROR(Exchange(connection, method, request,
                                    [&](Call& call) { call.Read(response); }));
  return response;
}

template <typename Item, typename Request, typename Response>
absl::StatusOr<std::vector<Item>> AllPages(
    Connection& connection, std::string_view method, Request request,
    const google::protobuf::RepeatedPtrField<Item>& (Response::*items)()
        const) {
  std::vector<Item> all;
  do {
    CROUPIER_ASSIGN_OR_RETURN(const auto page,
                              Ask<Response>(connection, method, request));
    all.insert(all.end(), (page.*items)().begin(), (page.*items)().end());
    request.set_page_token(page.next_page_token());
  } while (!request.page_token().empty());
  return all;
}

}  // namespace croupier

#endif  // CROUPIER_CLIENT_CONNECTION_EXCHANGE_H_
