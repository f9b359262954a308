"""The `toolfreeze` command, and `python -m toolfreeze`."""

import os
import sys

from .cli import main


def run() -> None:
    status = main()
    # A hook would spend a twentieth of its time unloading modules. It has run none of the user's
    # code, so only a pool of workers may have something left to clean up.
    if sys.argv[1:2] in (["generate"], ["check"]) and "multiprocessing" not in sys.modules:
        try:
            for stream in filter(None, (sys.stdout, sys.stderr)):
                stream.flush()
        except OSError:
            sys.exit(status)
        os._exit(status)
    sys.exit(status)


if __name__ == "__main__":
    run()
