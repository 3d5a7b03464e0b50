"""The `glucose-replay` command. Each subcommand imports only what it needs, so that all of them start quickly."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from replay_core.errors import InputError
from replay_core.launcher import launch


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="glucose-replay")
    parser.add_argument("--twins", type=Path)
    parser.add_argument("--port", type=int)
    args = parser.parse_args(argv)
    try:
        launch(args.twins, args.port)
    except InputError as error:
        print(error, file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
