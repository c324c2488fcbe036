"""Small images, made from busybox, in the forms that people have them in."""

import functools
import gzip
import hashlib
import io
import json
import platform
import subprocess
import tarfile
import tempfile
from pathlib import Path

from harness.namespaces import mount

ARCHITECTURE = {"x86_64": "amd64", "aarch64": "arm64"}[platform.machine()]
OTHER_ARCHITECTURE = "s390x"
OCI = "application/vnd.oci.image."
MODIFIED = 1_600_000_000


def entry(name, kind=tarfile.REGTYPE, content=b"", mode=0o644, **fields):
    info = tarfile.TarInfo(name)
    info.type, info.mode, info.size, info.mtime = kind, mode, len(content), MODIFIED
    for field, value in fields.items():
        setattr(info, field, value)
    return info, content


def file(name, content="", mode=0o644, **fields):
    return entry(name, content=content if isinstance(content, bytes) else content.encode(),
                 mode=mode, **fields)


def directory(name, mode=0o755):
    return entry(name, tarfile.DIRTYPE, mode=mode)


def link(name, target):
    return entry(name, tarfile.SYMTYPE, linkname=str(target))


def hard_link(name, target):
    return entry(name, tarfile.LNKTYPE, linkname=str(target))


def tar(*entries, form=tarfile.PAX_FORMAT):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w", format=form) as archive:
        for info, content in entries:
            archive.addfile(info, io.BytesIO(content))
    return buffer.getvalue()


@functools.cache
def busybox(programs="bin"):
    """The entries of a system like Alpine's: no bash, and no C library."""
    applets = ("sh cat ls echo env pwd id touch mkdir mv rm stat find grep awk sort cut readlink "
               "wget sleep test dd").split()
    return (file(f"{programs}/busybox", Path("/bin/busybox").read_bytes(), 0o755),
            *(link(f"{programs}/{applet}", "busybox") for applet in applets))


def with_libraries(program):
    """The entries for one of the host's programs, with the libraries that it needs."""
    listed = subprocess.check_output(["ldd", program], text=True).split()
    return [file(path[1:], Path(path).read_bytes(), 0o755)
            for path in [program, *(word for word in listed if word.startswith("/"))]]


def digest(content):
    return "sha256:" + hashlib.sha256(content).hexdigest()


def squeeze(content):
    return gzip.compress(content, 1, mtime=0)


class Image:
    """`layers` are plain tar archives, and `settings` those of the configuration, such as Env."""

    def __init__(self, *layers, architecture=ARCHITECTURE, compress=squeeze, diff_ids=None,
                 **settings):
        self.layers, self.blobs = layers, {}
        self.platform = {"os": "linux", "architecture": architecture}
        self.config = json.dumps(self.platform | {"config": settings, "rootfs": {
            "type": "layers", "diff_ids": diff_ids or list(map(digest, layers))}}).encode()
        self.id = digest(self.config)
        self.parts = [self.add(compress(layer), "layer.v1.tar+gzip") for layer in layers]
        self.manifest = json.dumps({
            "schemaVersion": 2, "mediaType": OCI + "manifest.v1+json",
            "config": self.add(self.config, "config.v1+json"), "layers": self.parts}).encode()
        self.descriptor = self.add(self.manifest, "manifest.v1+json") | {"platform": self.platform}

    def add(self, content, kind):
        self.blobs[digest(content)] = content
        return {"mediaType": OCI + kind, "digest": digest(content), "size": len(content)}


def index(*descriptors):
    return json.dumps({"schemaVersion": 2, "mediaType": OCI + "index.v1+json",
                       "manifests": descriptors}).encode()


def oci_layout(*named):
    """The files of a layout, by path, from pairs of a name and an image."""
    files = {"blobs/" + name.replace(":", "/"): content
             for _, image in named for name, content in image.blobs.items()}
    return files | {"oci-layout": b'{"imageLayoutVersion": "1.0.0"}', "index.json": index(*(
        image.descriptor | {"annotations": {"org.opencontainers.image.ref.name": name}}
        for name, image in named))}


def archive_of(files):
    return tar(*(file(path, content) for path, content in files.items()))


def old_docker_save(*named):
    """As before Docker 25: a layer that comes twice is a link the second time."""
    entries, listed, first = [], [], {}
    for name, image in named:
        paths = []
        for layer in image.layers:
            paths.append(f"{len(entries):064x}/layer.tar")
            original = first.setdefault(layer, paths[-1])
            entries.append(file(original, layer) if original == paths[-1]
                           else link(paths[-1], "../" + original))
        entries.append(file(image.id[7:] + ".json", image.config))
        listed.append({"Config": image.id[7:] + ".json", "RepoTags": [name], "Layers": paths})
    return tar(*entries, file("manifest.json", json.dumps(listed)), file("repositories", "{}"))


def new_docker_save(name, image):
    """An OCI layout too, whose index may name what is not there."""
    def path(blob):
        return "blobs/" + blob.replace(":", "/")
    listed = [{"Config": path(image.id), "RepoTags": [name],
               "Layers": [path(part["digest"]) for part in image.parts]}]
    absent = {"mediaType": OCI + "index.v1+json", "digest": digest(b"absent"), "size": 6}
    return archive_of(oci_layout((name, image))
                      | {"manifest.json": json.dumps(listed), "index.json": index(absent)})


def add_image(user, source, name="box", *flags, **options):
    """Imports an Image, or the bytes of an archive."""
    content = archive_of(oci_layout((name, source))) if isinstance(source, Image) else source
    path = user.write(user.home / "source.tar", content)
    return user.redoubt("image", "import", path, name, *flags, **options)


def run_in(user, script, *flags, image="box", **options):
    """Gives what a script prints in an image."""
    return user.redoubt("run", *(["--image", image] if image else []), *flags, "--",
                        "sh", "-euc", script, **options).stdout


def listed_images(user):
    return json.loads(user.redoubt("image", "list", "--json").stdout)


def record_of(user, name="box:latest"):
    (found,) = [image for image in listed_images(user) if name in image["names"]]
    return user.state / "images" / found["digest"][7:] / "image.json"


def root_of(user, name="box:latest"):
    """An image's stored tree, or else its trees as the kernel merges them."""
    record = record_of(user, name)
    trees = [user.state / "images/layers" / layer / "root"
             for layer in json.loads(record.read_text()).get("stack", [])]
    if len(trees) < 2:
        return trees[0] if trees else record.parent / "root"
    merged = Path(tempfile.mkdtemp(dir=user.top))
    mount("overlay", merged, "overlay", options="userxattr,lowerdir=" + ":".join(map(str, trees)))
    return merged


def stored_layers(user):
    return {path.name for path in user.state.glob("images/layers/*")}


def store_is_empty(user):
    return {path.name for path in (user.state / "images").rglob("*")} <= {"drafts", "names.json"}
