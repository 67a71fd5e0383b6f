"""Serves the emulator until it is stopped, and says where in FOLDER/address.json. Usage: python -m sandbox FOLDER"""

import json
import os
import sys
from pathlib import Path

from sandbox.emulator import Emulator, Server


def main(folder: Path) -> None:
    server = Server(Emulator().answer)
    draft = folder / "address.tmp"
    draft.write_text(json.dumps({"url": server.url, "pid": os.getpid()}))
    draft.rename(folder / "address.json")
    server.serve_forever()


main(Path(sys.argv[1]))
