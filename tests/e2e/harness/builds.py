"""Building images, and reading what is in them."""

import io
import json
import re
import subprocess
import tarfile
import textwrap


def build(user, dockerfile, *flags, name="built", **options):
    """Gives what the build printed."""
    user.write("Dockerfile", textwrap.dedent(dockerfile).lstrip("\n"))
    return user.redoubt("image", "build", *flags, ".", name, **options).stderr


def steps_that_ran(said):
    """The instructions that make layers, and were not in the cache."""
    return re.findall(r"^redoubt: \[\d+/\d+\] ((?:RUN|COPY|ADD) .*)", said, re.M)


class Exported:
    """An image's configuration, and the members of its layers after the first, by path."""

    def __init__(self, user, name="built"):
        data = user.redoubt("image", "export", name, "-", text=False).stdout
        with tarfile.open(fileobj=io.BytesIO(data)) as layout:
            def blob(descriptor):
                return layout.extractfile("blobs/" + descriptor["digest"].replace(":", "/")).read()
            manifest = json.loads(blob(json.load(layout.extractfile("index.json"))["manifests"][0]))
            self.config = json.loads(blob(manifest["config"]))
            self.members, self.contents = {}, {}
            for layer in manifest["layers"][1:]:
                self.add(subprocess.check_output(["zstd", "-dcf"], input=blob(layer)))

    def add(self, archive):
        with tarfile.open(fileobj=io.BytesIO(archive)) as layer:
            for member in layer:
                self.members[member.name] = member
                if member.isfile():
                    self.contents[member.name] = layer.extractfile(member).read().decode("latin-1")

    def owner_and_mode(self, path):
        member = self.members[path]
        return f"{member.uid}:{member.gid} {member.mode:o}"
