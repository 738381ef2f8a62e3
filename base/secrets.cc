#include "base/secrets.h"

#include <openssl/crypto.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/sha.h>

#include <algorithm>
#include <memory>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "base/limits.h"
#include "base/small_file.h"
#include "base/status.h"
#include "base/text.h"

namespace croupier {
namespace {

// A token is made of RFC 6750's characters. The minimum length also keeps a
// title line in the file from passing for a token.
bool IsToken(std::string_view text) {
  return std::ssize(text) >= kLeastTokenBytes &&
         std::ssize(text) <= kMaxTokenBytes &&
         std::ranges::all_of(text, [](char c) {
           return absl::ascii_isalnum(c) || absl::StrContains("-._~+/=", c);
         });
}

// Returns the first object in `text` of the kind that kRead parses, or null.
template <auto kRead, auto kFree>
auto ParsePem(const std::string& text) {
  const std::unique_ptr<BIO, decltype(&BIO_free)> in(
      BIO_new_mem_buf(text.data(), static_cast<int>(text.size())), BIO_free);
  auto* object = kRead(
      in.get(), nullptr,
      /*passphrase=*/[](char*, int, int, void*) { return -1; }, nullptr);
  // gRPC would mistake errors left in this thread's OpenSSL queue for its own.
  ERR_clear_error();
  return std::shared_ptr<std::remove_pointer_t<decltype(object)>>(object,
                                                                  kFree);
}

absl::StatusOr<std::string> ReadCertificates(const std::string& path) {
  if (path.empty()) return "";
  const std::string file = "the certificate file " + Quote(path);
  CROUPIER_ASSIGN_OR_RETURN(std::string text,
                            ReadSmallFile(path, file, kMaxSecretFileBytes));
  if (!ParsePem<PEM_read_bio_X509, X509_free>(text)) {
    return Invalid(file, " holds no certificate in PEM form");
  }
  if (text.find("-----END", text.rfind("-----BEGIN")) == std::string::npos)
    return Invalid(file, " is cut short");
  return text;
}

}  // namespace

absl::StatusOr<std::vector<std::string>> ReadTokens(const std::string& path) {
  const std::string file = "the token file " + Quote(path);
  CROUPIER_ASSIGN_OR_RETURN(const std::string text,
                            ReadSmallFile(path, file, kMaxSecretFileBytes));
  std::vector<std::string> tokens;
  int number = 0;
  for (std::string_view line : absl::StrSplit(text, '\n')) {
    ++number;
    line = absl::StripAsciiWhitespace(line);
    if (line.empty() || line[0] == '#') continue;
    if (!IsToken(line)) {
      return Invalid("line ", number, " of ", file, " is no token: one has ",
                     kLeastTokenBytes, " to ", kMaxTokenBytes,
                     " letters, digits and -._~+/=, as from `openssl rand "
                     "-hex 32`");
    }
    tokens.emplace_back(line);
  }
  if (tokens.empty()) return Invalid(file, " holds no token");
  return tokens;
}

absl::StatusOr<TlsFiles> ReadTlsFiles(const std::string& ca_path,
                                      const std::string& certificate_path,
                                      const std::string& key_path) {
  TlsFiles files;
  CROUPIER_ASSIGN_OR_RETURN(files.ca, ReadCertificates(ca_path));
  CROUPIER_ASSIGN_OR_RETURN(files.certificates,
                            ReadCertificates(certificate_path));
  if (certificate_path.empty()) return files;
  const std::string file = "the key file " + Quote(key_path);
  CROUPIER_ASSIGN_OR_RETURN(files.key,
                            ReadSmallFile(key_path, file, kMaxSecretFileBytes));
  const auto key = ParsePem<PEM_read_bio_PrivateKey, EVP_PKEY_free>(files.key);
  if (!key) {
    return Invalid(file,
                   " holds no private key in PEM form, or one with a "
                   "passphrase");
  }
  const auto first = ParsePem<PEM_read_bio_X509, X509_free>(files.certificates);
  if (EVP_PKEY_eq(X509_get0_pubkey(first.get()), key.get()) != 1) {
    return Invalid(file, " does not belong to the certificate in ",
                   Quote(certificate_path));
  }
  return files;
}

std::string TokenDigest(std::string_view token) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  SHA256(reinterpret_cast<const unsigned char*>(token.data()), token.size(),
         reinterpret_cast<unsigned char*>(digest.data()));
  return digest;
}

bool IsAmong(std::string_view token, const std::vector<std::string>& digests) {
  const std::string given = TokenDigest(token);
  bool found = false;
  for (const std::string& digest : digests) {
    found |= CRYPTO_memcmp(given.data(), digest.data(), given.size()) == 0;
  }
  return found;
}

bool SameSecret(std::string_view one, std::string_view other) {
  return one.size() == other.size() &&
         CRYPTO_memcmp(one.data(), other.data(), one.size()) == 0;
}

}  // namespace croupier
