#ifndef CROUPIER_BASE_OPENSSL_EXIT_H_
#define CROUPIER_BASE_OPENSSL_EXIT_H_

namespace croupier {

// Keeps OpenSSL from freeing its state when the process exits.
//
// gRPC shuts down on threads of its own, which may still be closing TLS
// connections after main returns. OpenSSL's exit handler would free what they
// use, and crash a program that has done its work. The system frees that memory
// anyway.
//
// It runs by itself when a program or library that links it is loaded, since it
// must come before OpenSSL's first use. Returns whether OpenSSL could be set
// up.
bool KeepOpenSslAtExit();

}  // namespace croupier

#endif  // CROUPIER_BASE_OPENSSL_EXIT_H_
