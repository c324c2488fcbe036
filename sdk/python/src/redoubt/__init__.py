"""Run a model's code in a sandbox on your own machine.

    with Sandbox(allow=["GET pypi.org"]) as box:
        print(box.run("python3 -c 'print(6*7)'").stdout)
"""

from ._approver import Approver
from ._async import AsyncApprover, AsyncCommand, AsyncSandbox
from ._code import CodeError, CodeResult
from ._command import Command, Output, Result
from ._errors import (CommandError, ConflictError, ForbiddenError, NotFoundError, NotRunningError,
                      RedoubtError, UnavailableError)
from ._records import (Applied, Approval, ChangedFile, ChangedRef, Diff, Entry, Event, Host,
                       OtherVersion, PastApply, PathError, SandboxInfo, Setback)
from ._sandbox import Sandbox
from ._server import Server
from ._text import printable

__all__ = [
    "Applied", "Approval", "Approver", "AsyncApprover", "AsyncCommand", "AsyncSandbox",
    "ChangedFile", "ChangedRef", "CodeError", "CodeResult", "Command", "CommandError",
    "ConflictError", "Diff", "Entry", "Event", "ForbiddenError", "Host", "NotFoundError",
    "NotRunningError", "OtherVersion", "Output", "PastApply", "PathError", "RedoubtError", "Result",
    "Sandbox", "SandboxInfo", "Server", "Setback", "UnavailableError", "printable",
]
