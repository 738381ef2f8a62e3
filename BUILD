# What `./dev build` puts in dist/bin.
filegroup(
    name = "programs",
    srcs = [
        "//client/cli:croupier",
        "//server:croupier-server",
    ],
)
