#include "client/connection/local_server.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <pwd.h>
#include <spawn.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/utsname.h>
#include <sys/wait.h>

#include <csignal>
#include <filesystem>
#include <thread>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "absl/time/clock.h"
#include "base/file_lock.h"
#include "base/limits.h"
#include "base/small_file.h"
#include "base/status.h"
#include "base/text.h"
#include "base/version.h"
#include "client/interrupt.h"

namespace croupier {
namespace {

namespace fs = std::filesystem;

// A server may have a large index to open, on a slow file system.
constexpr absl::Duration kPatience = absl::Minutes(5);

std::string Variable(const char* name, std::string_view otherwise = "") {
  const char* value = std::getenv(name);
  return std::string(value != nullptr && *value != '\0' ? value : otherwise);
}

absl::StatusOr<std::string> FolderPath() {
  std::string home = Variable("CROUPIER_HOME");
  if (home.empty()) {
    const std::string user = Variable("HOME");
    const std::string cache =
        Variable("XDG_CACHE_HOME", user.empty() ? "" : user + "/.cache");
    if (cache.empty())
      return Conflict("the server `local` needs a folder: set CROUPIER_HOME");
    home = cache + "/croupier";
  }
  utsname host = {};
  uname(&host);
  std::error_code error;
  return fs::absolute(home, error) /
         absl::StrCat(absl::StrReplaceAll(host.nodename, {{"/", "_"}}), "-",
                      geteuid(), "-", kVersion);
}

absl::StatusOr<Descriptor> OpenFolder(const std::string& path) {
  std::error_code error;
  fs::create_directories(fs::path(path).parent_path(), error);
  if (!error && mkdir(path.c_str(), S_IRWXU) != 0 && errno != EEXIST)
    error = {errno, std::generic_category()};
  Descriptor folder(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  struct stat status = {};
  if (folder && fstat(folder.get(), &status) == 0 &&
      status.st_uid == geteuid() &&
      ((status.st_mode & (S_IRWXG | S_IRWXO)) == 0 ||
       fchmod(folder.get(), S_IRWXU) == 0))
    return folder;
  return Conflict("the server `local` cannot use the folder ", QuotePath(path),
                  ": ", error ? error.message() : "it is not yours alone",
                  "; set CROUPIER_HOME to another");
}

// Returns the server that was installed with this code, or else a name to look
// for on PATH.
std::string Program() {
  static const char here = 0;
  Dl_info library = {};
  dladdr(&here, &library);
  std::error_code error;
  for (const fs::path& file :
       {fs::path(library.dli_fname != nullptr ? library.dli_fname : ""),
        fs::read_symlink("/proc/self/exe", error)}) {
    for (const char* beside : {"_dist/bin", "../bin"}) {
      const fs::path program = file.parent_path() / beside / "croupier-server";
      if (file.is_absolute() && access(program.c_str(), X_OK) == 0)
        return program;
    }
  }
  return "croupier-server";
}

absl::Status WaitUntil(absl::FunctionRef<bool()> done) {
  for (const absl::Time start = absl::Now(); !done();) {
    CROUPIER_RETURN_IF_ERROR(InterruptScope::Check());
    const absl::Duration waited = absl::Now() - start;
    if (waited > kPatience)
      return Conflict(
          "the server `local` neither answers nor ends; another container with "
          "this "
          "host's name may be using $CROUPIER_HOME");
    absl::SleepFor(std::clamp(waited / 16, absl::Milliseconds(1),
                              absl::Milliseconds(100)));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::unique_ptr<LocalServer>> LocalServer::Find() {
  CROUPIER_ASSIGN_OR_RETURN(std::string path, FolderPath());
  CROUPIER_ASSIGN_OR_RETURN(Descriptor folder, OpenFolder(path));
  return std::unique_ptr<LocalServer>(
      new LocalServer(std::move(path), std::move(folder)));
}

std::string LocalServer::SocketPath() const {
  return absl::StrCat("/proc/self/fd/", folder_.get(), "/socket");
}

pid_t LocalServer::Process() const {
  const Descriptor probe(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_un address = {.sun_family = AF_UNIX};
  SocketPath().copy(address.sun_path, sizeof(address.sun_path) - 1);
  if (connect(probe.get(), reinterpret_cast<const sockaddr*>(&address),
              sizeof(address)) != 0)
    return 0;
  ucred peer = {};
  socklen_t size = sizeof(peer);
  getsockopt(probe.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size);
  // A process in another container has no id here.
  return peer.pid > 0 ? peer.pid : -1;
}

bool LocalServer::InUse() const {
  return absl::IsAborted(
      FolderLock::Take(path_ + "/data", "its folder", FolderLock::kSole)
          .status());
}

absl::Status LocalServer::Start() const {
  if (Process() != 0) return absl::OkStatus();
  // The folder may have been deleted and made anew.
  CROUPIER_ASSIGN_OR_RETURN(const Descriptor folder, OpenFolder(path_));
  dup3(folder.get(), folder_.get(), O_CLOEXEC);
  const Descriptor turn(openat(folder.get(), "start.lock",
                               O_RDWR | O_CREAT | O_CLOEXEC,
                               S_IRUSR | S_IWUSR));
  if (!turn)
    return Conflict(
        absl::ErrnoToStatus(errno, "cannot write to " + QuotePath(path_))
            .message());
  // A forked child shares the lock, and closing alone would leave it held.
  const absl::Cleanup unlock = [&] { flock(turn.get(), LOCK_UN); };
  // A server that is starting or stopping holds its folder, and has no socket.
  CROUPIER_RETURN_IF_ERROR(WaitUntil([&] {
    return Process() != 0 ||
           (TryLockFile(turn.get(), /*sole=*/true, path_) && !InUse());
  }));
  return Process() != 0 ? absl::OkStatus() : Spawn();
}

absl::Status LocalServer::Spawn() const {
  std::vector<std::string> words = {
      Program(), "--local=" + path_,
      "--idle-exit=" + Variable("CROUPIER_LOCAL_IDLE", "600"),
      "--cache=" + Variable("CROUPIER_LOCAL_CACHE", "1GiB")};
  std::vector<char*> argv(words.size() + 1);
  std::ranges::transform(words, argv.begin(),
                         [](std::string& word) { return word.data(); });
  const std::string log = path_ + "/log";
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY,
                                   0);
  posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, log.c_str(),
                                   O_WRONLY | O_CREAT | O_TRUNC,
                                   S_IRUSR | S_IWUSR);
  posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO);
  // In a session of its own, the server is spared the signals for this job.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t all;
  sigfillset(&all);
  posix_spawnattr_setsigdefault(&attributes, &all);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF);
  pid_t child = 0;
  const int error =
      posix_spawnp(&child, argv[0], &files, &attributes, argv.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (error != 0)
    return Conflict(
        absl::ErrnoToStatus(error, "cannot start " + QuotePath(words[0]))
            .message());

  int outcome = 0;
  bool ended = false;
  absl::Status waited = WaitUntil([&] {
    ended = waitpid(child, &outcome, WNOHANG) != 0;
    return ended || Process() != 0;
  });
  if (!ended) {
    std::thread([child] { waitpid(child, nullptr, 0); }).detach();
    return waited;
  }
  if (WIFSIGNALED(outcome))
    return absl::UnavailableError(
        "the server `local` was killed as it started");
  return Conflict("the server `local` did not start: ",
                  absl::StripAsciiWhitespace(
                      ReadSmallFile(log, "its log", kMiB).value_or("")));
}

absl::Status LocalServer::Stop() const {
  const pid_t process = Process();
  if (process < 0)
    return Conflict("the server `local` runs in another container");
  if (process > 0) kill(process, SIGTERM);
  return WaitUntil(
      [&] { return !InUse() || (Process() != process && Process() != 0); });
}

}  // namespace croupier
