"""Standard streams that are not a terminal."""

import random
import signal


def test_bytes_pass_unchanged_with_output_and_errors_apart(anyone):
    data = b"\x1b]52;c;eA==\a\r\n\0\x03\x04\x1a" + random.Random(1).randbytes(3 << 20)
    run = anyone.sh("tee /tmp/copy; tac /tmp/copy | wc -c >&2; cat /tmp/copy >&2", "--quiet",
                    input=data, text=False)
    assert run.stdout == data
    assert run.stderr == b"%d\n" % len(data) + data


def test_joined_streams_keep_their_order(user):
    run = user.host_sh("redoubt run --quiet -- sh -c "
                       "'for n in $(seq 500); do echo out $n; echo err $n >&2; done' 2>&1")
    assert run.stdout == "".join(f"out {n}\nerr {n}\n" for n in range(1, 501))


def test_a_dialogue_goes_line_by_line(user):
    process = user.start("echo ready; while read -r line; do echo got $line; done")
    for word in ("one", "two", "three"):
        print(word, file=process.stdin, flush=True)
        assert process.stdout.readline() == f"got {word}\n"
    process.stdin.close()
    assert process.wait(60) == 0


def test_the_streams_can_be_opened_by_name(anyone):
    run = anyone.sh("cat /dev/stdin > /dev/stdout; cat <(echo two) > /dev/stderr", "--quiet",
                    input="one\n")
    assert (run.stdout, run.stderr) == ("one\n", "two\n")


def test_a_reader_that_leaves_ends_the_command_as_outside(user):
    run = user.host_sh("redoubt run --quiet -- yes | head -1; echo ${PIPESTATUS[0]}")
    assert (run.stdout, run.stderr) == (f"y\n{128 + signal.SIGPIPE}\n", "")


def test_a_writer_that_never_stops_does_not_block_the_end(user):
    assert user.host_sh("yes | redoubt run -- head -1").stdout == "y\n"


def test_a_daemon_that_keeps_the_output_open_does_not_block_the_end(user):
    assert user.sh("sleep 600 & echo done").stdout == "done\n"


def test_input_that_the_command_does_not_read_is_left_for_the_next_reader(user):
    user.write("lines", "1\n2\n3\n4\n")
    loop = ("while read n; do echo outside $n; redoubt run -- true; "
            "redoubt run -- sh -c 'read n; echo inside $n'; done")
    for script in (f"{loop} < lines", f"cat lines | {loop}"):
        assert user.host_sh(script).stdout == "outside 1\ninside 2\noutside 3\ninside 4\n"


def test_a_sandbox_cannot_change_or_rewind_its_input(user):
    user.write("lines", "first\nsecond\n")
    user.write("other", "abc\n")
    overwrite = "sh -c 'dd if=other of=/dev/fd/3 oflag=nonblock 3<&0'"
    reader = f"{{ read line; redoubt run -- {overwrite} || true; cat; }}"
    for script in (f"{reader} < lines", f"cat lines | {reader}"):
        assert user.host_sh(script).stdout == "second\n"
    assert user.read("lines") == "first\nsecond\n"
    user.host_sh(f"{overwrite} < lines")
    assert user.read("lines") == "abc\n"


def test_a_sandbox_cannot_read_or_empty_the_file_that_its_output_is_added_to(user):
    log = user.write(user.home / "log", "earlier\n")
    command = "sh -c 'test -f /dev/stdout || echo a pipe; echo later > /dev/stdout' >> ~/log"
    user.host_sh(f"redoubt run -- {command}")
    assert log.read_text() == "earlier\na pipe\nlater\n"
    user.host_sh(command)
    assert log.read_text() == "later\n"


def test_closed_streams_are_no_obstacle(user):
    user.host_sh("redoubt run -- sh -c 'cat; echo out; echo err >&2; touch made' <&- >&- 2>&-")
    assert list(user.changes()) == ["made"]


def test_output_that_cannot_be_written_is_an_error(user):
    run = user.host_sh("redoubt run -- echo lost > /dev/full", status=125)
    assert "cannot write the command's output: No space left" in run.stderr
