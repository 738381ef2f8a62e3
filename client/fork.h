// gRPC does not survive a fork. A process whose children use the client without
// an exec calls these round each fork, as it would with pthread_atfork.

#ifndef CROUPIER_CLIENT_FORK_H_
#define CROUPIER_CLIENT_FORK_H_

namespace croupier {

// Closes every connection, and waits for gRPC to shut down. Open readers and
// other calls go on after the fork as after any broken connection.
//
// Nothing is closed while an append is open, and gRPC stays up if the process
// has other uses for it. The child's calls then fail with FAILED_PRECONDITION.
void BeforeFork();

void AfterForkInParent();

// The child may use the clients that it has inherited, but must neither use nor
// destroy an inherited Reader, whose threads it lacks.
void AfterForkInChild();

}  // namespace croupier

#endif  // CROUPIER_CLIENT_FORK_H_
