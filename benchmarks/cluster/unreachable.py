"""How soon does each worker name an address that refuses it, or that accepts and never answers?"""

import socket
import time

from rig import HOST, arguments, open_rig, report

TARGET_SECONDS = 10
CASES = (
    ("ingest replay --sample", "--kafka"),
    ("infer", "--kafka"),
    ("infer", "--redis"),
    ("sink redis", "--kafka"),
    ("sink redis", "--redis"),
    ("sink parquet", "--kafka"),
)


def main() -> None:
    options = arguments(__doc__).parse_args()
    seconds, named = {}, True
    with open_rig(options) as rig, socket.socket() as refusing, socket.create_server((HOST, 0)) as silent:
        refusing.bind((HOST, 0))
        for manner, server in (("refuses", refusing), ("is silent", silent)):
            address = f"{HOST}:{server.getsockname()[1]}"
            for command, flag in CASES:
                started = time.monotonic()
                value = address if flag == "--kafka" else f"redis://{address}"
                result = rig.run(*command.split(), flag, value, check=False)
                seconds[f"{command}, {flag} {manner}"] = round(time.monotonic() - started, 1)
                named &= result.returncode == 1 and address.encode() in result.stderr
    report(named and max(seconds.values()) <= TARGET_SECONDS, address_named=named, seconds=seconds)


if __name__ == "__main__":
    main()
