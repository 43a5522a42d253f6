"""The `giati` program: it parses, runs one command, and turns errors into messages."""

import os
import sys

from fst.errors import GiatiError

_INTERRUPTED, _PIPE_CLOSED = 130, 141  # as a shell reports the signals


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    try:
        from giati.cli.commands import app

        status = app(result_action="return_value")
        sys.stdout.flush()
    except GiatiError as error:
        print(f"giati: {error}", file=sys.stderr)
        status = 1
    except KeyboardInterrupt:
        os._exit(_INTERRUPTED)  # without waiting for threads that are inside a kernel
    except BrokenPipeError:
        os._exit(_PIPE_CLOSED)
    except (OSError, MemoryError) as error:
        print(f"giati: {getattr(error, 'strerror', None) or 'out of memory'}", file=sys.stderr)
        os._exit(1)
    sys.exit(status)
