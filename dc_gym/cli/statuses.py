"""How the commands' errors become exit statuses."""

import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from dc_gym.errors import InputError, MachineError

BAD_INPUT, UNFIT_MACHINE, INTERRUPTED = 2, 3, 130


@contextmanager
def exit_statuses() -> Iterator[None]:
    if isinstance(sys.stdout, io.TextIOWrapper):  # an ASCII locale must not cost us the results
        sys.stdout.reconfigure(errors="replace")
    try:
        yield
    except (InputError, MachineError) as error:
        print(f"error: {' '.join(str(error).splitlines())}", file=sys.stderr)
        sys.exit(BAD_INPUT if isinstance(error, InputError) else UNFIT_MACHINE)
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
