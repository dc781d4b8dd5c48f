"""`python -m stalltrace`: becomes the command that was installed with this module, whether or not it is on PATH."""

import os
import signal
import sys
from pathlib import Path


def main() -> None:
    for prefix in Path(__file__).absolute().parents:
        command = prefix / "bin/stalltrace"
        if command.is_file() and (prefix / "libexec/stalltrace").is_dir():
            for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
                signal.signal(ignored_by_python, signal.SIG_DFL)
            os.execv(command, [str(command), *sys.argv[1:]])
    sys.exit("stalltrace: this module has no command beside it. Install stalltrace again, with pip.")


if __name__ == "__main__":
    main()
