# What the wheel holds.
filegroup(
    name = "service",
    srcs = [
        "//cli:croupier",
        "//server:croupier-server",
    ],
)

# What `./dev build` puts in dist/bin.
filegroup(
    name = "programs",
    srcs = [
        ":service",
        "//trainer:croupier-train",
    ],
)

# What `./dev demo` runs.
filegroup(
    name = "demo_programs",
    srcs = [
        "//server:croupier-server",
        "//trainer:croupier-train",
    ],
)

filegroup(
    name = "programs_with_cuda",
    srcs = [
        ":programs",
        "//trainer/cuda:libcroupier_cuda.so",
    ],
    tags = ["manual"],
)

# What `./dev gpu-bundle` packs.
filegroup(
    name = "gpu_bundle",
    testonly = True,
    srcs = [
        "//bench:train_bench",
        "//demo",
        "//server:croupier-server",
        "//tests/trainer:gpu_test",
        "//trainer:croupier-train",
        "//trainer/cuda:libcroupier_cuda.so",
    ],
    tags = ["manual"],
)

# The C++ client for dist/lib and dist/include.
filegroup(
    name = "library",
    srcs = [
        "//client:headers",
        "//client:libcroupier.so.0",
    ],
)
