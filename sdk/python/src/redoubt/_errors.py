"""What the package raises."""

from ._text import printable


class RedoubtError(Exception):
    """`code` is stable. `cause` and `fix` are for people, and are safe to print."""

    def __init__(self, code: str, cause: str, fix: str = "") -> None:
        self.code, self.cause, self.fix = code, printable(cause), printable(fix)
        super().__init__(self.code, self.cause, self.fix)

    def __str__(self) -> str:
        return f"{self.cause}\n  fix: {self.fix}" if self.fix else self.cause


class UnavailableError(RedoubtError):
    """The server could not be started or reached, or it broke off."""


class ForbiddenError(RedoubtError):
    """The token is wrong or may not do this, or the operator does not grant it."""


class NotFoundError(RedoubtError):
    """There is no such sandbox, file, command or question."""


class NotRunningError(RedoubtError):
    """The sandbox has stopped."""


class ConflictError(RedoubtError):
    """The state is not what the request expected, such as changes that were not reviewed."""


class CommandError(RedoubtError):
    """From a result's check(). `code` is its outcome."""


def error_for(code: str, cause: str, fix: str) -> RedoubtError:
    kinds = {"unauthorized": ForbiddenError, "forbidden": ForbiddenError,
             "above_ceiling": ForbiddenError, "not_found": NotFoundError,
             "not_running": NotRunningError, "conflict": ConflictError}
    return kinds.get(code, RedoubtError)(code, cause, fix)
