import base64
import io
import tarfile


def types(server, source="d"):
    """Each field's type, as `describe` prints it."""
    lines = server.run("describe", source).splitlines()
    return dict(line[5:].strip().split(": ") for line in lines if line.startswith("field"))


def notes(server, *args):
    process = server.spawn(*args)
    errors = process.communicate(timeout=300)[1]
    assert process.returncode == 0, errors
    return errors


def decoded(values):
    return [None if value is None else base64.b64decode(value) for value in values]


def tar(files, mode="w", **options):
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode=mode, **options) as writer:
        for name, contents in files:
            info = tarfile.TarInfo(name)
            info.size = len(contents)
            writer.addfile(info, io.BytesIO(contents))
    return archive.getvalue()


def values(client, source="d"):
    """Each field's values, as Python reads them."""
    samples = client.get(source, range(client.describe(source).samples))
    return {name: field.tolist() for name, field in samples.fields.items()}
