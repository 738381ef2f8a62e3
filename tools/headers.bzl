"""Collects the headers that the users of a library need."""

# buildifier: disable=native-cc-info
def _headers(ctx):
    return DefaultInfo(files = ctx.attr.library[CcInfo].compilation_context.headers)

headers = rule(
    implementation = _headers,
    attrs = {"library": attr.label()},
)
