"""The variables that a sandbox is given."""

HOSTS = {"AWS_SECRET_ACCESS_KEY": "canary", "SSH_AUTH_SOCK": "/run/canary", "DISPLAY": ":canary",
         "https_proxy": "http://canary.test", "LD_LIBRARY_PATH": "/canary", "LC_SMUGGLED": "canary",
         "DBUS_SESSION_BUS_ADDRESS": "canary", "EDITOR": "canary"}


def environment(user, *flags, **options):
    listing = user.redoubt("run", *flags, "--", "env", "-0", **options).stdout
    return dict(entry.split("=", 1) for entry in listing.split("\0") if entry)


def test_the_hosts_variables_stay_outside(anyone):
    script = "cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline || true"
    assert "canary" in anyone.host_sh("cat /proc/self/environ", env=HOSTS).stdout
    seen = anyone.sh(script, env=HOSTS).stdout
    assert "PATH=" in seen and "canary" not in seen


def test_the_path_the_terminal_and_the_locale_go_in(user):
    passed = {"TERM": "xterm-256color", "LANG": "de_DE.UTF-8", "LC_TIME": "C", "TZ": "Asia/Tokyo"}
    path = f"{user.home}/.installs/bin:{user.env['PATH']}:{user.home}/go/bin"
    inside = environment(user, env=passed)
    assert passed.items() <= inside.items()
    assert inside["PATH"].removesuffix(":/run/redoubt/bin") == path


def test_no_variable_names_a_proxy(user):
    names = environment(user, "--allow", "api.test")
    assert "PATH" in names and not [name for name in names if "proxy" in name.lower()]


def test_a_variable_is_granted_by_name_or_with_a_value(user):
    inside = environment(user, "--env", "EDITOR", "--env", "MODE=a=b c", "--env", "EMPTY=",
                         "--env", "UNSET", env=HOSTS)
    assert [inside.get(name) for name in ("EDITOR", "MODE", "EMPTY", "UNSET", "DISPLAY")] == \
        ["canary", "a=b c", "", None, None]


def test_a_policy_file_grants_variables_too(user):
    policy = user.policy('version = 1\n[env]\npass = ["EDITOR"]\nset = { CI = "1" }\n')
    assert {"EDITOR": "canary", "CI": "1"}.items() <= environment(user, *policy, env=HOSTS).items()


def test_a_script_can_tell_which_sandbox_it_is_in(user):
    assert environment(user, "--name", "mine")["REDOUBT_SANDBOX"] == "mine"


def test_a_run_needs_no_variable_but_home(user):
    result = user.host("env", "-i", f"HOME={user.home}", user.program, "run", "printenv", "PATH")
    assert "/usr/bin" in result.stdout.split(":")
