"""Debian's own tools, as a task or a devcontainer uses them."""

import io
import zipfile

import pytest

from harness.live import Box
from harness.root import serve_packages, set_up_debian


def wheel():
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("tiny.py", "print('tiny')\n")
        archive.writestr("tiny-1.dist-info/METADATA",
                         "Metadata-Version: 2.1\nName: tiny\nVersion: 1\n")
        archive.writestr("tiny-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        archive.writestr("tiny-1.dist-info/RECORD", "")
    return buffer.getvalue()


def test_an_ordinary_user_administers_the_system_with_sudo_and_it_lasts(user, serve, authority):
    set_up_debian(user)
    user.write("own.crt", authority.certificate.read_text())
    flags = ["--name", "a", *serve_packages(user, serve)]
    first = user.sh("""
        sudo apt-get -qq update >/dev/null 2>&1; sudo apt-get -qq install hello >/dev/null 2>&1
        hello
        sudo useradd --create-home alice; echo alice:made-up | sudo chpasswd
        sudo usermod -aG alice dev; sudo visudo -cq
        echo made-up | su alice -c 'id -un' 2>/dev/null
        sudo perl -e 'rename "/var/mail", "/var/post" or die'
        stat -c %G:%a /var/post
        sudo printenv NODE_EXTRA_CA_CERTS; sudo su - alice -c 'printenv SSL_CERT_FILE'
        sudo cp own.crt /usr/local/share/ca-certificates
        sudo update-ca-certificates >/dev/null 2>&1
        """, "--image", "debian", "--root", "--user", "dev", "--quiet", *flags, timeout=600)
    assert first.stdout.splitlines() == ["Hello, world!", "alice", "mail:2775",
                                         "/etc/ssl/certs/redoubt.pem",
                                         "/etc/ssl/certs/ca-certificates.crt"]
    assert "sudo:" not in first.stderr
    assert any(record["exe"] == "/usr/bin/sudo" and "unverified" not in record
               for record in user.journal("exec"))
    second = user.sh("""
        id -Gn; sudo grep -c '^alice:\\$' /etc/shadow; sudo apt-get -qq update --error-on=any
        for file in own.crt /etc/ssl/certs/redoubt.pem; do
          grep -cF -- "$(sed -n 2p $file)" /etc/ssl/certs/ca-certificates.crt; done""", *flags)
    assert second.stdout.splitlines() == ["dev users alice", "1", "1", "1"]


@pytest.mark.extended
def test_postgresql_nginx_and_pip_install_and_run(anyone, serve):
    set_up_debian(anyone)
    anyone.write("tiny-1-py3-none-any.whl", wheel())
    box = Box.create(anyone, "--image", "debian", "--root", *serve_packages(anyone, serve))
    box.sh("apt-get update; DEBIAN_FRONTEND=noninteractive apt-get install --yes "
           "postgresql nginx python3-pip", timeout=1800)
    box.sh("service postgresql start; service nginx start; "
           "pip install --break-system-packages --no-index *.whl", timeout=300)
    assert box.sh("""cd /; su postgres -c 'psql -Atc "select current_user"'
        python3 -c 'import tiny, urllib.request as web
print(tiny.__file__[:10], web.urlopen("http://localhost").headers["Server"][:5])'
        """).stdout.split() == ["postgres", "tiny", "/usr/local", "nginx"]
    box.stop()
