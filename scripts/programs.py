#!/usr/bin/env python3
"""Lists the programs in Cargo's JSON messages: a kind, a name and a path to a line."""

import argparse
import json
import sys


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("which", choices=["tests", "all"])
    which = parser.parse_args().which
    built = [message for message in map(json.loads, sys.stdin) if message.get("executable")]
    for message in built:
        if which == "all" or message["profile"]["test"]:
            print(message["target"]["kind"][0], message["target"]["name"], message["executable"])


if __name__ == "__main__":
    main()
