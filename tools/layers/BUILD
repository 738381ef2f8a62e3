# Which way the folders depend on each other. Each group names the packages that
# may use the folder of its name, and is that folder's default visibility.
# docs/architecture.md has the same as a table.

package_group(
    name = "order",
    includes = [
        ":client",
        ":sources",
    ],
    packages = ["//order/..."],
)

package_group(
    name = "samples",
    includes = [
        ":client",
        ":formats",
    ],
    packages = ["//samples/..."],
)

package_group(
    name = "formats",
    includes = [
        ":front_ends",
        ":sources",
    ],
    packages = ["//formats/..."],
)

package_group(
    name = "sources",
    includes = [
        ":engine",
        ":storage",
    ],
    packages = ["//sources/..."],
)

package_group(
    name = "engine",
    includes = [":selector"],
    packages = ["//engine/..."],
)

package_group(
    name = "storage",
    includes = [":selector"],
    packages = ["//storage/..."],
)

package_group(
    name = "selector",
    includes = [":server"],
    packages = ["//selector/..."],
)

package_group(
    name = "server",
    includes = [":checks"],
    packages = ["//server/..."],
)

package_group(
    name = "client",
    includes = [":front_ends"],
    packages = ["//client/..."],
)

# A replica reaches its primary as any client does.
package_group(
    name = "connection",
    includes = [":checks"],
    packages = [
        "//client/...",
        "//server/replica",
    ],
)

package_group(
    name = "trainer",
    includes = [":checks"],
    packages = ["//trainer/..."],
)

package_group(
    name = "front_ends",
    includes = [":trainer"],
    packages = [
        "//cli/...",
        "//python/...",
    ],
)

# What runs the product from outside may use all of it.
package_group(
    name = "checks",
    packages = [
        "//bench/...",
        "//demo/...",
        "//stress/...",
        "//tests/...",
    ],
)
