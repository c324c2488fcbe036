import pytest

from harness.builds import Exported, build
from harness.microvm import MICROVM, provide_kernel
from harness.servers import routes_to


@pytest.mark.extended
def test_the_steps_of_a_build_can_run_in_a_microvm(builder, top, serve):
    user = builder
    provide_kernel(top)
    user.write("note", "noted\n")
    build(user, """
        FROM box
        ADD http://api.test/added /tmp/
        RUN --mount=source=note,target=/note --mount=type=cache,target=/cache <<END
        #!/bin/sh -e
        cat /tmp/added /note > /made; chown db /made; touch /cache/kept; rm /tmp/added
        END
        """, *MICROVM, *user.policy(routes_to(serve(tls=False))), "--allow", "api.test",
          timeout=600)
    image = Exported(user)
    assert image.contents["made"] == "hello\nnoted\n"
    assert image.owner_and_mode("made") == "70:0 644"
    assert set(image.members) == {"made", "tmp", "tmp/added", "tmp/.wh.added"}
    assert user.journal("sandbox.start")[0]["backend"] == "microvm"
