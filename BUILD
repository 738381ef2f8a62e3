# What `./dev build` puts in dist/bin.
filegroup(
    name = "programs",
    srcs = [
        "//client/cli:croupier",
        "//server:croupier-server",
    ],
)

# The C++ client for dist/lib and dist/include.
filegroup(
    name = "library",
    srcs = [
        "//client:headers",
        "//client:libcroupier.so.0",
    ],
)
